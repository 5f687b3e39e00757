// From the indices that a user gives to an element's place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "ndcuda/detail/element_access.hpp"
#include "ndcuda/detail/integer_list.hpp"

namespace ndcuda::detail {

/// Whether a fixed rank takes any number of indices, as in xtensor. port.hpp specialises it. That
/// changes only what compiles, so files with and without it can be linked.
template <std::size_t N, class = void>
inline constexpr bool takes_any_index_count = false;

template <std::size_t K, std::size_t N>
constexpr void check_index_length() {
  static_assert(ranks_may_match(K, N) || takes_any_index_count<N>,
                "give one index for each axis, or slice with nd::view");
}

// The compiler must know that these throw, or it would reload everything after the test.

[[noreturn]] void refuse_index_count(std::size_t count, int_span shape);

[[noreturn]] inline void refuse_index(int_span index, int_span shape) {
  check_index(index, shape);
  __builtin_unreachable();
}

[[noreturn]] inline void refuse_axis(std::int64_t axis, int_span shape) {
  checked_axis("shape", axis, shape);
  __builtin_unreachable();
}

// Indices belong to the last axes. Where a program follows xtensor, missing ones are 0, and extra
// ones are dropped.

/// Throws unless the index may be used with the shape.
template <std::size_t K, std::size_t N>
inline extents<K> counted(const extents<K>& index, const extents<N>& shape) {
  check_index_length<K, N>();
  if constexpr (K == dynamic_rank || N == dynamic_rank) {
    if (index.size() != shape.size()) check_index_count(index.size(), shape);
  }
  return index;
}

/// Replaces each number that has an axis by `change(number, extent)`.
template <std::size_t K, std::size_t N, class Change>
inline extents<K> with_each_changed(extents<K> index, const extents<N>& shape, Change change) {
  for (std::size_t back = 1; back <= index.size() && back <= shape.size(); ++back) {
    std::int64_t& number = index[index.size() - back];
    number = change(number, shape[shape.size() - back]);
  }
  return index;
}

template <std::size_t K, std::size_t N>
inline bool is_within(const extents<K>& index, const extents<N>& shape) {
  for (std::size_t back = 1; back <= index.size() && back <= shape.size(); ++back) {
    const std::int64_t number = index[index.size() - back];
    if (number < 0 || number >= shape[shape.size() - back]) return false;
  }
  return index.size() >= shape.size() || element_count(shape) > 0;
}

/// The stride for the index that is `back` places from the end of its list. It has no branch, so a
/// compiler can move it out of a loop.
template <std::size_t N>
inline std::uint64_t stride_from_end(const extents<N>& strides, std::int64_t back) {
  const std::int64_t axis = std::ssize(strides) - back;
  const std::int64_t is_present = ~(axis >> 63);
  return static_cast<std::uint64_t>(strides[static_cast<std::size_t>(axis & is_present)] &
                                    is_present);
}

template <std::size_t K, std::size_t N>
inline std::int64_t offset_of(const extents<K>& index, const extents<N>& strides) {
  std::int64_t offset = 0;
  for (std::size_t back = 1; back <= index.size() && back <= strides.size(); ++back)
    offset += index[index.size() - back] * strides[strides.size() - back];
  return offset;
}

/// The strides that count row-major positions. An axis of extent 1 ignores its index.
template <std::size_t N>
extents<N> position_strides(const extents<N>& shape) {
  extents<N> strides = shape;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    strides[axis] = shape[axis] == 1 ? 0 : stride;
  return strides;
}

template <std::size_t N>
extents<N> reversed(const extents<N>& numbers) {
  extents<N> result = numbers;
  for (std::size_t axis = 0; axis != numbers.size(); ++axis)
    result[axis] = numbers[numbers.size() - 1 - axis];
  return result;
}

}  // namespace ndcuda::detail
