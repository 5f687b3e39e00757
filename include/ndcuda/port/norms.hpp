// xtensor's norms, of operands and of single numbers. They take a complex value for a vector of its
// two parts, so `norm_l1(3 + 4i)` is 7.
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>

#include "ndcuda/error.hpp"
#include "ndcuda/port/reductions.hpp"

namespace ndcuda::detail {

/// Applies `part` to a real value, or to both parts of a complex one and then `join`.
template <class E, class Part, class Join>
auto over_parts(const E& e, const Part& part, const Join& join) {
  if constexpr (is_complex<kernel_t<value_of<E>>>) {
    return join(part(ndcuda::real(expr(e))), part(ndcuda::imag(expr(e))));
  } else {
    return part(e);
  }
}

template <class E, class Part>
auto added_parts(const E& e, const Part& part) {
  return over_parts(e, part, [](const auto& a, const auto& b) { return a + b; });
}

/// In the type that a norm adds up in.
template <class E>
auto wide_magnitude(const E& e) {
  using type = kernel_t<value_of<E>>;
  return ndcuda::abs(ndcuda::cast<choose_t<is_integer<type>, folds::total_t<type>, double>>(e));
}

}  // namespace ndcuda::detail

namespace ndcuda::port::common {

// Starts the function of `e` and `rest`, which holds the axes and options.
#define NDCUDA_NORM(function)                                  \
  template <class = void, operand E, class... Rest>            \
  auto function(const E& e, const Rest&... rest);              \
  template <detail::scalar S>                                  \
  auto function(S value) {                                     \
    return common::function(host_ndarray<S, 0>(value)).item(); \
  }                                                            \
  NDCUDA_PORT_BRACED_AXES(function)                            \
  template <class, operand E, class... Rest>                   \
  auto function(const E& e, const Rest&... rest)

NDCUDA_NORM(norm_l0) { return cast<unsigned long long>(ndcuda::count_nonzero(e, rest...)); }

NDCUDA_NORM(norm_l1) {
  const auto part = [](const auto& x) { return detail::wide_magnitude(x); };
  return ndcuda::sum(detail::added_parts(e, part), rest...);
}

NDCUDA_NORM(norm_sq) {
  const auto part = [](const auto& x) { return square(detail::wide_magnitude(x)); };
  return ndcuda::sum(detail::added_parts(e, part), rest...);
}

NDCUDA_NORM(norm_l2) { return ndcuda::norm_l2(detail::for_statistics(e), rest...); }

NDCUDA_NORM(norm_linf) {
  const auto part = [](const auto& x) { return expr(x); };
  const auto join = [](const auto& a, const auto& b) { return maximum(abs(a), abs(b)); };
  return ndcuda::norm_linf(detail::over_parts(e, part, join), rest...);
}

#undef NDCUDA_NORM

#define NDCUDA_POWER_NORM(function)                                                         \
  template <operand E, class... Rest>                                                       \
  auto function(const E& e, double p, const Rest&... rest);                                 \
  template <detail::scalar S>                                                               \
  double function(S value, double p) {                                                      \
    const host_ndarray<S, 0> one = value;                                                   \
    return (p == 0 ? common::norm_lp_to_p(one, p) : common::function(one, p)).item();       \
  }                                                                                         \
  template <operand E, std::size_t K, class... Rest>                                        \
  auto function(const E& e, double p, const detail::braced<K>& axes, const Rest&... rest) { \
    return common::function(e, p, detail::to_extents(axes), rest...);                       \
  }                                                                                         \
  template <operand E, class... Rest>                                                       \
  auto function(const E& e, double p, const Rest&... rest)

/// The sum of the magnitudes to the power `p`. For 0, the number of non-zero elements.
NDCUDA_POWER_NORM(norm_lp_to_p) {
  const auto part = [p](const auto& x) { return pow(abs(cast<double>(x)), p); };
  return ndcuda::sum(p == 0 ? cast<double>(cast<bool>(e)) : detail::added_parts(e, part), rest...);
}

NDCUDA_POWER_NORM(norm_lp) {
  if (p == 0) throw error("norm_lp: p must not be 0: use norm_l0");
  return pow(common::norm_lp_to_p(e, p, rest...), 1 / p);
}

#undef NDCUDA_POWER_NORM

/// A matrix's largest sum of magnitudes in a column, and in a row.
template <operand E, class... Strategy>
auto norm_induced_l1(const E& e, const Strategy&... strategy) {
  detail::check_rank("norm_induced_l1", e.shape(), 2);
  return common::norm_linf(common::norm_l1(e, 0), strategy...);
}

template <operand E, class... Strategy>
auto norm_induced_linf(const E& e, const Strategy&... strategy) {
  detail::check_rank("norm_induced_linf", e.shape(), 2);
  return common::norm_linf(common::norm_l1(e, 1), strategy...);
}

}  // namespace ndcuda::port::common
