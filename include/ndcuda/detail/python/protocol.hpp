// DLPack as Python sees it. The structs repeat its stable ABI, so an extension needs no dlpack.h
// and is not held back by an old one that a framework's headers bring in.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

#include "ndcuda/detail/managed_tensor.hpp"

namespace ndcuda::detail::python {

namespace nb = ::nanobind;

struct abi_version {
  std::uint32_t major;
  std::uint32_t minor;
};

struct abi_tensor {
  void* data;
  struct {
    std::int32_t device_type;
    std::int32_t device_id;
  } device;
  std::int32_t ndim;
  struct {
    std::uint8_t code;
    std::uint8_t bits;
    std::uint16_t lanes;
  } dtype;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct abi_legacy {
  static constexpr const char* capsule_name = "dltensor";
  static constexpr const char* used_capsule_name = "used_dltensor";

  abi_tensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(abi_legacy*);
};

struct abi_versioned {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr const char* used_capsule_name = "used_dltensor_versioned";

  abi_version version;
  void* manager_ctx;
  void (*deleter)(abi_versioned*);
  std::uint64_t flags;
  abi_tensor dl_tensor;
};

/// The table behind `__dlpack_c_exchange_api__`.
struct abi_exchange_table {
  static constexpr const char* capsule_name = "dlpack_exchange_api";

  abi_version version;
  void* earlier_version;
  void* conversions[4];
  int (*current_work_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

/// Both protocols write the legacy stream as 1, which is also `cudaStreamLegacy`.
inline std::intptr_t stream_number(CUstream_st* handle) {
  return handle == nullptr ? 1 : reinterpret_cast<std::intptr_t>(handle);
}

inline CUstream_st* numbered_stream(std::intptr_t number) {
  return reinterpret_cast<CUstream_st*>(number);
}

inline tensor_place place_in(nb::handle pair) {
  // PyTorch and JAX give an enum, which is an int.
  const auto number = [&](int i) { return nb::cast<int>(nb::int_(nb::object(pair[i]))); };
  return {number(0), number(1)};
}

/// Owns the result of a call to Python's C API, and throws if that call failed.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace ndcuda::detail::python
