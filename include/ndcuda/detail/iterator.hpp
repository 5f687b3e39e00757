// Row-major iteration over strided elements.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/integer_list.hpp"

namespace ndcuda::detail {

/// The offset of the element at a row-major position.
template <std::size_t N>
inline std::int64_t offset_at(std::int64_t position, const extents<N>& shape,
                              const extents<N>& strides) {
  if (shape.empty()) return 0;
  std::int64_t offset = 0;
  for (std::size_t axis = shape.size() - 1; axis > 0 && position > 0; --axis) {
    offset += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return offset + position * strides[0];
}

/// `Elements` is a pointer, or anything else that an offset can subscript. The iterator holds its
/// own copy of the layout, so it outlives a temporary view.
template <class Elements, std::size_t N>
class strided_iterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using difference_type = std::ptrdiff_t;
  using reference = decltype(std::declval<const Elements&>()[0]);
  using value_type = std::remove_cvref_t<reference>;
  using pointer = std::add_pointer_t<reference>;

  strided_iterator() = default;
  strided_iterator(Elements first, const extents<N>& shape, const extents<N>& strides,
                   difference_type position)
      : first_(std::move(first)) {
    std::int64_t length = 1;
    std::size_t axis = shape.size();
    for (; axis > 0; --axis) {
      if (length == 1) step_ = strides[axis - 1];
      if (shape[axis - 1] != 1 && strides[axis - 1] != length * step_) break;
      length *= shape[axis - 1];
    }
    if (axis > 0 && length > 0) {
      run_length_ = length;
      shape_ = shape;
      strides_ = strides;
    }
    seek(position);
  }

  template <class Other>
    requires(std::is_convertible_v<Other, Elements> && !std::is_same_v<Other, Elements>)
  strided_iterator(const strided_iterator<Other, N>& other)
      : first_(other.first_),
        step_(other.step_),
        run_length_(other.run_length_),
        shape_(other.shape_),
        strides_(other.strides_) {
    seek(other.position_);
  }

  reference operator*() const { return first_[offset_]; }
  pointer operator->() const
    requires std::is_reference_v<reference>
  {
    return &**this;
  }
  reference operator[](difference_type distance) const { return *(*this + distance); }

  strided_iterator& operator++() {
    offset_ += step_;
    if (++position_ == run_end_) [[unlikely]]
      seek(position_);
    return *this;
  }
  strided_iterator& operator+=(difference_type distance) {
    offset_ += distance * step_;
    position_ += distance;
    if (position_ >= run_end_ || position_ < run_end_ - run_length_) [[unlikely]]
      seek(position_);
    return *this;
  }
  strided_iterator& operator-=(difference_type distance) { return *this += -distance; }
  strided_iterator& operator--() { return *this += -1; }
  strided_iterator operator++(int) {
    const strided_iterator before = *this;
    ++*this;
    return before;
  }
  strided_iterator operator--(int) {
    const strided_iterator before = *this;
    --*this;
    return before;
  }

  friend strided_iterator operator+(strided_iterator at, difference_type n) { return at += n; }
  friend strided_iterator operator+(difference_type n, strided_iterator at) { return at += n; }
  friend strided_iterator operator-(strided_iterator at, difference_type n) { return at -= n; }
  friend difference_type operator-(const strided_iterator& a, const strided_iterator& b) {
    return a.position_ - b.position_;
  }
  friend bool operator==(const strided_iterator& a, const strided_iterator& b) {
    return a.position_ == b.position_;
  }
  // A container's iterators are pointers in xtensor.
  friend bool operator==(const strided_iterator& a, const value_type* address)
    requires std::is_pointer_v<Elements>
  {
    return a.first_ + a.offset_ == address;
  }
  friend auto operator<=>(const strided_iterator& a, const strided_iterator& b) {
    return a.position_ <=> b.position_;
  }

 private:
  template <class, std::size_t>
  friend class strided_iterator;

  static constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();

  void seek(difference_type position) {
    position_ = position;
    if (run_length_ == endless) {
      offset_ = position * step_;
    } else {
      offset_ = offset_at(position, shape_, strides_);
      run_end_ = position - position % run_length_ + run_length_;
    }
  }

  Elements first_ = {};
  std::int64_t offset_ = 0;
  difference_type position_ = 0;
  // The elements come in runs, within which they are one step apart. Mostly there is only one, and
  // then the layout is not kept.
  std::int64_t step_ = 0;
  std::int64_t run_length_ = endless;
  difference_type run_end_ = endless;
  extents<N> shape_;
  extents<N> strides_;
};

}  // namespace ndcuda::detail
