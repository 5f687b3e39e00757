// Reductions and scans. They are expressions like any other: lazy, and fused with their neighbours.
//
// Each reduction is called as f(e), over every axis; f(e, axis); or f(e, {axes}), with braces or
// any range of integers. A last argument of `keep_dims` leaves the reduced axes in the result, with
// extent 1. Of a masked view, it takes the chosen elements alone.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "ndcuda/detail/fold.hpp"
#include "ndcuda/math.hpp"
#include "ndcuda/slicing.hpp"

namespace ndcuda {

/// As a reduction's last argument, leaves the reduced axes in the result, with extent 1.
inline constexpr detail::keep_dims_tag keep_dims{};

// Defines the overloads, and starts the one function that they share, of `e` and `along`.
#define NDCUDA_ALONG_AXES(function, is_reduction)                                           \
  namespace detail {                                                                        \
  template <class E, class Axes>                                                            \
  auto function##_along(const E& e, const Axes& along);                                     \
  }                                                                                         \
  namespace native {                                                                        \
  template <detail::term E, detail::integer_range R, class Option = detail::drop_dims_tag>  \
  auto function(const E& e, const R& axes, Option = Option(),                               \
                const detail::full_expression& caller = {}) {                               \
    using along = detail::reduced_axes<detail::length_of<R>, detail::keeps_dims<Option>()>; \
    auto result = detail::function##_along(e, along{#function, detail::to_extents(axes)});  \
    if constexpr (is_reduction) detail::access::watch(result, caller);                      \
    return result;                                                                          \
  }                                                                                         \
  template <detail::term E, std::size_t K, class Option = detail::drop_dims_tag>            \
  auto function(const E& e, const detail::braced<K>& axes, Option option = Option(),        \
                const detail::full_expression& caller = {}) {                               \
    return ndcuda::function(e, detail::to_extents(axes), option, caller);                   \
  }                                                                                         \
  template <detail::term E, detail::whole_number I, class Option = detail::drop_dims_tag>   \
  auto function(const E& e, I axis, Option option = Option(),                               \
                const detail::full_expression& caller = {}) {                               \
    return ndcuda::function(e, std::array{axis}, option, caller);                           \
  }                                                                                         \
  template <detail::term E, detail::dims_option Option = detail::drop_dims_tag>             \
  auto function(const E& e, Option option = Option(),                                       \
                const detail::full_expression& caller = {}) {                               \
    return ndcuda::function(e, detail::every_axis(e.shape()), option, caller);              \
  }                                                                                         \
  }                                                                                         \
  template <class E, class Axes>                                                            \
  auto detail::function##_along(const E& e, const Axes& along)

#define NDCUDA_REDUCTION(function) NDCUDA_ALONG_AXES(function, true)

/// Integers and bool add up in 64 bits, and 16-bit floats in float.
NDCUDA_REDUCTION(sum) { return narrowed<E>(along.template fold<folds::sum>(e)); }
NDCUDA_REDUCTION(prod) { return narrowed<E>(along.template fold<folds::prod>(e)); }

/// Integers give double, and an empty axis NaN.
NDCUDA_REDUCTION(mean) {
  return narrowed<E>(along.template count_and_fold<folds::mean, folds::masked_mean>(e));
}

/// These give NaN if any element is NaN, and throw `shape_error` on an empty axis. Where a mask
/// chooses nothing, they give the value that every other beats.
NDCUDA_REDUCTION(amin) {
  along.require_elements(e);
  return narrowed<E>(along.template fold<folds::amin>(e));
}
NDCUDA_REDUCTION(amax) {
  along.require_elements(e);
  return narrowed<E>(along.template fold<folds::amax>(e));
}

/// The row-major position, among the reduced axes, of the first NaN or else the first extreme.
/// Under a mask it counts all elements, and is their number if none is chosen.
NDCUDA_REDUCTION(argmin) { return locate<folds::argmin, folds::amin>(e, along); }
NDCUDA_REDUCTION(argmax) { return locate<folds::argmax, folds::amax>(e, along); }

/// Whether every element is non-zero, whether any is, and how many are. NaN is non-zero.
NDCUDA_REDUCTION(all) { return along.template fold<folds::amin>(cast<bool>(e)); }
NDCUDA_REDUCTION(any) { return along.template fold<folds::amax>(cast<bool>(e)); }
NDCUDA_REDUCTION(count_nonzero) { return along.template fold<folds::sum>(cast<bool>(e)); }

namespace detail {
/// `abs`, where that of the lowest integer does not wrap.
template <class E>
auto magnitude(const E& e) {
  using type = kernel_t<typename E::value_type>;
  return abs(cast<choose_t<is_signed_integer<type>, i64, typename E::value_type>>(e));
}
}  // namespace detail

/// The sum, the root of the sum of squares, and the greatest, of the magnitudes.
NDCUDA_REDUCTION(norm_l1) { return sum_along(magnitude(e), along); }
NDCUDA_REDUCTION(norm_l2) { return narrowed<E>(along.template fold<folds::norm_l2>(e)); }
NDCUDA_REDUCTION(norm_linf) {
  return narrowed<E>(along.template fold<folds::norm_linf>(magnitude(e)));
}

/// These skip NaN. Where nothing else is left, `nansum` gives 0 and the others NaN.
NDCUDA_REDUCTION(nansum) { return sum_along(where(isnan(e), typename E::value_type{}, e), along); }
NDCUDA_REDUCTION(nanmean) { return narrowed<E>(along.template fold<folds::nanmean>(e)); }
NDCUDA_REDUCTION(nanmin) {
  if constexpr (is_integer<kernel_t<typename E::value_type>>) {
    return amin_along(e, along);
  } else {
    along.require_elements(e);
    return narrowed<E>(along.template fold<folds::nanmin>(e));
  }
}
NDCUDA_REDUCTION(nanmax) {
  if constexpr (is_integer<kernel_t<typename E::value_type>>) {
    return amax_along(e, along);
  } else {
    along.require_elements(e);
    return narrowed<E>(along.template fold<folds::nanmax>(e));
  }
}

/// `log(sum(exp(e)))`, in one pass and without overflow.
NDCUDA_REDUCTION(logsumexp) { return narrowed<E>(along.template fold<folds::logsumexp>(e)); }

/// `exp(e) / sum(exp(e))` along the axes, without overflow. The result has the operand's shape.
NDCUDA_ALONG_AXES(softmax, false) {
  const auto kept = along.keeping_dims();
  const auto x = neutralised<folds::amax>(
      cast<public_t<folds::fraction_t<kernel_t<typename E::value_type>>>>(e));
  const auto weights = exp([&] {
    // If `x` is a product, contracting it would leave the greatest element above zero.
    const math_scope exact(math_mode::exact);
    return x - kept.template fold<folds::amax>(x);
  }());
  const auto total = kept.template fold<folds::sum>(weights);
  // Dividing would set the pace for 16-bit floats, whose rounding hides a second one.
  if constexpr (is_small_float<kernel_t<typename E::value_type>>) {
    return masked_like(narrowed<E>(weights * (1 / total)), e);
  } else {
    return masked_like(narrowed<E>(weights / total), e);
  }
}

#undef NDCUDA_REDUCTION
#undef NDCUDA_ALONG_AXES

namespace detail {

/// Divides the squared deviations by `count - ddof`, where the fold divided them by `count`.
template <template <class...> class Fold, template <class...> class MaskedFold, class E, class Axes>
auto spread(const E& e, const Axes& along, std::int64_t ddof, bool is_root) {
  auto result = along.template count_and_fold<Fold, MaskedFold>(e);
  if (ddof == 0) return narrowed<E>(result);
  if constexpr (is_masked<E>) {
    const auto count = cast<double>(sum_along(e.mask(), along));
    const auto scale = count / ndcuda::fmax(count - static_cast<double>(ddof), 0.0);
    result = result * cast<value_of<decltype(result)>>(is_root ? ndcuda::sqrt(scale) : scale);
  } else {
    const auto count = static_cast<double>(along.count(e.shape()));
    const double scale = count / std::fmax(count - static_cast<double>(ddof), 0.0);
    result = result * (is_root ? std::sqrt(scale) : scale);
  }
  return narrowed<E>(result);
}

}  // namespace detail

namespace native {

// A bare number would be an axis to NumPy users and `ddof` to xtensor users, so it is refused.
#define NDCUDA_SPREAD(function, is_root)                                                           \
  template <detail::term E, detail::integer_range R, class Option = detail::drop_dims_tag>         \
  auto function(const E& e, const R& axes, detail::integer ddof, Option = Option(),                \
                const detail::full_expression& caller = {}) {                                      \
    using along = detail::reduced_axes<detail::length_of<R>, detail::keeps_dims<Option>()>;        \
    auto result = detail::spread<detail::folds::function, detail::folds::masked_##function>(       \
        e, along{#function, detail::to_extents(axes)}, ddof.value, is_root);                       \
    detail::access::watch(result, caller);                                                         \
    return result;                                                                                 \
  }                                                                                                \
  template <detail::term E, detail::integer_range R,                                               \
            detail::dims_option Option = detail::drop_dims_tag>                                    \
  auto function(const E& e, const R& axes, Option option = Option(),                               \
                const detail::full_expression& caller = {}) {                                      \
    return ndcuda::function(e, axes, 0, option, caller);                                           \
  }                                                                                                \
  template <detail::term E, std::size_t K, class Option = detail::drop_dims_tag>                   \
  auto function(const E& e, const detail::braced<K>& axes, detail::integer ddof,                   \
                Option option = Option(), const detail::full_expression& caller = {}) {            \
    return ndcuda::function(e, detail::to_extents(axes), ddof, option, caller);                    \
  }                                                                                                \
  template <detail::term E, std::size_t K, detail::dims_option Option = detail::drop_dims_tag>     \
  auto function(const E& e, const detail::braced<K>& axes, Option option = Option(),               \
                const detail::full_expression& caller = {}) {                                      \
    return ndcuda::function(e, detail::to_extents(axes), option, caller);                          \
  }                                                                                                \
  template <detail::term E, detail::dims_option Option = detail::drop_dims_tag>                    \
  auto function(const E& e, Option option = Option(),                                              \
                const detail::full_expression& caller = {}) {                                      \
    return ndcuda::function(e, detail::every_axis(e.shape()), option, caller);                     \
  }                                                                                                \
  template <detail::term E, detail::whole_number I, class... Options>                              \
  auto function(const E& e, I, Options...) {                                                       \
    static_assert(!detail::term<E>, "put the axes in braces: nd::" #function "(e, {axis}, ddof)"); \
    return ndcuda::function(e);                                                                    \
  }

/// Called as f(e), f(e, {axes}) or f(e, {axes}, ddof), each with an optional `keep_dims`. They make
/// one numerically stable pass, and divide by `count - ddof`. Complex operands give real results.
NDCUDA_SPREAD(variance, false)
NDCUDA_SPREAD(stddev, true)

#undef NDCUDA_SPREAD

/// Whether every pair of elements is close, by the test of `isclose`.
template <class A, class B>
  requires detail::terms<A, B>
auto allclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8,
              const detail::full_expression& caller = {}) {
  return ndcuda::all(isclose(a, b, rtol, atol), detail::drop_dims_tag(), caller);
}

/// Running sums along an axis, with the types of `sum`.
template <detail::term E>
auto cumsum(const E& e, detail::integer axis) {
  return detail::scan<detail::folds::sum>("cumsum", e, axis.value);
}

/// Running products along an axis, with the types of `prod`.
template <detail::term E>
auto cumprod(const E& e, detail::integer axis) {
  return detail::scan<detail::folds::prod>("cumprod", e, axis.value);
}

/// With no axis, they run over all the elements in row-major order, and give a vector. The results
/// for a masked view stay in their places.
template <detail::term E>
auto cumsum(const E& e) {
  return detail::scan_all<detail::folds::sum>("cumsum", e);
}

template <detail::term E>
auto cumprod(const E& e) {
  return detail::scan_all<detail::folds::prod>("cumprod", e);
}

}  // namespace native

}  // namespace ndcuda
