// CUDA arrays: GPU memory in an opaque layout, which only textures, surfaces and copies can reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ndcuda/copy.hpp"
#include "ndcuda/detail/texels.hpp"

namespace ndcuda {

/// Whether a CUDA array is a stack of layers, between which nothing is interpolated.
enum class layering : std::uint8_t { plain, layered };

/// Owns texels in N dimensions. It moves but does not copy; `copy` fills and reads it.
///
/// Its shape is that of the array that it copies to and from: the layers come first, if it has
/// them, and the channels last, if there are 2 or 4.
template <class T, std::size_t N, int Channels = 1, layering Layers = layering::plain>
class cuda_array {
  static constexpr detail::texel_format format =
      detail::checked_format<T, N, Channels, Layers == layering::layered>();

 public:
  using value_type = T;
  /// The axes of its shape, those of layers and channels included.
  static constexpr std::size_t rank = format.rank();

  /// Holds no storage.
  cuda_array() = default;
  cuda_array(cuda_array&&) noexcept = default;
  ~cuda_array() = default;

  /// As an `ndarray` does, it copies the texels where that keeps a texture, surface or graph
  /// attached.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): that copy can fail
  cuda_array& operator=(cuda_array&& other) {
    const bool copies = block_ && shape() == other.shape() &&
                        detail::must_copy_to_move(block_->token, other.block_->token);
    if (copies) copy(*this, other);
    cuda_array taken(std::move(other));
    if (copies) return *this;
    swap(*this, taken);
    if (taken.block_) detail::note_replacement(taken.block_->token);
    return *this;
  }

  /// Exchanges the storage. No texel moves.
  friend void swap(cuda_array& a, cuda_array& b) noexcept { std::swap(a.block_, b.block_); }

  /// Has the shape and values of an operand in any space, on the current GPU.
  template <operand E>
  explicit cuda_array(const E& source) {
    static_assert(detail::ranks_may_match(E::rank, rank),
                  "the operand needs an axis for each dimension, one before them for layers, and "
                  "one after them for 2 or 4 channels");
    block_ = detail::allocate_texels(format, detail::at_rank<rank>("cuda_array", source.shape()));
    copy(*this, source);
  }

  /// Uninitialised, on the current GPU. Throws `shape_error` if it is empty or past the GPU's
  /// limits.
  static cuda_array from_shape(const detail::integer_list<rank>& shape) {
    cuda_array result;
    result.block_ = detail::allocate_texels(format, shape.values);
    return result;
  }

  /// Zeros if it holds no storage.
  extents<rank> shape() const noexcept {
    extents<rank> result;
    if (block_) detail::copy_axes(block_->elements.extents(), result);
    return result;
  }
  /// The extent of one axis.
  std::int64_t shape(detail::integer axis) const {
    const extents<rank> whole = shape();
    return whole.begin()[detail::checked_axis("shape", axis.value, whole)];
  }

  /// The `cudaArray_t`. Work that uses it directly is not ordered with anything.
  cudaArray* native_handle() const noexcept { return block_ ? block_->handle : nullptr; }

 private:
  friend struct detail::texel_access;

  detail::texel_block_ptr block_;
};

template <operand E>
cuda_array(const E&) -> cuda_array<typename E::value_type, E::rank>;

namespace detail {

template <class A>
inline constexpr bool is_cuda_array = false;
template <class T, std::size_t N, int Channels, layering Layers>
inline constexpr bool is_cuda_array<cuda_array<T, N, Channels, Layers>> = true;

/// Ordinary memory through which any other layout, type or space reaches the texels.
template <class Array>
auto staging_for(const texel_block& block) {
  using type = typename Array::value_type;
  auto [owner, data] = allocate_like(block);
  return access::make_view<device_view<type, Array::rank>>(
      std::move(owner), static_cast<type*>(data), dense_layout(block.elements.extents()));
}

}  // namespace detail

/// Fills a CUDA array from whatever `copy` can write to a device array, broadcasting and
/// converting.
template <class T, std::size_t N, int Channels, layering Layers, class E>
void copy(cuda_array<T, N, Channels, Layers>& destination, const E& source) {
  const detail::texel_block& block = detail::texel_access::block("copy", destination);
  if constexpr (detail::stored<E> && detail::gpu_space<detail::space_of<E>>) {
    if (detail::has_strides(source) &&
        detail::try_copy_texels(block, detail::use::write, detail::access::ref(source)))
      return;
  }
  const auto staged = detail::staging_for<cuda_array<T, N, Channels, Layers>>(block);
  copy(staged, source);  // unqualified, to find the overloads of headers that come later
  detail::try_copy_texels(block, detail::use::write, detail::access::ref(staged));
}

/// Reads a CUDA array into whatever `copy` can write a device array to, broadcasting and
/// converting.
template <class A, class T, std::size_t N, int Channels, layering Layers>
  requires(!detail::is_cuda_array<std::remove_cvref_t<A>>)
void copy(A&& destination, const cuda_array<T, N, Channels, Layers>& source) {
  detail::check_not_temporary<A>();
  const detail::texel_block& block = detail::texel_access::block("copy", source);
  if constexpr (detail::stored<A> && detail::gpu_space<detail::space_of<A>>) {
    if (detail::has_strides(destination) &&
        detail::try_copy_texels(block, detail::use::read, detail::access::ref(destination)))
      return;
  }
  const auto staged = detail::staging_for<cuda_array<T, N, Channels, Layers>>(block);
  detail::try_copy_texels(block, detail::use::read, detail::access::ref(staged));
  copy(destination, staged);  // this also refuses, as it compiles, a read-only destination
}

}  // namespace ndcuda
