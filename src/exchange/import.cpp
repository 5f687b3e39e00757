// Checks what a producer says about its memory, and borrows it.
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "cuda/pointers.hpp"
#include "exchange/ordering.hpp"
#include "exchange/type_codes.hpp"
#include "memory/storage.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

constexpr const char* dlpack = "from_dlpack";
constexpr const char* interface = "__cuda_array_interface__";

template <class... Parts>
[[noreturn]] void refuse(const char* protocol, const Parts&... parts) {
  throw interop_error(text(protocol, ": ", parts...));
}

/// Null strides mean row-major.
layout checked_layout(const char* protocol, std::int64_t rank, const std::int64_t* shape,
                      const std::int64_t* strides) {
  if (rank < 0 || rank > max_rank) {
    refuse(protocol, "expected a rank from 0 to ", max_rank, ", but got ", rank);
  }
  if (rank > 0 && shape == nullptr) {
    refuse(protocol, "expected ", rank, " extents, but got a null shape");
  }
  const int_span extents(shape, static_cast<std::size_t>(rank));
  try {
    check_shape(protocol, extents);
  } catch (const shape_error&) {
    refuse(protocol, "expected extents of 0 or more whose product fits 64 bits, but got ", extents);
  }
  return strides == nullptr ? dense_layout(extents) : layout(extents, {strides, extents.size()});
}

/// Gives `array` a storage that holds `owner`.
void borrow_into(const char* protocol, any_array& array, std::shared_ptr<const void> owner) {
  try {
    array.owner = borrow(array.space, array.data, array.elements, array.type, std::move(owner));
  } catch (const cuda_error&) {
    throw;
  } catch (const error& problem) {
    // The causes are those of `adapt`, under its name.
    const std::string_view message = problem.what();
    refuse(protocol, message.substr(message.find(": ") + 2));
  }
  array.elements = with_canonical_strides(array.elements);
}

dtype checked_type(const tensor_fields& tensor) {
  if (tensor.lanes != 1) refuse(dlpack, "expected 1 lane, but got ", tensor.lanes);
  const std::optional<dtype> type = from_dlpack_code(tensor.code, tensor.bits);
  if (!type) {
    refuse(dlpack, "expected bool, an 8 to 64-bit integer, float16, bfloat16, float32, float64, ",
           "complex64 or complex128, but got type code ", tensor.code, " with ", tensor.bits,
           " bits");
  }
  return *type;
}

// CuPy divides a negative byte stride as an unsigned number. No real stride is anywhere near that.
void restore_negative_strides(any_array& array) {
  const auto item_size = static_cast<std::uint64_t>(size_of(array.type));
  for (std::int64_t& stride : std::span(array.elements.strides, array.elements.steps().size())) {
    std::uint64_t bytes = 0;
    if (!__builtin_mul_overflow(stride, item_size, &bytes)) {
      stride = static_cast<std::int64_t>(bytes) / size_of(array.type);
    }
  }
}

void* first_element(const tensor_fields& tensor) {
  if (tensor.data == nullptr) return nullptr;
  std::intptr_t address = 0;
  if (__builtin_add_overflow(reinterpret_cast<std::intptr_t>(tensor.data), tensor.byte_offset,
                             &address)) {
    refuse(dlpack, "expected a byte offset within the address space, but got ", tensor.byte_offset);
  }
  return reinterpret_cast<void*>(address);
}

/// The interface names no space: the pointer may be to anything that a GPU can reach.
memory_kind space_of_pointer(const void* data) {
  current_device();  // throws without a GPU
  if (data == nullptr) return memory_kind::device;
  const memory_kind kind = place_of_pointer(data, interface).kind;
  return kind == memory_kind::host ? memory_kind::device : kind;
}

}  // namespace

void check_tensor_present(const void* tensor) {
  if (tensor == nullptr) refuse(dlpack, "expected a tensor, but got a null pointer");
}

void check_tensor_version(std::uint32_t major, std::uint32_t minor) {
  if (major != 1) refuse(dlpack, "expected DLPack version 1.x, but got ", major, ".", minor);
}

memory_kind space_at(tensor_place place) {
  switch (place.device_type) {
    case dl::cpu:
      return memory_kind::host;
    case dl::cuda:
      return memory_kind::device;
    case dl::cuda_host:
      return memory_kind::pinned;
    case dl::cuda_managed:
      return memory_kind::managed;
    default:
      refuse(dlpack, "expected device type 1 (CPU), 2 (CUDA), 3 (CUDA host) or 13 (CUDA managed), ",
             "but got ", place.device_type);
  }
}

any_array import_tensor(const tensor_fields& tensor, std::shared_ptr<const void> owner,
                        const import_options& options) {
  any_array array = {.owner = nullptr,
                     .data = first_element(tensor),
                     .elements = checked_layout(dlpack, tensor.rank, tensor.shape, tensor.strides),
                     .type = checked_type(tensor),
                     .space = space_at(tensor.place),
                     .is_read_only = (tensor.flags & dl::read_only) != 0};
  restore_negative_strides(array);
  borrow_into(dlpack, array, std::move(owner));
  if (options.wanted != nullptr) check_satisfies(dlpack, array, *options.wanted);
  if (!needs_ordering(array)) return array;

  if (array.space == memory_kind::device && tensor.place.device_id != array.owner->device()) {
    refuse(dlpack, "expected memory of GPU ", tensor.place.device_id,
           " as the tensor says, but got memory of GPU ", array.owner->device());
  }
  order_after(array, options.ready_on ? *options.ready_on : stream_for(array));
  return array;
}

any_array import_interface(const interface_fields& fields, std::shared_ptr<const void> owner) {
  const std::optional<numpy_type> found = from_numpy_code(fields.type_code);
  if (!found || found->is_byte_swapped) {
    refuse(interface, "expected bool, an integer, float16, float32, float64, complex64 or ",
           "complex128 in native byte order, but got '", fields.type_code, "'");
  }
  layout elements =
      checked_layout(interface, std::ssize(fields.shape), fields.shape.data(), nullptr);
  if (fields.byte_strides) {
    const int_span strides = *fields.byte_strides;
    const int item_size = size_of(found->type);
    bool is_valid = strides.size() == fields.shape.size();
    for (std::size_t axis = 0; is_valid && axis < strides.size(); ++axis) {
      is_valid = fields.shape[axis] <= 1 || strides[axis] % item_size == 0;
      elements.strides[axis] = strides[axis] / item_size;
    }
    if (!is_valid) {
      refuse(interface, "expected ", fields.shape.size(), " strides that are multiples of ",
             item_size, " bytes, but got ", strides);
    }
  }
  any_array array = {nullptr,
                     fields.data,
                     elements,
                     found->type,
                     space_of_pointer(fields.data),
                     fields.is_read_only};
  borrow_into(interface, array, std::move(owner));
  if (fields.producer) order_after(array, *fields.producer);
  return array;
}

}  // namespace ndcuda::detail
