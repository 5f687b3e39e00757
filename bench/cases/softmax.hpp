// A case of both the layout suite and the real work.
#pragma once

#include <cmath>

#include "cases/problem.hpp"
#include "cases/sums.hpp"

namespace bench {

inline auto softmax_rows(index rows, index columns) {
  const auto a = input<float>(rows, columns);
  const auto totals = tabulated(
      rows, [&](index i) { return sum_of(columns, [&](index k) { return std::exp(a(i, k)); }); });
  return problem(
      result<float>(rows, columns).within(1e-5 / static_cast<double>(columns)), inputs(a),
      [](auto& m) {
        const auto e = nd::exp(m - nd::amax(m, 1, nd::keep_dims));
        return e / nd::sum(e, 1, nd::keep_dims);
      },
      [=](auto& m, index i, index j) { return std::exp(m(i, j)) / totals(i); });
}

}  // namespace bench
