// Histograms with xtensor's signatures. The counts are `double`, unless `R` names another type.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ndcuda/histogram.hpp"
#include "ndcuda/joining.hpp"
#include "ndcuda/port/searching.hpp"

namespace ndcuda::detail {

/// As in NumPy, a density integrates to 1 over the bins.
template <class R, class Counts, class Widths>
auto counts_or_density(const Counts& counts, const Widths& widths, bool density) {
  const auto reals = ndcuda::cast<double>(counts);
  return at_once(ndcuda::cast<R>(density ? reals / (ndcuda::sum(reals) * widths) : reals));
}

template <class R, class E, class... Weights>
auto in_equal_bins(const E& values, integer bins, const bin_range& range, bool density,
                   const Weights&... weights) {
  const double span = range.left == range.right ? 1 : range.right - range.left;
  return counts_or_density<R>(ndcuda::histogram(values, bins, weights..., range.left, range.right),
                              span / static_cast<double>(bins.value), density);
}

template <class R, class E, class Edges, class... Weights>
auto between_edges(const E& values, const Edges& edges, bool density, const Weights&... weights) {
  const auto counts = ndcuda::histogram(values, edges, weights...);
  const auto widths = ndcuda::flatten(ndcuda::diff(ndcuda::cast<double>(edges)));
  return counts_or_density<R>(counts, widths, density);
}

template <class E>
bin_range own_range(const E& values) {
  return range_of_values(for_binning<double>(values));
}

/// The values at which each further share of the weight has been passed.
template <class E, class W>
auto equal_shares(const E& values, const W& weights, std::int64_t bins) {
  const auto flat = ndcuda::flatten(expr(values));
  const auto ascending = ndcuda::argsort(flat);
  const auto each = ndcuda::take(ndcuda::cast<double>(weights), ascending);
  const auto passed = ndcuda::eval(ndcuda::cumsum(each) - each);
  const auto share = ndcuda::sum(each) / static_cast<double>(bins);
  const auto firsts = ndcuda::searchsorted(passed, ndcuda::arange(1, bins) * share);
  return ndcuda::take(flat, ndcuda::take(ascending, ndcuda::minimum(firsts, flat.size() - 1)));
}

}  // namespace ndcuda::detail

namespace ndcuda::port::common {

template <class R = double, operand E>
auto histogram(const E& values, detail::integer bins = 10, bool density = false) {
  return detail::in_equal_bins<R>(values, bins, detail::own_range(values), density);
}

template <class R = double, operand E, operand W>
auto histogram(const E& values, detail::integer bins, const W& weights, bool density = false) {
  return detail::in_equal_bins<R>(values, bins, detail::own_range(values), density, weights);
}

template <class R = double, operand E>
auto histogram(const E& values, detail::integer bins, double left, double right,
               bool density = false) {
  return detail::in_equal_bins<R>(values, bins, {left, right}, density);
}

template <class R = double, operand E, operand W>
auto histogram(const E& values, detail::integer bins, const W& weights, double left, double right,
               bool density = false) {
  return detail::in_equal_bins<R>(values, bins, {left, right}, density, weights);
}

template <class R = double, operand E, operand Edges>
auto histogram(const E& values, const Edges& edges, bool density = false) {
  return detail::between_edges<R>(values, edges, density);
}

template <class R = double, operand E, operand Edges, operand W>
auto histogram(const E& values, const Edges& edges, const W& weights, bool density = false) {
  return detail::between_edges<R>(values, edges, density, weights);
}

/// The counts have the type of the values, or of the weights, but at least `int`.
template <operand E>
auto bincount(const E& values, detail::integer min_length = 0) {
  using type = decltype(+detail::value_of<E>());
  return detail::at_once(cast<type>(ndcuda::bincount(values, min_length)));
}

template <operand E, operand W>
auto bincount(const E& values, const W& weights, detail::integer min_length = 0) {
  using type = decltype(+detail::value_of<W>());
  return detail::at_once(cast<type>(ndcuda::bincount(values, weights, min_length)));
}

/// `uniform` gives each bin the same weight. The others space the edges evenly, or their
/// logarithms.
enum class histogram_algorithm : std::uint8_t { automatic, linspace, logspace, uniform };

/// The edges of integers are `double`. It needs ndcuda::sort.
template <operand E, operand W>
auto histogram_bin_edges(const E& values, const W& weights, double left, double right,
                         detail::integer bins = 10,
                         histogram_algorithm mode = histogram_algorithm::automatic) {
  using type = detail::public_t<detail::floating_t<detail::kernel_t<detail::value_of<E>>>>;
  if (bins.value < 1 || !(left <= right)) {
    throw error("histogram_bin_edges: it needs a bin, and a left edge that is not past the right");
  }
  const std::int64_t count = bins.value + 1;
  detail::container_for<expr<type, 1, detail::space_of<E>>> edges =
      mode == histogram_algorithm::logspace
          ? pow(10.0, ndcuda::linspace(std::log10(left), std::log10(right), count))
          : ndcuda::linspace(left, right, count);
  if (mode == histogram_algorithm::uniform) {
    ndcuda::view(edges, range(1, -1)) = detail::equal_shares(values, weights, bins.value);
  }
  return edges;
}

template <operand E, operand W>
auto histogram_bin_edges(const E& values, const W& weights, detail::integer bins = 10,
                         histogram_algorithm mode = histogram_algorithm::automatic) {
  const detail::bin_range own = detail::own_range(values);
  return common::histogram_bin_edges(values, weights, own.left, own.right, bins, mode);
}

template <operand E, detail::scalar... Bounds>
auto histogram_bin_edges(const E& values, Bounds... bounds_and_bins) {
  return common::histogram_bin_edges(values, ndcuda::ones_like(values), bounds_and_bins...);
}

template <operand E>
auto histogram_bin_edges(const E& values, detail::integer bins, histogram_algorithm mode) {
  return common::histogram_bin_edges(values, ndcuda::ones_like(values), bins, mode);
}

template <operand E>
auto histogram_bin_edges(const E& values, double left, double right, detail::integer bins,
                         histogram_algorithm mode) {
  return common::histogram_bin_edges(values, ndcuda::ones_like(values), left, right, bins, mode);
}

}  // namespace ndcuda::port::common
