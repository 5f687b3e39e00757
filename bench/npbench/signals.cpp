// Filters and transforms.
#include <cmath>
#include <numbers>

#include "npbench/linear_algebra.hpp"

namespace bench::npbench {
namespace {

/// Smooths each axis with a causal and an anticausal filter of the second order.
constexpr auto deriche = [](auto& run, const sizes& size) {
  const double alpha = 0.25;
  const double decay = std::exp(-alpha);
  const double gain = (1 - decay) * (1 - decay) / (1 + 2 * alpha * decay - decay * decay);
  const double a1 = gain;
  const double a2 = gain * decay * (alpha - 1);
  const double a3 = gain * decay * (alpha + 1);
  const double a4 = -gain * decay * decay;
  const double b1 = 2 * decay;
  const double b2 = -decay * decay;
  using image = decltype(run.input({size[0], size[1]}));
  const image input = run.input({size[0], size[1]});

  const auto smoothed = [&](const image& x, int axis) {
    const auto at = [axis](auto& a, const auto& k) { return view(nd::swapaxes(a, 0, axis), k); };
    const std::int64_t n = x.shape(axis);
    auto causal = image::from_shape(x.shape());
    at(causal, 0) = a1 * at(x, 0);
    at(causal, 1) = a1 * at(x, 1) + a2 * at(x, 0) + b1 * at(causal, 0);
    run.loop(n - 2, [&](const auto& step) {
      const auto k = step + 2;
      at(causal, k) =
          a1 * at(x, k) + a2 * at(x, k - 1) + b1 * at(causal, k - 1) + b2 * at(causal, k - 2);
    });
    auto anti = image::from_shape(x.shape());
    at(anti, n - 1) = 0;
    at(anti, n - 2) = a3 * at(x, n - 1);
    run.loop(n - 2, [&](const auto& step) {
      const auto k = n - 3 - step;
      at(anti, k) =
          a3 * at(x, k + 1) + a4 * at(x, k + 2) + b1 * at(anti, k + 1) + b2 * at(anti, k + 2);
    });
    return nd::eval(causal + anti);
  };
  run.start();
  return run.finish(smoothed(smoothed(input, 1), 0));
};

constexpr auto stockham_fft = [](auto& run, const sizes& size) {
  const std::int64_t radix = size[0];
  const auto n = static_cast<std::int64_t>(std::pow(radix, size[1]));
  auto y = run.template input<complex>({radix, n / radix}, -1, 1);
  const auto roots = [&](std::int64_t columns, std::int64_t order) {
    const auto powers =
        view(nd::arange<double>(radix), all(), newaxis()) * nd::arange<double>(columns);
    return nd::exp(complex(0, -2 * std::numbers::pi / order) * powers);
  };
  run.start();
  const decltype(y) dft = roots(radix, radix);
  // Each stage has other shapes, so this loop is always a plain one.
  for (std::int64_t done = 1; done < n; done *= radix) {
    const auto parts = nd::swapaxes(nd::reshape_view(y, {done, radix, -1}), 0, 1);
    const auto turned = parts * nd::expand_dims(roots(done, done * radix), 2);
    y = matmul(dft, nd::reshape_view(turned, {radix, -1}));
  }
  return run.finish(y);
};

}  // namespace

std::vector<program> signal_programs() {
  return {entry<deriche>("deriche", {7680, 4320}, {17, 21}),
          entry<stockham_fft>("stockham_fft", {2, 21}, {3, 5})};
}

}  // namespace bench::npbench
