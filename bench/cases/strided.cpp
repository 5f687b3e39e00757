// Cases that broadcast, step, crop or read neighbours.
#include "cases/catalogue.hpp"

namespace bench {
namespace {

const auto low = nd::range(0, -2);
const auto mid = nd::range(1, -1);
const auto high = nd::range(2, nd::none);

void add_broadcasts(catalogue& cases) {
  cases.add("bcast_row", 1.00, {side, side}, [](index rows, index columns) {
    return problem(
        result<float>(rows, columns), inputs(input<float>(rows, columns), input<float>(columns)),
        [](auto& m, auto& row) { return m + row; },
        [](auto& m, auto& row, index i, index j) { return m(i, j) + row(j); });
  });

  cases.add("bcast_col", 1.00, {side, side}, [](index rows, index columns) {
    return problem(
        result<float>(rows, columns), inputs(input<float>(rows, columns), input<float>(rows, 1)),
        [](auto& m, auto& column) { return m + column; },
        [](auto& m, auto& column, index i, index j) { return m(i, j) + column(i, 0); });
  });

  cases.add("outer", 1.00, {side, side}, [](index rows, index columns) {
    return problem(
        result<float>(rows, columns), inputs(input<float>(rows, 1), input<float>(columns)),
        [](auto& column, auto& row) { return column * row; },
        [](auto& column, auto& row, index i, index j) { return column(i, 0) * row(j); });
  });

  cases.add("bcast_narrow", 0.90, {length / narrow, narrow}, [](index rows, index columns) {
    return problem(
        result<float>(rows, columns), inputs(input<float>(rows, columns), input<float>(columns)),
        [](auto& m, auto& row) { return m * row; },
        [](auto& m, auto& row, index i, index j) { return m(i, j) * row(j); });
  });
}

void add_slices(catalogue& cases) {
  cases.add("step2", 0.70, {2 * length}, [](index n) {
    const index kept = (n + 1) / 2;
    return problem(
        result<float>(kept), inputs(input<float>(n).needing(kept)),
        [](auto& a) { return nd::view(a, nd::range(nd::none, nd::none, 2)); },
        [](auto& a, index i) { return a(2 * i); });
  });

  cases.add("reverse", 1.00, {length}, [](index n) {
    return problem(
        result<float>(n), inputs(input<float>(n)), [](auto& a) { return nd::flip(a); },
        [n](auto& a, index i) { return a(n - 1 - i); });
  });

  cases.add("crop", 1.00, {side, side}, [](index rows, index columns) {
    return problem(
        result<float>(rows - 2, columns - 2),
        inputs(input<float>(rows, columns).needing((rows - 2) * (columns - 2))),
        [](auto& m) { return nd::view(m, mid, mid); },
        [](auto& m, index i, index j) { return m(i + 1, j + 1); });
  });
}

void add_stencils(catalogue& cases) {
  cases.add("stencil5", 0.90, {side, side}, [](index rows, index columns) {
    const index corners = 4;
    return problem(
        result<float>(rows - 2, columns - 2),
        inputs(input<float>(rows, columns).needing(rows * columns - corners)),
        [](auto& u) {
          return 0.25 * (nd::view(u, low, mid) + nd::view(u, high, mid) + nd::view(u, mid, low) +
                         nd::view(u, mid, high));
        },
        [](auto& u, index i, index j) {
          return 0.25F * (u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 2));
        });
  });

  cases.add("stencil7", 0.80, {400, 400, 400}, [](index x, index y, index z) {
    const index edges = 4 * (x + y + z) - 16;
    return problem(
        result<float>(x - 2, y - 2, z - 2),
        inputs(input<float>(x, y, z).needing(x * y * z - edges)),
        [](auto& u) {
          return nd::view(u, low, mid, mid) + nd::view(u, high, mid, mid) +
                 nd::view(u, mid, low, mid) + nd::view(u, mid, high, mid) +
                 nd::view(u, mid, mid, low) + nd::view(u, mid, mid, high) -
                 6.0 * nd::view(u, mid, mid, mid);
        },
        [](auto& u, index i, index j, index k) {
          return u(i, j + 1, k + 1) + u(i + 2, j + 1, k + 1) + u(i + 1, j, k + 1) +
                 u(i + 1, j + 2, k + 1) + u(i + 1, j + 1, k) + u(i + 1, j + 1, k + 2) -
                 6 * u(i + 1, j + 1, k + 1);
        });
  });
}

}  // namespace

void add_strided_cases(catalogue& cases) {
  add_broadcasts(cases);
  add_slices(cases);
  add_stencils(cases);
}

}  // namespace bench
