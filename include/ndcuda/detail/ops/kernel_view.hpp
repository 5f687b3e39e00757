// The definition behind <ndcuda/kernel_view.hpp>. The host compiler, nvcc and NVRTC all read it.
#pragma once

#include "ndcuda/detail/ops/scalars.hpp"

namespace ndcuda {

/// An array or view as a kernel sees it. It owns nothing and checks nothing. `const T` says that
/// the kernel only reads it. Indices, extents and strides are signed 64-bit, and count elements.
template <class T, decltype(sizeof(0)) N>
class kernel_view {
  using index = detail::i64;

 public:
  using element_type = T;
  static constexpr int rank = static_cast<int>(N);

  kernel_view() = default;

  /// `shape` and `strides` each point to N numbers, which are copied.
  NDCUDA_HOST_DEVICE kernel_view(T* data, const index* shape, const index* strides) : data_(data) {
    for (int axis = 0; axis < rank; ++axis) {
      shape_[axis] = shape[axis];
      strides_[axis] = strides[axis];
    }
  }

  /// A writable view converts to a read-only one.
  template <class U, typename detail::only_if<detail::is_same<const U, T>>::type = 0>
  NDCUDA_HOST_DEVICE kernel_view(const kernel_view<U, N>& other)
      : kernel_view(other.data_, other.shape_, other.strides_) {}

  /// The element at index (0, ..., 0).
  NDCUDA_HOST_DEVICE T* data() const { return data_; }
  NDCUDA_HOST_DEVICE index shape(int axis) const { return shape_[axis]; }
  NDCUDA_HOST_DEVICE index stride(int axis) const { return strides_[axis]; }

  NDCUDA_HOST_DEVICE index size() const {
    index count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= shape_[axis];
    return count;
  }

  /// The element at an index.
  template <class... I>
  NDCUDA_HOST_DEVICE T& operator()(I... position) const {
    static_assert(sizeof...(I) == N, "give one index for each axis");
    const index at[] = {static_cast<index>(position)..., 0};
    index offset = 0;
    for (int axis = 0; axis < rank; ++axis) offset += at[axis] * strides_[axis];
    return data_[offset];
  }

  /// Whether an index is inside the shape.
  template <class... I>
  NDCUDA_HOST_DEVICE bool contains(I... position) const {
    static_assert(sizeof...(I) == N, "give one index for each axis");
    const index at[] = {static_cast<index>(position)..., 0};
    bool is_inside = true;
    for (int axis = 0; axis < rank; ++axis) {
      is_inside &= static_cast<detail::u64>(at[axis]) < static_cast<detail::u64>(shape_[axis]);
    }
    return is_inside;
  }

  /// The element at a row-major position, whatever the strides. It divides for each axis but one.
  NDCUDA_HOST_DEVICE T& flat(index position) const {
    index offset = 0;
    for (int axis = rank - 1; axis > 0; --axis) {
      offset += position % shape_[axis] * strides_[axis];
      position /= shape_[axis];
    }
    return data_[offset + position * strides_[0]];
  }

 private:
  template <class, decltype(sizeof(0))>
  friend class kernel_view;

  T* data_ = nullptr;
  index shape_[N == 0 ? 1 : N] = {};
  index strides_[N == 0 ? 1 : N] = {};
};

}  // namespace ndcuda
