// Iterators over the slices of an operand, in any space.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/slicing.hpp"

namespace ndcuda {

/// Fixes the leading axes of `Whole`, a view or expression, at each index in turn. It holds the
/// slice that it refers to until it moves on, and keeps the elements alive.
template <class Whole, std::size_t SliceRank>
class axis_iterator {
  static auto slice_at(const Whole& whole, std::size_t leading, std::int64_t position) {
    return detail::relayout<SliceRank>(whole, [=](const detail::layout& from) {
      detail::layout rest(from.extents().subspan(leading), from.steps().subspan(leading));
      rest.offset =
          from.offset + detail::offset_at<dynamic_rank>(position, from.extents().first(leading),
                                                        from.steps().first(leading));
      return rest;
    });
  }

 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = decltype(slice_at(std::declval<const Whole&>(), 0, 0));
  using difference_type = std::ptrdiff_t;
  using reference = value_type&;
  using pointer = value_type*;

  axis_iterator() = default;
  axis_iterator(const Whole& whole, std::size_t leading, bool is_end)
      : whole_(std::make_shared<const Whole>(whole)),
        leading_(leading),
        position_(is_end ? detail::element_count(detail::int_span(whole.shape()).first(leading))
                         : 0) {}

  reference operator*() const {
    if (!slice_) slice_ = std::make_shared<value_type>(slice_at(*whole_, leading_, position_));
    return *slice_;
  }
  pointer operator->() const { return &**this; }

  axis_iterator& operator++() {
    ++position_;
    slice_ = nullptr;
    return *this;
  }
  axis_iterator operator++(int) {
    axis_iterator before = *this;
    ++*this;
    return before;
  }

  friend bool operator==(const axis_iterator& a, const axis_iterator& b) {
    return a.position_ == b.position_;
  }

 private:
  // Assigning a view would write its elements, so these are pointers.
  std::shared_ptr<const Whole> whole_;
  mutable std::shared_ptr<value_type> slice_;
  std::size_t leading_ = 0;
  std::int64_t position_ = 0;
};

namespace detail {

template <class E>
auto iterator_across(E& source, std::int64_t axis, bool is_end) {
  static_assert(rank_of<E> > 0, "a rank-0 operand has no axis to iterate over");
  checked_axis("axis_begin", axis, source.shape());
  const auto whole = ndcuda::moveaxis(source, axis, 0);
  return axis_iterator<std::remove_const_t<decltype(whole)>, rank_minus(rank_of<E>, 1)>(whole, 1,
                                                                                        is_end);
}

template <class E>
auto iterator_along(E& source, std::int64_t axis, bool is_end) {
  static_assert(rank_of<E> > 0, "a rank-0 operand has no axis to iterate over");
  const int along = checked_axis("axis_slice_begin", axis, source.shape());
  bool is_reversed = false;
  if constexpr (is_array<E>) is_reversed = source.layout() == layout_type::column_major;
  const auto whole = relayout<rank_of<E>>(source, [=](const layout& from) {
    return is_reversed ? with_axis_moved(transposed(from), -1 - along, -1)
                       : with_axis_moved(from, along, -1);
  });
  return axis_iterator<std::remove_const_t<decltype(whole)>, 1>(whole, whole.dimension() - 1,
                                                                is_end);
}

}  // namespace detail

/// These visit what `view` gives for each index of an axis: with axis 0, the rows of a matrix.
template <operand E>
auto axis_begin(E&& source, detail::integer axis = 0) {
  return detail::iterator_across(source, axis.value, false);
}
template <operand E>
auto axis_end(E&& source, detail::integer axis = 0) {
  return detail::iterator_across(source, axis.value, true);
}

/// These visit each vector that runs along an axis: with axis 0, the columns of a matrix. They go
/// in row-major order of the other axes, or for a column-major array in that order.
template <operand E>
auto axis_slice_begin(E&& source, detail::integer axis = 0) {
  return detail::iterator_along(source, axis.value, false);
}
template <operand E>
auto axis_slice_end(E&& source, detail::integer axis = 0) {
  return detail::iterator_along(source, axis.value, true);
}

}  // namespace ndcuda
