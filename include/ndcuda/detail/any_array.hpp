// An array whose type, rank and place are run-time values, and what can be asked of one.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <type_traits>

#include "ndcuda/detail/binding.hpp"
#include "ndcuda/rank.hpp"

namespace ndcuda::detail {

/// As `array_ref`, but it shares the storage. The layout's offset is 0.
struct any_array {
  storage_ptr owner;
  void* data = nullptr;
  layout elements;
  dtype type = dtype::boolean;
  memory_kind space = memory_kind::host;
  bool is_read_only = false;

  array_ref ref() const { return {&owner, data, type, elements.extents(), elements.steps()}; }

  binding as_binding() {
    const auto rank = static_cast<std::size_t>(elements.rank);
    return {
        &owner,
        static_cast<void*>(&data),
        {elements.shape, rank},
        {elements.strides, rank},
        {reinterpret_cast<std::byte*>(&elements), reinterpret_cast<std::byte*>(&is_read_only + 1)}};
  }
};

/// The parameters of an `ndview`.
struct view_request {
  dtype type;
  std::size_t rank;  ///< `dynamic_rank` takes any.
  memory_kind space;
  bool is_writable;
};

template <class T, std::size_t N, class Space>
inline constexpr view_request request_for = {dtype_of<T>, N, kind_of<Space>, !std::is_const_v<T>};

bool satisfies(const any_array& array, const view_request& request) noexcept;

/// Says what was expected and what came.
std::string describe_mismatch(const any_array& array, const view_request& request);

/// These throw `interop_error`.
void check_satisfies(const char* operation, const any_array& array, const view_request& request);
void check_among(const char* operation, const any_array& array, std::span<const dtype> types,
                 std::span<const std::size_t> ranks);
void check_writable(const char* operation, const any_array& array);

/// The GPU that device or managed memory belongs to, or else -1.
int gpu_of(const any_array& array) noexcept;

/// Device for device and managed memory, and host for the others.
inline memory_kind plain_space(const any_array& array) {
  return runs_on_gpu(array.space) ? memory_kind::device : memory_kind::host;
}

/// A writable row-major copy in `space`.
any_array packed_copy(const any_array& array, memory_kind space);

}  // namespace ndcuda::detail
