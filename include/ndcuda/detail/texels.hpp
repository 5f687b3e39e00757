// The boundary between CUDA arrays, textures and surfaces and the compiled library.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "ndcuda/detail/binding.hpp"
#include "ndcuda/detail/kernel_handle.hpp"

struct cudaArray;  // cudaArray_t points to one

namespace ndcuda {

struct texture_options;

namespace detail {

/// Texels are seen as an array with these axes: layers, if any; the dimensions; channels, if
/// several.
struct texel_format {
  constexpr std::size_t rank() const {
    return static_cast<std::size_t>(dimensions) + (is_layered ? 1 : 0) + (channels > 1 ? 1 : 0);
  }

  dtype type;
  int dimensions;
  int channels;
  bool is_layered;
};

template <class T, std::size_t N, int Channels, bool IsLayered>
constexpr texel_format checked_format() {
  static_assert(element<T> && sizeof(T) <= 4 && !is_one_of<T, bool, bfloat16>,
                "texels must be integers of 8 to 32 bits, nd::half or float");
  static_assert(
      N >= 1 && N <= 3,
      "CUDA arrays have 1, 2 or 3 dimensions, as part of their type: write nd::cuda_array<T, 2>");
  static_assert(N != 3 || !IsLayered, "layers have 1 or 2 dimensions");
  static_assert(Channels == 1 || Channels == 2 || Channels == 4,
                "texels have 1, 2 or 4 channels: pad three to four");
  return {dtype_of<T>, static_cast<int>(N), Channels, IsLayered};
}

/// A CUDA array. It has no addresses, so a token stands for it wherever uses are tracked.
struct texel_block {
  storage_ptr token;  ///< Each copy counts as sharing the array.
  cudaArray* handle = nullptr;
  texel_format format;
  layout elements;  ///< Its strides are zero.
  bool allows_surfaces = false;
};

using texel_block_ptr = bound_ptr<texel_block, true>;

texel_block_ptr allocate_texels(const texel_format& format, int_span shape);

/// Throws for the null block of a default-constructed or moved-from array.
const texel_block& checked_block(const char* operation, const texel_block* block);

/// Allocates row-major elements of the block's type and shape, on its GPU.
allocation allocate_like(const texel_block& block);

/// Queues a copy with an array on the GPU, which the texels read or write as `what` says. Returns
/// false, having done nothing, unless the array is the block's shape and type, in packed rows.
bool try_copy_texels(const texel_block& block, use what, const array_ref& array);

/// A texture or surface object, and what it shows.
struct texel_object;
using texel_object_ptr = bound_ptr<texel_object>;

/// `read` is the type that the texture gives.
texel_object_ptr make_texture(const texel_block& block, dtype read, const texture_options& options);
texel_object_ptr make_texture(const array_ref& array, int channels, dtype read,
                              const texture_options& options);
texel_object_ptr make_surface(const texel_block& block);

/// Zero for null.
unsigned long long handle_of(const texel_object* object) noexcept;
bool is_in_place(const texel_object* object) noexcept;

/// Brings the texels up to date, and returns what a kernel that takes the object touches.
std::array<touched_storage, 2> prepare_for_kernel(const texel_object* object, use what);

/// `place` holds the layer as int32, if there is one, and then the coordinates as float.
node_ptr sample_node(const texel_object* texture, std::span<node_ptr> place);

/// The one friend of the texel classes.
struct texel_access {
  template <class Array>
  static const texel_block& block(const char* operation, const Array& array) {
    return checked_block(operation, array.block_.get());
  }

  template <class Handle>
  static const texel_object* object(const Handle& handle) {
    return handle.object_.get();
  }
};

}  // namespace detail
}  // namespace ndcuda
