// Bins, selection, and the normalising of a table's columns.
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "cases/catalogue.hpp"
#include "cases/sums.hpp"

namespace bench {
namespace {

constexpr index bins = 256;

/// The total of `weight(k)` in each bin, where term `k` falls in `bin(k)`.
template <class Bin, class Weight>
auto binned(index terms, Bin bin, Weight weight) {
  constexpr index parts = 64;
  const auto part_totals = tabulated(parts, [&](index part) {
    std::array<double, bins> totals{};
    for (index k = terms * part / parts; k < terms * (part + 1) / parts; ++k) {
      totals[bin(k)] += weight(k);
    }
    return totals;
  });
  return tabulated(bins, [&](index i) {
    return sum_of(parts, [&](index part) { return part_totals(part)[i]; });
  });
}

double once(index /*term*/) { return 1; }

/// The bins go from -1 to `Right`, where the values end at 1.
template <int Right>
auto histogram(index n) {
  const auto a = input<float>(n);
  const auto bin = [&](index k) { return static_cast<index>((a(k) + 1.0) * bins / (Right + 1)); };
  return problem(
      result<std::int64_t>(bins), inputs(a),
      [](auto& values) { return nd::histogram(values, bins, -1, Right); },
      [counts = binned(n, bin, once)](auto&, index i) { return counts(i); });
}

auto bincount(index n) {
  const auto labels = input<std::uint8_t>(n);
  return problem(
      result<std::int64_t>(bins), inputs(labels), [](auto& a) { return nd::bincount(a, bins); },
      [counts = binned(n, labels, once)](auto&, index i) { return counts(i); });
}

auto weighted_bincount(index n) {
  const auto both = inputs(input<std::uint8_t>(n), input<float>(n));
  return problem(
      result<double>(bins).within(1e-9), both,
      [](auto& labels, auto& weights) { return nd::bincount(labels, weights, bins); },
      [totals = binned(n, std::get<0>(both), std::get<1>(both))](auto&, auto&, index i) {
        return totals(i);
      });
}

auto filter(index n) {
  const auto a = input<float>(n);
  const auto kept = std::make_shared<std::vector<float>>();
  for (index k = 0; k < n; ++k) {
    if (a(k) > 0) kept->push_back(a(k));
  }
  return problem(
      result<float>(std::ssize(*kept)).within(0), inputs(a),
      [](auto& values) { return nd::filter(values, values > 0); },
      [kept](auto&, index i) { return (*kept)[i]; });
}

auto standardise(index rows, index columns) {
  const auto a = input<float>(rows, columns);
  const auto of_column = tabulated(
      columns, [&](index j) { return moments::of(rows, [&](index k) { return a(k, j); }); });
  return problem(
      result<float>(rows, columns), inputs(a),
      [](auto& m) { return (m - nd::mean(m, 0)) / nd::stddev(m, {0}); },
      [=](auto& m, index i, index j) { return of_column(j).normalised(m(i, j), 0); });
}

}  // namespace

void add_statistics_cases(catalogue& cases) {
  cases.add("histogram", 0.80, {length}, histogram<1>);
  cases.add("histogram_one_bin", untargeted, {length}, histogram<1023>);
  cases.add("bincount", 0.45, {4 * length}, bincount);
  cases.add("weighted_bincount", untargeted, {length}, weighted_bincount);
  cases.add("filter", 0.55, {length}, filter);
  cases.add("standardise", untargeted, {length / 64, 64}, standardise);
}

}  // namespace bench
