// Expressions that need no memory. They adopt the space of the other operand or the destination.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "ndcuda/math.hpp"

namespace ndcuda {
namespace detail {

template <class T, std::size_t N>
using generated = expr<T, N, space::any>;

template <class T, class Space, std::size_t N, class S>
expr<T, N, Space> filled(const extents<N>& shape, S value) {
  check_shape("full", shape);
  return access::make_expr<expr<T, N, Space>>(scalar_node_as<T>(value, shape));
}

/// Each element is its own index along `axis`.
template <std::size_t N>
generated<std::int64_t, N> positions_along(const char* operation, const extents<N>& shape,
                                           std::size_t axis) {
  check_shape(operation, shape);
  const auto along = static_cast<std::int64_t>(axis);
  return access::make_expr<generated<std::int64_t, N>>(
      position_node(operation, shape, {&along, 1}));
}

/// Each element is its column less its row, in the last two axes.
template <std::size_t N>
generated<std::int64_t, N> diagonal_numbers(const char* operation, const extents<N>& shape) {
  static_assert(N >= 2, "diagonals and triangles need at least two axes");
  check_least_rank(operation, shape, 2);
  check_shape(operation, shape);
  layout numbers(shape, zero_extents<N>(shape.size()));
  numbers.strides[numbers.rank - 2] = -1;
  numbers.strides[numbers.rank - 1] = 1;
  return access::make_expr<generated<std::int64_t, N>>(index_node(numbers));
}

/// What `make` gives for each axis, in a `std::array`, or at run-time rank a `std::vector`.
template <std::size_t N, class Make>
auto one_for_each_axis([[maybe_unused]] const extents<N>& shape, const Make& make) {
  using item = decltype(make(std::size_t{0}));
  if constexpr (N == dynamic_rank) {
    std::vector<item> items;
    items.reserve(shape.size());
    for (std::size_t axis = 0; axis != shape.size(); ++axis) items.push_back(make(axis));
    return items;
  } else {
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      return std::array<item, N>{make(Axis)...};
    }(std::make_index_sequence<N>{});
  }
}

/// How many steps stay short of `stop`. These throw for a zero step or a count that cannot be.
std::int64_t step_count(float start, float stop, float step);
std::int64_t step_count(double start, double stop, double step);
std::int64_t step_count(bool ascending, std::uint64_t distance, std::int64_t step);
[[noreturn]] void throw_range_past_int64();

/// Vectors of double.
node_ptr arange_node(double start, double step, std::int64_t count);
node_ptr linspace_node(double start, double stop, std::int64_t count, bool endpoint);

template <class S>
concept real_scalar = scalar<S> && !is_complex<kernel_t<S>>;

}  // namespace detail

namespace native {

/// `value` at every index. The element type is the value's, unless given: `full<float>({3}, 1)`.
template <class T = void, detail::integer_range R, detail::scalar S>
auto full(const R& shape, S value) {
  return detail::filled<std::conditional_t<std::is_void_v<T>, S, T>, space::any>(
      detail::to_extents(shape), value);
}

template <class T = void, std::size_t N, detail::scalar S>
auto full(const detail::braced<N>& shape, S value) {
  return full<T>(detail::to_extents(shape), value);
}

/// Zero at every index.
template <class T, detail::integer_range R>
auto zeros(const R& shape) {
  return full<T>(shape, 0);
}

template <class T, std::size_t N>
auto zeros(const detail::braced<N>& shape) {
  return full<T>(shape, 0);
}

/// One at every index.
template <class T, detail::integer_range R>
auto ones(const R& shape) {
  return full<T>(shape, 1);
}

template <class T, std::size_t N>
auto ones(const detail::braced<N>& shape) {
  return full<T>(shape, 1);
}

/// The `_like` forms take the shape, element type and space of an operand, and never read it.
template <operand E, detail::scalar S>
auto full_like(const E& model, S value) {
  return detail::filled<typename E::value_type, typename E::space_type>(model.shape(), value);
}

/// Zeros, with an operand's shape, type and space.
template <operand E>
auto zeros_like(const E& model) {
  return full_like(model, 0);
}

/// Ones, with an operand's shape, type and space.
template <operand E>
auto ones_like(const E& model) {
  return full_like(model, 1);
}

/// `start + i * step`, up to but not including `stop`. It is exact for integer arguments, and
/// otherwise computed in double. The element type is the arguments' own, unless given.
template <class T = void, detail::real_scalar Start, detail::real_scalar Stop,
          detail::real_scalar Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
  using first_type = detail::kernel_t<Start>;
  using last_type = detail::kernel_t<Stop>;
  using promoted =
      detail::promote_t<detail::promote_t<first_type, last_type>, detail::kernel_t<Step>>;
  // A negative bound must not wrap.
  using own = std::conditional_t<detail::mixes_signs<promoted, first_type> ||
                                     detail::mixes_signs<promoted, last_type>,
                                 std::int64_t, promoted>;
  using result = std::conditional_t<std::is_void_v<T>, own, T>;
  if constexpr (detail::is_integer<own>) {
    const bool ascending = detail::ops::less{}(detail::to_kernel(start), detail::to_kernel(stop));
    const auto first = static_cast<std::uint64_t>(start);
    const auto last = static_cast<std::uint64_t>(stop);
    const std::int64_t stride = detail::integer(+step).value;
    const auto count =
        detail::step_count(ascending, ascending ? last - first : first - last, stride);
    const auto offsets =
        detail::positions_along("arange", detail::when_used<extents<1>, Stop>(count), 0) * stride;
    if constexpr (detail::is_one_of<detail::u64, first_type, last_type>) {
      const auto is_negative = [](auto bound) {
        return detail::ops::less{}(detail::to_kernel(bound), 0);
      };
      const auto is_huge = [](auto bound) {
        return detail::ops::less{}(INT64_MAX, detail::to_kernel(bound));
      };
      if (is_huge(start) || is_huge(stop)) {
        if (is_negative(start) || is_negative(stop) || std::is_same_v<result, std::int64_t>)
          detail::throw_range_past_int64();
        return cast<result>(offsets + first);
      }
    }
    return cast<result>(offsets + static_cast<std::int64_t>(start));
  } else {
    // In double, 1.f / 0.01f is a little over 100, and the range would gain an element.
    using wide = detail::wide_t<own>;
    const auto count = detail::step_count(static_cast<wide>(start), static_cast<wide>(stop),
                                          static_cast<wide>(step));
    return cast<result>(
        detail::access::make_expr<detail::when_used<detail::generated<double, 1>, Stop>>(
            detail::arange_node(static_cast<double>(start), static_cast<double>(step), count)));
  }
}

/// `arange(0, stop)`.
template <class T = void, detail::real_scalar Stop>
auto arange(Stop stop) {
  return arange<T>(Stop{}, stop);
}

/// `count` evenly spaced values, computed in double. With `endpoint`, the last is exactly `stop`.
/// Integers are rounded down.
template <class T = double>
auto linspace(double start, double stop, detail::integer count = 50, bool endpoint = true) {
  const auto values = detail::access::make_expr<detail::when_used<detail::generated<double, 1>, T>>(
      detail::linspace_node(start, stop, count.value, endpoint));
  if constexpr (detail::whole_number<T>) {
    return cast<T>(floor(values));
  } else {
    return cast<T>(values);
  }
}

/// One expression of the whole shape for each axis, whose elements are their own index along that
/// axis: `auto [y, x] = indices<float>({height, width})`. They are in a `std::array`, or at
/// run-time rank a `std::vector`.
template <class T = std::int64_t, detail::integer_range R>
auto indices(const R& shape) {
  const auto whole = detail::to_extents(shape);
  return detail::one_for_each_axis(whole, [&](std::size_t axis) {
    return cast<T>(detail::positions_along("indices", whole, axis));
  });
}

template <class T = std::int64_t, std::size_t N>
auto indices(const detail::braced<N>& shape) {
  return indices<T>(detail::to_extents(shape));
}

/// Ones on diagonal `k` of the last two axes, and zeros elsewhere. A positive `k` is above the main
/// one.
template <class T = bool, detail::integer_range R>
auto eye(const R& shape, detail::integer k = 0) {
  return cast<T>(detail::diagonal_numbers("eye", detail::to_extents(shape)) == k.value);
}

template <class T = bool, std::size_t N>
auto eye(const detail::braced<N>& shape, detail::integer k = 0) {
  return eye<T>(detail::to_extents(shape), k);
}

template <class T = bool, detail::whole_number I>
auto eye(I extent, detail::integer k = 0) {
  return eye<T>(extents<2>(extent, extent), k);
}

}  // namespace native

}  // namespace ndcuda
