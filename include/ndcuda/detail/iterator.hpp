// Row-major iteration over strided elements.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "ndcuda/detail/integer_list.hpp"

namespace ndcuda::detail {

/// Holds its own copy of the layout, so it outlives a temporary view.
template <class T, std::size_t N>
class strided_iterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  strided_iterator() = default;
  strided_iterator(T* first, const extents<N>& shape, const extents<N>& strides,
                   difference_type position)
      : first_(first), shape_(shape), strides_(strides) {
    seek(position);
  }

  operator strided_iterator<const T, N>() const
    requires(!std::is_const_v<T>)
  {
    return {first_, shape_, strides_, position_};
  }

  reference operator*() const { return first_[offset_]; }
  pointer operator->() const { return first_ + offset_; }
  reference operator[](difference_type distance) const { return *(*this + distance); }

  strided_iterator& operator+=(difference_type distance) {
    if (!shape_.empty()) {
      if (column_ + distance >= 0 && column_ + distance < shape_.back()) {
        column_ += distance;
        position_ += distance;
        offset_ += distance * strides_.back();
        return *this;
      }
    }
    seek(position_ + distance);
    return *this;
  }
  strided_iterator& operator-=(difference_type distance) { return *this += -distance; }
  strided_iterator& operator++() { return *this += 1; }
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
  friend auto operator<=>(const strided_iterator& a, const strided_iterator& b) {
    return a.position_ <=> b.position_;
  }

 private:
  void seek(difference_type position) {
    position_ = position;
    offset_ = 0;
    column_ = 0;
    for (std::size_t axis = shape_.size(); axis > 0 && position > 0; --axis) {
      const std::int64_t index = position % shape_[axis - 1];
      position /= shape_[axis - 1];
      offset_ += index * strides_[axis - 1];
      if (axis == shape_.size()) column_ = index;
    }
  }

  T* first_ = nullptr;
  extents<N> shape_{};
  extents<N> strides_{};
  difference_type position_ = 0;
  std::int64_t column_ = 0;
  std::int64_t offset_ = 0;
};

}  // namespace ndcuda::detail
