// The reductions and scans whose types or timing differ in xtensor.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ndcuda/port/evaluation.hpp"
#include "ndcuda/reductions.hpp"

namespace ndcuda::detail {

/// `e` as `To` if its elements are one of `From...`, unless the caller has named a type.
template <class Named, class To, class... From, class E>
decltype(auto) raised(const E& e) {
  if constexpr (std::is_void_v<Named> && is_one_of<kernel_t<value_of<E>>, From...>) {
    return ndcuda::cast<To>(e);
  } else {
    return (e);
  }
}

/// xtensor's statistics of `float` are `double`.
template <class Named = void, class E>
decltype(auto) for_statistics(const E& e) {
  if constexpr (is_complex<kernel_t<value_of<E>>>) {
    return raised<Named, std::complex<double>, kernel_t<std::complex<float>>>(e);
  } else {
    return raised<Named, double, f32>(e);
  }
}

/// xtensor's sums of small unsigned integers are signed, so their differences do not wrap.
template <class Named, class E>
decltype(auto) for_totals(const E& e) {
  return raised<Named, int, u8, u16>(e);
}

template <class E>
struct extremes {
  using value_type = std::array<value_of<E>, 2>;
  value_type operator()() const { return {ndcuda::amin(of).item(), ndcuda::amax(of).item()}; }

  E of;
};

template <layout_type L, class E>
auto in_traversal_order(const E& e) {
  if constexpr (L == layout_type::column_major) {
    return ndcuda::transpose(expr(e));
  } else {
    return expr(e);
  }
}

}  // namespace ndcuda::detail

/// Lets a function of an operand and any further arguments take its axes in braces.
#define NDCUDA_PORT_BRACED_AXES(function)                                         \
  template <class T = void, detail::term E, std::size_t K, class... Rest>         \
  auto function(const E& e, const detail::braced<K>& axes, const Rest&... rest) { \
    return common::function<T>(e, detail::to_extents(axes), rest...);             \
  }

namespace ndcuda::port::common {

#define NDCUDA_REDUCTION(function, operand_for)                     \
  template <class T = void, detail::term E, class... Rest>          \
  auto function(const E& e, const Rest&... rest) {                  \
    return ndcuda::function<T>(detail::operand_for<T>(e), rest...); \
  }                                                                 \
  NDCUDA_PORT_BRACED_AXES(function)

NDCUDA_REDUCTION(sum, for_totals)
NDCUDA_REDUCTION(nansum, for_totals)
NDCUDA_REDUCTION(mean, for_statistics)
NDCUDA_REDUCTION(nanmean, for_statistics)
NDCUDA_REDUCTION(stddev, for_statistics)
NDCUDA_REDUCTION(variance, for_statistics)
#undef NDCUDA_REDUCTION

/// A bare number is `ddof`.
template <class T = void, detail::term E, detail::whole_number I, class... Options>
auto variance(const E& e, const I& ddof, const Options&... options) {
  return common::variance<T>(e, detail::every_axis(e.shape()), ddof, options...);
}

template <class T = void, detail::term E, detail::whole_number I, class... Options>
auto stddev(const E& e, const I& ddof, const Options&... options) {
  return common::stddev<T>(e, detail::every_axis(e.shape()), ddof, options...);
}

/// A whole axis.
inline auto all() { return ndcuda::all(); }

#define NDCUDA_TRUTH(function)                                         \
  template <detail::term E>                                            \
  bool function(const E& e) {                                          \
    return ndcuda::function(e).item();                                 \
  }                                                                    \
  template <class T = void, detail::term E, class Axes, class... Rest> \
  auto function(const E& e, const Axes& axes, const Rest&... rest) {   \
    return ndcuda::function(e, axes, rest...);                         \
  }                                                                    \
  NDCUDA_PORT_BRACED_AXES(function)

/// Over all the axes they wait, and give a `bool`.
NDCUDA_TRUTH(all)
NDCUDA_TRUTH(any)
#undef NDCUDA_TRUTH

using ndcuda::isclose;

/// Of two numbers, a rank-0 expression on the CPU.
template <detail::scalar A, detail::scalar B, class... Options>
auto isclose(A a, B b, Options... options) {
  return ndcuda::isclose(host_ndarray<A, 0>(a), b, options...);
}

template <class A, class B>
bool allclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8) {
  return ndcuda::all(common::isclose(a, b, rtol, atol)).item();
}

#define NDCUDA_POSITION(function)                                                           \
  template <layout_type L = layout_type::row_major, operand E>                              \
  auto function(const E& e) {                                                               \
    return port::container<std::size_t, std::array<std::size_t, 0>, layout_type::row_major, \
                           detail::home_space<detail::space_of<E>>>(                        \
        ndcuda::function(detail::in_traversal_order<L>(e)));                                \
  }                                                                                         \
  template <layout_type = layout_type::row_major, operand E, class... Options>              \
  auto function(const E& e, detail::integer axis, const Options&... options) {              \
    return detail::at_once(cast<std::size_t>(ndcuda::function(e, axis.value, options...))); \
  }

/// These give arrays of `size_t`.
NDCUDA_POSITION(argmin)
NDCUDA_POSITION(argmax)
#undef NDCUDA_POSITION

template <class T = void, operand E, detail::whole_number... Axis>
auto cumsum(const E& e, Axis... axis) {
  return detail::at_once_like<E>(ndcuda::cumsum<T>(detail::for_totals<T>(e), axis...));
}

template <class T = void, operand E, detail::whole_number... Axis>
auto cumprod(const E& e, Axis... axis) {
  return detail::at_once_like<E>(ndcuda::cumprod<T>(detail::for_totals<T>(e), axis...));
}

/// `minmax(e)()` is an array of the least and the greatest element.
template <operand E, class... Strategy>
auto minmax(const E& e, const Strategy&...) {
  return detail::extremes<decltype(expr(e))>{e};
}

}  // namespace ndcuda::port::common
