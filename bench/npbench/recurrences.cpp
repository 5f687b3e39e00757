// Loops whose steps pick rows, columns or elements by their number.
#include <cmath>

#include "npbench/linear_algebra.hpp"

namespace bench::npbench {
namespace {

constexpr auto floyd_warshall = [](auto& run, const sizes& size) {
  const std::int64_t n = size[0];
  auto d = run.template input<std::int32_t>({n, n}, 1, 1000);
  run.start();
  run.loop(n,
           [&](const auto& k) { d = nd::minimum(d, view(d, all(), k, newaxis()) + view(d, k)); });
  return run.finish(d);
};

/// Implicit vertical advection: a tridiagonal system in each column of air.
constexpr auto vadv = [](auto& run, const sizes& size) {
  const auto [rows, columns, levels] = std::tie(size[0], size[1], size[2]);
  const std::int64_t top = levels - 1;
  const double rate = 1;
  auto out = run.input({rows, columns, levels});
  const auto stage = run.input({rows, columns, levels});
  const auto wind = run.input({rows + 1, columns, levels});
  const auto u = run.input({rows, columns, levels});
  const auto forcing = run.input({rows, columns, levels});

  const auto level = [](auto& a, const auto& k) { return view(a, all(), all(), k); };
  const auto speed = [&](const auto& k) {
    return 0.125 * (view(wind, range(1, none), all(), k) + view(wind, range(none, -1), all(), k));
  };
  const auto known = [&](const auto& k) {
    return rate * level(u, k) + level(forcing, k) + level(out, k);
  };
  const auto rise = [&](const auto& k, const auto& to) {
    return level(stage, to) - level(stage, k);
  };

  run.start();
  auto c = decltype(out)::from_shape(out.shape());
  auto d = decltype(out)::from_shape(out.shape());
  const auto first_scale = 1 / (rate - speed(1));
  level(c, 0) = speed(1) * first_scale;
  level(d, 0) = (known(0) - speed(1) * rise(0, 1)) * first_scale;
  run.loop(top - 1, [&](const auto& step) {
    const auto k = step + 1;
    const auto below = -speed(k);
    const auto above = speed(k + 1);
    const auto right = known(k) - below * rise(k, k - 1) - above * rise(k, k + 1);
    const auto scale = 1 / (rate - below - above - level(c, k - 1) * below);
    level(c, k) = above * scale;
    level(d, k) = (right - level(d, k - 1) * below) * scale;
  });

  const auto below = -speed(top);
  const auto right = known(top) - below * rise(top, top - 1);
  const auto scale = 1 / (rate - below - level(c, top - 1) * below);
  auto x = nd::eval((right - level(d, top - 1) * below) * scale);
  level(out, top) = rate * (x - level(u, top));
  run.loop(top, [&](const auto& step) {
    const auto k = top - 1 - step;
    x = level(d, k) - level(c, k) * x;
    level(out, k) = rate * (x - level(u, k));
  });
  return run.finish(out);
};

constexpr auto trisolv = [](auto& run, const sizes& size) {
  const std::int64_t n = size[0];
  const auto lower = run.input({n, n}, 1, 1.001);
  const auto b = run.input({n});
  run.start();
  auto x = run.zeros({n});
  // The unknowns from k on are still zero.
  run.loop(n, [&](const auto& k) {
    view(x, k) = (view(b, k) - matmul(view(lower, k), x)) / view(lower, k, k);
  });
  return run.finish(x);
};

/// Solves the Yule-Walker equations, given the autocorrelations from lag 1.
constexpr auto durbin = [](auto& run, const sizes& size) {
  const std::int64_t n = size[0];
  const double most = 0.1 / std::sqrt(n);
  const auto r = run.input({n}, -most, most);
  run.start();
  auto y = run.zeros({n});
  auto alpha = run.scalar(0.0);
  auto beta = run.scalar(1.0);
  run.loop(n, [&](const auto& k) {
    // Negative positions come round to elements of y that are still zero.
    const auto back = k - 1 - nd::arange<std::int64_t>(n);
    beta *= 1 - alpha * alpha;
    alpha = -(view(r, k) + matmul(nd::take(r, back), y)) / beta;
    y += alpha * nd::take(y, back);
    view(y, k) = alpha;
  });
  return run.finish(y);
};

}  // namespace

std::vector<program> recurrence_programs() {
  return {entry<floyd_warshall>("floyd_warshall", {2800}, {23}),
          entry<vadv>("vadv", {256, 256, 160}, {5, 7, 19}),
          entry<trisolv>("trisolv", {16'000}, {23}), entry<durbin>("durbin", {20'000}, {23})};
}

}  // namespace bench::npbench
