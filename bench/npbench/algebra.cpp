// Programs built on matrix products and solvers.
#include <cmath>

#include "npbench/linear_algebra.hpp"

namespace bench::npbench {
namespace {

constexpr auto gemver = [](auto& run, const sizes& size) {
  const std::int64_t n = size[0];
  const double alpha = 1.5;
  const double beta = 1.2;
  auto a = run.input({n, n});
  const auto u1 = run.input({n});
  const auto v1 = run.input({n});
  const auto u2 = run.input({n});
  const auto v2 = run.input({n});
  auto w = run.input({n});
  auto x = run.input({n});
  const auto y = run.input({n});
  const auto z = run.input({n});
  run.start();
  a += view(u1, all(), newaxis()) * v1 + view(u2, all(), newaxis()) * v2;
  x += matmul(beta * y, a) + z;
  w += matmul(alpha * a, x);
  return run.finish(a, x, w);
};

constexpr auto covariance2 = [](auto& run, const sizes& size) {
  const auto [samples, variables] = std::tie(size[0], size[1]);
  const auto data = run.input({samples, variables});
  run.start();
  const auto centred = data - nd::mean(data, 0);
  return run.finish(nd::eval(matmul(nd::transpose(centred), centred) / (samples - 1)));
};

constexpr auto doitgen = [](auto& run, const sizes& size) {
  const auto [rows, columns, n] = std::tie(size[0], size[1], size[2]);
  const auto a = run.input({rows, columns, n});
  const auto basis = run.input({n, n});
  run.start();
  const auto product = matmul(nd::reshape_view(a, {rows, columns, 1, n}), basis);
  return run.finish(nd::reshape_view(product, {rows, columns, n}));
};

constexpr auto mlp = [](auto& run, const sizes& size) {
  const std::int64_t width = size[2];
  const auto x = run.template input<float>({size[0], size[1]});
  const auto layer = [&](std::int64_t fan_in) {
    const double most = 2 / std::sqrt(fan_in);
    return std::pair{run.template input<float>({fan_in, width}, -most, most),
                     run.template input<float>({width})};
  };
  const auto [w1, b1] = layer(x.shape(1));
  const auto [w2, b2] = layer(width);
  const auto [w3, b3] = layer(width);
  run.start();
  const auto first = nd::maximum(matmul(x, w1) + b1, 0);
  const auto second = nd::maximum(matmul(first, w2) + b2, 0);
  const auto logits = matmul(second, w3) + b3;
  const auto e = nd::exp(logits - nd::amax(logits, 1, nd::keep_dims));
  return run.finish(nd::eval(e / nd::sum(e, 1, nd::keep_dims)));
};

constexpr auto contour_integral = [](auto& run, const sizes& size) {
  const auto [n, columns, points] = std::tie(size[0], size[1], size[2]);
  const auto blocks = run.template input<complex>({3, n, n}, -1, 1);
  const auto y = run.template input<complex>({n, columns}, -1, 1);
  const auto contour = run.template input<complex>({points}, 0.3, 1);
  run.start();
  auto zeroth = run.template zeros<complex>({n, columns});
  auto first = run.template zeros<complex>({n, columns});
  run.loop(points, [&](const auto& k) {
    const auto z = view(contour, k);
    const auto solution = solve(z * view(blocks, 0) + view(blocks, 1) + view(blocks, 2) / z, y);
    const auto x = nd::where(nd::abs(z) < 1, -solution, solution);
    zeroth += x;
    first += z * x;
  });
  return run.finish(zeroth, first);
};

}  // namespace

std::vector<program> algebra_programs() {
  return {entry<gemver>("gemver", {8000}, {37}),
          entry<covariance2>("covariance2", {4000, 3200}, {31, 19}),
          entry<doitgen>("doitgen", {220, 250, 512}, {3, 5, 19}),
          entry<mlp>("mlp", {8, 3, 30'000}, {8, 3, 41}, 1e-4),
          entry<contour_integral>("contour_integral", {600, 1000, 32}, {6, 9, 7}, 1e-8)};
}

}  // namespace bench::npbench
