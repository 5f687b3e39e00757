// Reductions and scans, and the sweeps that look for shapes on which they are slow.
#include <cmath>
#include <complex>
#include <cstdint>

#include "cases/catalogue.hpp"
#include "cases/softmax.hpp"
#include "cases/sums.hpp"

namespace bench {
namespace {

auto sum_rows(index rows, index columns) {
  return problem(
      result<float>(rows).within(sum_tolerance(columns)), inputs(input<float>(rows, columns)),
      [](auto& a) { return nd::sum(a, 1); },
      [=](auto& a, index i) { return sum_of(columns, [&](index k) { return a(i, k); }); });
}

auto sum_columns(index rows, index columns) {
  return problem(
      result<float>(columns).within(sum_tolerance(rows)), inputs(input<float>(rows, columns)),
      [](auto& a) { return nd::sum(a, 0); },
      [=](auto& a, index j) { return sum_of(rows, [&](index k) { return a(k, j); }); });
}

template <int Axis>
auto running_sums(index rows, index columns) {
  const auto a = input<float>(rows, columns);
  const running_totals totals(
      Axis == 0 ? columns : rows, Axis == 0 ? rows : columns,
      [a](index line, index k) { return Axis == 0 ? a(k, line) : a(line, k); });
  return problem(
      result<float>(rows, columns).within(sum_tolerance(Axis == 0 ? rows : columns)), inputs(a),
      [](auto& m) { return nd::cumsum(m, Axis); },
      [=](auto&, index i, index j) { return Axis == 0 ? totals(j, i) : totals(i, j); });
}

void add_reductions(catalogue& cases) {
  cases.add("sum_all", 1.00, {2 * length}, [](index n) {
    return problem(
        result<float>().within(sum_tolerance(n)), inputs(input<float>(n)),
        [](auto& a) { return nd::sum(a); }, [=](auto& a) { return sum_of(n, a); });
  });
  cases.add("max_abs_diff", 1.00, {length}, [](index n) {
    return problem(
        result<float>().within(0), inputs(input<float>(n), input<float>(n)),
        [](auto& a, auto& b) { return nd::amax(nd::abs(a - b)); },
        [=](auto& a, auto& b) {
          float greatest = 0;
          for (index k = 0; k < n; ++k) greatest = std::max(greatest, std::abs(a(k) - b(k)));
          return greatest;
        });
  });
  cases.add("sum_rows", 1.00, {2 * side, side}, sum_rows);
  cases.add("sum_cols", 1.00, {2 * side, side}, sum_columns);
  cases.add("sum_narrow_rows", 1.00, {2 * length / narrow, narrow}, sum_rows);
  cases.add("sum_narrow_cols", 0.90, {2 * length / narrow, narrow}, sum_columns);
  cases.add("sum_short_rows", 1.00, {2 * length / 32, 32}, sum_rows);
  cases.add("sum_few_rows", 1.00, {16, 2 * length / 16}, sum_rows);
  cases.add("sum_middle", 0.95, {400, 400, 400}, [](index x, index y, index z) {
    return problem(
        result<float>(x, z).within(sum_tolerance(y)), inputs(input<float>(x, y, z)),
        [](auto& a) { return nd::sum(a, 1); },
        [=](auto& a, index i, index j) { return sum_of(y, [&](index k) { return a(i, k, j); }); });
  });
  cases.add("sum_channels", 0.90, {64, 64, 128, 128}, [](index n, index c, index h, index w) {
    return problem(
        result<float>(c).within(sum_tolerance(n * h * w)), inputs(input<float>(n, c, h, w)),
        [](auto& a) { return nd::sum(a, {0, 2, 3}); },
        [=](auto& a, index j) {
          return sum_of(n, [&](index i) {
            return sum_of(
                h, [&](index y) { return sum_of(w, [&](index x) { return a(i, j, y, x); }); });
          });
        });
  });
  cases.add("argmax_rows", 1.00, {2 * side, side}, [](index rows, index columns) {
    return problem(
        result<std::int64_t>(rows), inputs(input<float>(rows, columns)),
        [](auto& a) { return nd::argmax(a, 1); },
        [=](auto& a, index i) {
          index best = 0;
          for (index k = 1; k < columns; ++k) best = a(i, k) > a(i, best) ? k : best;
          return best;
        });
  });
  cases.add("var_cols", 0.95, {2 * side, side}, [](index rows, index columns) {
    return problem(
        result<float>(columns), inputs(input<float>(rows, columns)),
        [](auto& a) { return nd::variance(a, {0}); },
        [=](auto& a, index j) {
          const auto count = static_cast<double>(rows);
          const double mean = sum_of(rows, [&](index k) { return a(k, j); }) / count;
          return sum_of(rows, [&](index k) { return (a(k, j) - mean) * (a(k, j) - mean); }) / count;
        });
  });
  cases.add("softmax_rows", 1.00, {65536, 1024}, softmax_rows);
}

void add_cliff_sweeps(catalogue& cases) {
  constexpr double reduction_floor = 0.75;
  constexpr double scan_floor = 0.55;
  cases.add_point("reduction_cliff", reduction_floor, {5000, 400, 5},
                  [](index x, index y, index z) {
                    return problem(
                        result<float>(x, y), inputs(input<std::complex<float>>(x, y, z)),
                        [](auto& a) { return nd::sum(nd::square(nd::abs(a)), 2); },
                        [=](auto& a, index i, index j) {
                          return sum_of(z, [&](index k) { return std::norm(a(i, j, k)); });
                        });
                  });
  for (index rows = 1; rows <= length; rows *= 2) {
    cases.add_point("reduction_cliff", reduction_floor, {rows, length / rows}, sum_rows);
  }
  cases.add_point("reduction_cliff", reduction_floor, {1024, (1 << 18) - 1}, sum_rows);
  for (index columns = 1; columns <= 32; columns *= 2) {
    cases.add_point("scan_cliff", scan_floor, {length / columns, columns}, running_sums<0>);
  }
}

}  // namespace

void add_folded_cases(catalogue& cases) {
  add_reductions(cases);
  cases.add("cumsum", 0.75, {length}, [](index n) { return running_sums<1>(1, n); });
  cases.add("cumsum_rows", 0.85, {side, side}, running_sums<1>);
  cases.add("cumsum_cols", 0.75, {side, side}, running_sums<0>);
  add_cliff_sweeps(cases);
}

void add_crossed_fold_cases(catalogue& cases) {
  cases.add("sum_crossed", untargeted, {side, side}, [](index rows, index columns) {
    return problem(
        result<float>(rows).within(sum_tolerance(2 * columns)),
        inputs(input<float>(rows, columns), input<float>(columns, rows)),
        [](auto& a, auto& b) { return nd::sum(a + nd::transpose(b), 1); },
        [=](auto& a, auto& b, index i) {
          return sum_of(columns, [&](index k) { return a(i, k) + b(k, i); });
        });
  });
  cases.add("cumsum_crossed", untargeted, {side, side}, [](index rows, index columns) {
    const auto both = inputs(input<float>(rows, columns), input<float>(columns, rows));
    const running_totals totals(rows, columns, [both](index i, index k) {
      return std::get<0>(both)(i, k) + std::get<1>(both)(k, i);
    });
    return problem(
        result<float>(rows, columns).within(sum_tolerance(2 * columns)), both,
        [](auto& a, auto& b) { return nd::cumsum(a + nd::transpose(b), 1); },
        [=](auto&, auto&, index i, index j) { return totals(i, j); });
  });
}

}  // namespace bench
