// Shapes, strides and axis lists as function arguments.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ndcuda/extents.hpp"

namespace ndcuda::detail {

/// N integers, from braces or any range, where N is already known.
template <std::size_t N>
struct integer_list {
  template <whole_number... I>
  integer_list(I... numbers) {
    static_assert(ranks_may_match(sizeof...(I), N), "the list needs one entry for each axis");
    if constexpr (ranks_may_match(sizeof...(I), N)) values = {integer(numbers).value...};
  }

  template <integer_range R>
  integer_list(const R& numbers) {
    static_assert(ranks_may_match(length_of<R>, N), "the list needs one entry for each axis");
    if constexpr (ranks_may_match(length_of<R>, N)) values = extents<N>(numbers);
  }

  extents<N> values;
};

/// Braces whose length is to be deduced.
template <std::size_t N>
using braced = integer[N];

template <std::size_t N>
extents<N> to_extents(const braced<N>& numbers) {
  extents<N> values;
  for (std::size_t i = 0; i != N; ++i) values[i] = numbers[i].value;
  return values;
}

template <integer_range R>
extents<length_of<R>> to_extents(const R& numbers) {
  return extents<length_of<R>>(numbers);
}

/// `rank` zeros. For a fixed N, that is N.
template <std::size_t N>
extents<N> zero_extents([[maybe_unused]] std::size_t rank) {
  if constexpr (N == dynamic_rank) {
    return extents<N>(rank);
  } else {
    return {};
  }
}

/// The axes 0, 1... of a shape.
template <std::size_t N>
extents<N> every_axis(const extents<N>& shape) {
  extents<N> axes = shape;
  for (std::size_t axis = 0; axis != axes.size(); ++axis)
    axes[axis] = static_cast<std::int64_t>(axis);
  return axes;
}

/// For a fixed N, `from` has at least that many.
template <std::size_t N>
void copy_axes(int_span from, extents<N>& to) {
  if constexpr (N == dynamic_rank) to.resize(from.size());
  for (std::size_t axis = 0; axis != to.size(); ++axis) to[axis] = from[axis];
}

/// Throws unless `shape` has `rank` axes.
void check_rank(const char* operation, int_span shape, std::size_t rank);
/// Throws if it has fewer.
void check_least_rank(const char* operation, int_span shape, std::size_t rank);

/// The shape at rank N, which is checked if the compiler cannot tell.
template <std::size_t N, std::size_t M>
decltype(auto) at_rank([[maybe_unused]] const char* operation, const extents<M>& shape) {
  if constexpr (N == M) {
    return (shape);
  } else {
    if constexpr (N != dynamic_rank) check_rank(operation, shape, N);
    return extents<N>(shape);
  }
}

}  // namespace ndcuda::detail
