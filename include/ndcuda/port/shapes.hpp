// xtensor's types for shapes and indices, and its functions of them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <vector>

#include "ndcuda/detail/handles.hpp"
#include "ndcuda/detail/layout_type.hpp"

namespace ndcuda::port {

/// A shape that is part of a type.
template <std::size_t... Extent>
class fixed_shape {
  static constexpr std::array<std::size_t, sizeof...(Extent)> values = {Extent...};

 public:
  using value_type = std::size_t;
  static constexpr std::size_t extent = sizeof...(Extent);

  static constexpr std::size_t size() { return extent; }
  static constexpr auto begin() { return values.begin(); }
  static constexpr auto end() { return values.end(); }
  static constexpr auto cbegin() { return begin(); }
  static constexpr auto cend() { return end(); }
  constexpr std::size_t operator[](std::size_t axis) const { return values[axis]; }
};

/// A `std::vector` of a type of its own.
template <class T, class Allocator = std::allocator<T>>
struct uvector : std::vector<T, Allocator> {
  using std::vector<T, Allocator>::vector;

  friend bool operator==(const uvector& a, const uvector& b) { return std::ranges::equal(a, b); }
};

}  // namespace ndcuda::port

namespace ndcuda::detail {

template <class Shape>
inline constexpr bool is_fixed_shape = false;
template <std::size_t... Extent>
inline constexpr bool is_fixed_shape<port::fixed_shape<Extent...>> = true;

template <class I, std::size_t N>
using list_of_rank = std::conditional_t<N == dynamic_rank, std::vector<I>,
                                        std::array<I, (N == dynamic_rank ? 0 : N)>>;

/// xtensor's `shape_type` for an array whose shape was given as an `R`.
template <class R>
using shape_type_for =
    std::conditional_t<is_fixed_shape<R>, R, list_of_rank<std::size_t, length_of<R>>>;

/// Integers in a range, in braces or in double braces. Unlike `integer_list`, it takes no bare one.
struct number_list {
  number_list(std::initializer_list<integer> numbers) : values(numbers) {}
  template <std::size_t K>
  number_list(const braced<K>& numbers) : values(to_extents(numbers)) {}
  template <integer_range R>
  number_list(const R& numbers) : values(numbers) {}

  extents<dynamic_rank> values;
};

constexpr order order_for(layout_type kind) {
  return kind == layout_type::column_major ? order::column_major : order::row_major;
}

/// xtensor's strides are 0 on axes of extent 1.
inline layout with_unit_axes_still(layout elements) {
  for (int axis = 0; axis < elements.rank; ++axis) {
    if (elements.shape[axis] == 1) elements.strides[axis] = 0;
  }
  return elements;
}

/// Throws `shape_error` unless the strides reach each of as many elements as the shape has, once.
layout packed_layout(int_span shape, int_span strides);

/// Throws `shape_error` unless `wanted` is the fixed shape.
void check_fixed(int_span fixed, int_span wanted);

/// Broadcasts `wanted` with `shape`, and gives whether the two were equal.
bool broadcast_into(int_span shape, extents<dynamic_rank>& wanted);

}  // namespace ndcuda::detail

namespace ndcuda::port::common {

using detail::layout_type;
using port::fixed_shape;
using port::uvector;

template <std::size_t... Extent>
using xshape = fixed_shape<Extent...>;

template <class T, std::size_t = 4, class Allocator = std::allocator<T>, bool = true>
using svector = std::vector<T, Allocator>;
template <class T>
using dynamic_shape = std::vector<T>;
template <class T, std::size_t N>
using static_shape = std::array<T, N>;
using xindex = dynamic_shape<std::size_t>;

template <class Shape>
using get_strides_t = detail::list_of_rank<std::ptrdiff_t, detail::length_of<Shape>>;

/// The product of the extents.
inline std::size_t compute_size(const detail::number_list& shape) {
  return static_cast<std::size_t>(detail::element_count(shape.values));
}

inline bool same_shape(const detail::number_list& a, const detail::number_list& b) {
  return a.values == b.values;
}

template <operand E>
bool has_shape(const E& e, const detail::number_list& shape) {
  return e.shape() == shape.values;
}

/// Whether `from` broadcasts to `to`.
inline bool broadcastable(const detail::number_list& from, const detail::number_list& to) {
  return from.values.size() <= to.values.size() &&
         std::equal(from.values.rbegin(), from.values.rend(), to.values.rbegin(),
                    [](std::int64_t own, std::int64_t other) { return own == other || own == 1; });
}

/// Throws unless `source` can be assigned to a view like `destination`.
template <operand D, operand S>
void assert_compatible_shape(const D& destination, const S& source) {
  detail::broadcast_to(detail::dense_layout(source.shape()), destination.shape());
}

/// `normal` strides are NumPy's in elements. `internal` ones are 0 on axes of extent 1.
enum class stride_type : std::uint8_t { internal, normal, bytes };

template <detail::stored A>
auto strides(const A& array, stride_type kind = stride_type::normal) {
  detail::layout elements = detail::with_unit_axes_still(detail::layout_of(array));
  if (kind != stride_type::internal) {
    const bool is_by_columns = !array.is_contiguous() && array.is_contiguous(order::column_major);
    const detail::layout dense = detail::dense_layout(
        elements.extents(), is_by_columns ? order::column_major : order::row_major);
    const std::int64_t unit = kind == stride_type::bytes ? sizeof(detail::value_of<A>) : 1;
    for (int axis = 0; axis < elements.rank; ++axis) {
      if (elements.shape[axis] == 1) elements.strides[axis] = dense.strides[axis];
      elements.strides[axis] *= unit;
    }
  }
  return extents<A::rank>(elements.steps());
}

template <detail::stored A>
std::int64_t strides(const A& array, detail::integer axis, stride_type kind = stride_type::normal) {
  return common::strides(array, kind)
      .begin()[detail::checked_axis("strides", axis.value, array.shape())];
}

}  // namespace ndcuda::port::common
