// Cases that fold or build an axis of a few elements.
#include <algorithm>
#include <cstdint>
#include <limits>

#include "cases/catalogue.hpp"
#include "cases/sums.hpp"

namespace bench {
namespace {

template <index Side>
auto max_pool(index n, index h, index w) {
  return problem(
      result<float>(n, h, w).within(0), inputs(input<float>(n, h, Side, w, Side)),
      [](auto& a) { return nd::amax(a, {2, 4}); },
      [](auto& a, index i, index y, index x) {
        float greatest = a(i, y, 0, x, 0);
        for (index k = 1; k < Side * Side; ++k) {
          greatest = std::max(greatest, a(i, y, k / Side, x, k % Side));
        }
        return greatest;
      });
}

auto stack_last(index n) {
  return problem(
      result<float>(n, index{3}).within(0),
      inputs(input<float>(n), input<float>(n), input<float>(n)),
      [](auto& a, auto& b, auto& c) { return nd::stack(nd::xtuple(a, b, c), 1); },
      [](auto& a, auto& b, auto& c, index i, index k) {
        return (k == 0 ? a : k == 1 ? b : c)(i);
      });
}

auto rgb_to_grey(index rows, index columns) {
  constexpr index channels = 3;
  return problem(
      result<float>(rows, columns).within(1e-4),
      inputs(input<std::uint8_t>(rows, columns, channels), input<float>(channels)),
      [](auto& image, auto& w) { return nd::sum(nd::cast<float>(image) * w, {2}); },
      [](auto& image, auto& w, index i, index j) {
        return sum_of(channels, [&](index k) { return image(i, j, k) * double{w(k)}; });
      });
}

/// The squared distance from each query to its nearest point. Arithmetic sets its pace.
auto nearest_neighbours(index queries, index points) {
  constexpr index coordinates = 3;
  return problem(
      result<float>(queries).within(1e-6),
      inputs(input<float>(queries, coordinates), input<float>(points, coordinates)),
      [](auto& q, auto& p) {
        return nd::amin(nd::sum(nd::square(nd::view(q, nd::all(), nd::newaxis()) - p), 2), 1);
      },
      [=](auto& q, auto& p, index i) {
        double least = std::numeric_limits<double>::infinity();
        for (index j = 0; j < points; ++j) {
          least = std::min(least, sum_of(coordinates, [&](index k) {
                             const double difference = double{q(i, k)} - p(j, k);
                             return difference * difference;
                           }));
        }
        return least;
      });
}

}  // namespace

void add_short_axis_cases(catalogue& cases) {
  cases.add("max_pool", 0.95, {64, 512, 512}, max_pool<2>);
  cases.add("max_pool3x3", untargeted, {112, 256, 256}, max_pool<3>);
  cases.add("stack_last", 0.92, {length / 3}, stack_last);
  cases.add("rgb_to_grey", 0.85, {side, side}, rgb_to_grey);
  cases.add("nearest_neighbours", untargeted, {65536, 4096}, nearest_neighbours);
}

}  // namespace bench
