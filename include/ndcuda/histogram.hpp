// Counting values in bins. Each call takes values of any shape, and gives a new vector.
//
// Counts are int64 and exact. Sums of weights are double, and on the GPU their last bits may vary
// from run to run.
#pragma once

#include <array>
#include <cstdint>

#include "ndcuda/assign.hpp"
#include "ndcuda/copy.hpp"
#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/reductions.hpp"

namespace ndcuda {
namespace detail {

/// These throw for what cannot be binned.
std::int64_t checked_bin_count(std::int64_t least, std::int64_t most, std::int64_t min_length);
void check_weights(const char* operation, int_span values, int_span weights);

/// An operand as an expression of type T, in the space where `Others` will be counted with it.
template <class T, class... Others, class E>
auto for_binning(const E& values) {
  check_same_processor<space_of<E>, space_of<Others>...>();
  static_assert(!is_complex<kernel_t<value_of<E>>>, "complex values have no order: use nd::abs");
  using home = home_space<joint_space<space_of<E>, space_of<Others>...>>;
  return access::make_expr<expr<T, E::rank, home>>(node_as<T>(values));
}

/// Waits for the least and the greatest element, which one pass finds.
template <class T, std::size_t N, class Space>
std::array<T, 2> extremes_of(const expr<T, N, Space>& values) {
  auto found = ndarray<T, 1, Space>::from_shape({2});
  assign(outputs(view(found, 0), view(found, 1)), amin(values), amax(values));
  const auto both = to_host(found);
  return {both(0), both(1)};
}

/// `weights` is an operand, or the scalar 1 for counts.
template <class E, class W>
auto tally(const char* operation, const E& values, const node_ptr& bins, std::int64_t count,
           const W& weights) {
  if constexpr (operand<W>) check_weights(operation, values.shape(), weights.shape());
  using total = choose_t<operand<W>, double, std::int64_t>;
  ndarray<total, 1, space_of<E>> result = zeros<total>({count});
  scatter_inside(access::ref(result), bins, node_as<total>(weights), combining::add,
                 kind_of<space_of<E>>);
  return result;
}

/// Integers below this are counted without first finding the greatest.
inline constexpr std::int64_t usual_bin_count = 16000;

/// Up to here, a second pass takes less time than the launches that would save it.
inline constexpr std::int64_t few_values = 1 << 22;

/// Counts in one pass, and waits to learn how many bins are in use. Values that do not fit meet in
/// one more bin, and then the result holds no storage.
template <class T, std::size_t N, class Space>
auto count_if_below(const expr<T, N, Space>& values, std::int64_t limit, std::int64_t min_length) {
  using whole = unsigned_t<kernel_t<T>>;
  const auto bins = minimum(cast<whole>(values), static_cast<whole>(limit));
  const auto counts = tally("bincount", values, node_as<std::int64_t>(bins), limit + 1, 1);
  const std::int64_t most = amax(where(counts != 0, arange(limit + 1), -1)).item();
  ndarray<std::int64_t, 1, Space> result;
  if (most < limit) result = view(counts, range(0, checked_bin_count(0, most, min_length)));
  return result;
}

template <class E, class W>
auto count_integers(const E& values, const W& weights, std::int64_t min_length) {
  static_assert(is_integer<kernel_t<value_of<E>>>,
                "nd::bincount takes integers: use nd::histogram");
  using T = kernel_t<value_of<E>>;
  const auto labels = [&] {
    if constexpr (is_same<T, u64>) {
      return for_binning<std::int64_t, W>(minimum(values, static_cast<u64>(highest<i64>)));
    } else {
      return for_binning<choose_t<is_same<T, bool>, u8, T>, W>(values);
    }
  }();
  const auto count_in = [&](std::int64_t bins) {
    return tally("bincount", labels, node_as<std::int64_t>(labels), bins, weights);
  };
  constexpr bool is_bounded = is_one_of<T, bool, u8, u16>;
  constexpr std::int64_t possible = is_same<T, bool> ? 2 : is_same<T, u8> ? 256 : 65536;
  if (is_bounded && min_length >= possible) return count_in(min_length);
  if (labels.size() == 0) return count_in(checked_bin_count(0, -1, min_length));
  if constexpr (!operand<W> && runs_on_gpu(kind_of<space_of<decltype(labels)>>)) {
    if (labels.size() > few_values && min_length < few_values) {
      const std::int64_t limit = sizeof(T) == 1 ? 256 : usual_bin_count;
      auto counts = count_if_below(labels, greatest(limit, min_length), min_length);
      if (access::owner(counts)) return counts;
    }
  }
  const auto [least, most] = extremes_of(labels);
  return count_in(checked_bin_count(least, most, min_length));
}

template <class E>
bin_range range_of_values(const E& values) {
  if (values.size() == 0) return {0, 1};
  const auto [least, most] = extremes_of(values);
  return {least, most, true};
}

template <class E, class W>
auto count_in_range(const E& values, std::int64_t bins, const W& weights, const bin_range& range) {
  const auto reals = for_binning<public_t<floating_t<kernel_t<value_of<E>>>>, W>(values);
  return tally("histogram", reals, bin_node(access::node(reals), bins, range), bins, weights);
}

template <class E, class Edges, class W>
auto count_between(const E& values, const Edges& edges, const W& weights) {
  static_assert(ranks_may_match(Edges::rank, 1), "the edges must be a vector");
  check_rank("histogram", edges.shape(), 1);
  using real = choose_t<is_same<wide_t<kernel_t<value_of<E>>>, f32>, float, double>;
  const auto reals = for_binning<real, Edges, W>(values);
  const auto bounds = for_binning<double, E, W>(edges);
  const auto known = to_host(bounds);
  const node_ptr bins = bin_node(access::node(reals), access::node(bounds),
                                 {known.data(), static_cast<std::size_t>(known.size())});
  return tally("histogram", reals, bins, known.size() - 1, weights);
}

}  // namespace detail

namespace native {

/// How often each of 0, 1, 2 ... occurs. It waits for the GPU to learn the greatest value, unless
/// `min_length` covers every value of the type.
template <operand E>
auto bincount(const E& values, detail::integer min_length = 0) {
  return detail::count_integers(values, 1, min_length.value);
}

/// The same, but each value adds its weight.
template <operand E, operand W>
auto bincount(const E& values, const W& weights, detail::integer min_length = 0) {
  return detail::count_integers(values, weights, min_length.value);
}

/// Counts in equal bins over [left, right]. Each holds its left edge, and the last its right one
/// too. Other values, NaN included, are skipped. It does not wait.
template <operand E>
auto histogram(const E& values, detail::integer bins, double left, double right) {
  return detail::count_in_range(values, bins.value, 1, {left, right});
}

/// With weights, here and below, each value adds its own.
template <operand E, operand W>
auto histogram(const E& values, detail::integer bins, const W& weights, double left, double right) {
  return detail::count_in_range(values, bins.value, weights, {left, right});
}

/// The same over the values' own range, for which it waits.
template <operand E>
auto histogram(const E& values, detail::integer bins = 10) {
  using namespace detail;
  return count_in_range(values, bins.value, 1, range_of_values(for_binning<double>(values)));
}

template <operand E, operand W>
auto histogram(const E& values, detail::integer bins, const W& weights) {
  using namespace detail;
  return count_in_range(values, bins.value, weights,
                        range_of_values(for_binning<double, W>(values)));
}

/// The same between ascending edges. It waits, to check that they are.
template <operand E, operand Edges>
auto histogram(const E& values, const Edges& edges) {
  return detail::count_between(values, edges, 1);
}

template <operand E, operand Edges, operand W>
auto histogram(const E& values, const Edges& edges, const W& weights) {
  return detail::count_between(values, edges, weights);
}

}  // namespace native

}  // namespace ndcuda
