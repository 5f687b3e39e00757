// Reductions and scans. They are expressions like any other: lazy, and fused with their neighbours.
//
// Each reduction is called as f(e), over every axis; f(e, axis); or f(e, {axes}), with braces or
// any range. Options come last, joined by `|`. Of a masked view, it takes the chosen elements
// alone.
//
// Sums, products, means, extremes and spreads also take a type: `sum<double>(e)` computes in, and
// gives, the type in which a double and an element combine.
#pragma once

#include <cstddef>

#include "ndcuda/detail/reduction_rules.hpp"
#include "ndcuda/math.hpp"
#include "ndcuda/slicing.hpp"

namespace ndcuda {

/// The option that leaves the reduced axes in the result, with extent 1.
inline constexpr detail::keep_dims_tag keep_dims{};

/// The option that gives a sum, product, minimum or maximum one more element. An empty axis then
/// gives that value.
template <detail::scalar S>
constexpr auto initial(S value) {
  return detail::reduction_options<false, false, S>{value};
}

namespace native {

#define NDCUDA_REDUCTION(function)                                                           \
  template <class T = void, detail::term E, class First = detail::omitted,                   \
            class Second = detail::omitted, class Third = detail::omitted>                   \
  auto function(const E& e, const First& first = First(), const Second& second = Second(),   \
                const Third& third = Third(), const detail::full_expression& caller = {}) {  \
    return detail::call_reduction<T>(#function, detail::rules::function(), e, first, second, \
                                     third, caller);                                         \
  }                                                                                          \
  template <class T = void, detail::term E, std::size_t K, class Second = detail::omitted,   \
            class Third = detail::omitted>                                                   \
  auto function(const E& e, const detail::braced<K>& axes, const Second& second = Second(),  \
                const Third& third = Third(), const detail::full_expression& caller = {}) {  \
    return detail::call_reduction<T>(#function, detail::rules::function(), e,                \
                                     detail::to_extents(axes), second, third, caller);       \
  }

/// Integers and bool add up in 64 bits, and 16-bit floats in float.
NDCUDA_REDUCTION(sum)
NDCUDA_REDUCTION(prod)

/// Integers give double, and an empty axis NaN.
NDCUDA_REDUCTION(mean)

/// These give NaN if any element is NaN, and throw `shape_error` on an empty axis. Where a mask
/// chooses nothing, they give the value that every other beats.
NDCUDA_REDUCTION(amin)
NDCUDA_REDUCTION(amax)

/// The row-major position, among the reduced axes, of the first NaN or else the first extreme.
/// Under a mask it counts all elements, and is their number if none is chosen.
NDCUDA_REDUCTION(argmin)
NDCUDA_REDUCTION(argmax)

/// Whether every element is non-zero, whether any is, and how many are. NaN is non-zero.
NDCUDA_REDUCTION(all)
NDCUDA_REDUCTION(any)
NDCUDA_REDUCTION(count_nonzero)

/// The sum, the root of the sum of squares, and the greatest, of the magnitudes.
NDCUDA_REDUCTION(norm_l1)
NDCUDA_REDUCTION(norm_l2)
NDCUDA_REDUCTION(norm_linf)

/// These skip NaN. Where nothing else is left, `nansum` gives 0 and the others NaN.
NDCUDA_REDUCTION(nansum)
NDCUDA_REDUCTION(nanmean)
NDCUDA_REDUCTION(nanmin)
NDCUDA_REDUCTION(nanmax)

/// `log(sum(exp(e)))`, in one pass and without overflow.
NDCUDA_REDUCTION(logsumexp)

/// `exp(e) / sum(exp(e))` along the axes, without overflow. The result has the operand's shape.
NDCUDA_REDUCTION(softmax)

/// Called as f(e), f(e, {axes}) or f(e, {axes}, ddof), and then any options. They make one
/// numerically stable pass, and divide by `count - ddof`. Complex operands give real results.
NDCUDA_REDUCTION(variance)
NDCUDA_REDUCTION(stddev)

#undef NDCUDA_REDUCTION

/// Whether every pair of elements is close, by the test of `isclose`.
template <class A, class B>
  requires detail::terms<A, B>
auto allclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8,
              const detail::full_expression& caller = {}) {
  const detail::omitted no_more;
  return ndcuda::all(isclose(a, b, rtol, atol), no_more, no_more, no_more, caller);
}

/// Running sums along an axis, with the types of `sum`.
template <class T = void, detail::term E>
auto cumsum(const E& e, detail::integer axis) {
  return detail::scan<detail::folds::sum, T>("cumsum", e, axis.value);
}

/// Running products along an axis, with the types of `prod`.
template <class T = void, detail::term E>
auto cumprod(const E& e, detail::integer axis) {
  return detail::scan<detail::folds::prod, T>("cumprod", e, axis.value);
}

/// With no axis, they run over all the elements in row-major order, and give a vector. The results
/// for a masked view stay in their places.
template <class T = void, detail::term E>
auto cumsum(const E& e) {
  return detail::scan_all<detail::folds::sum, T>("cumsum", e);
}

template <class T = void, detail::term E>
auto cumprod(const E& e) {
  return detail::scan_all<detail::folds::prod, T>("cumprod", e);
}

}  // namespace native

}  // namespace ndcuda
