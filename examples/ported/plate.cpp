// An ordinary xtensor program: heat spreads through a plate. Only its first lines know of ndcuda.
#include "plate.hpp"

#include <utility>

#ifdef WITH_NDCUDA
#include <ndcuda/port.hpp>
namespace xt = ndcuda::port::managed;
#define BUILD with_ndcuda
#else
#include <xtensor.hpp>
#define BUILD with_xtensor
#endif

plate_report BUILD::cool_plate(std::size_t side, int steps) {
  using namespace xt::placeholders;

  // An element loop. It runs on the CPU with either library.
  xt::xtensor<double, 2> heat = xt::zeros<double>({side, side});
  for (std::size_t i = side / 4; i < side / 2; ++i) {
    for (std::size_t j = side / 4; j < side / 2; ++j) heat(i, j) = (i / 16 + j / 16) % 2 ? 100 : 60;
  }

  // Statements. With ndcuda, each is a kernel.
  xt::xtensor<double, 2> next = heat;
  auto inner = xt::range(1, -1);
  for (int step = 0; step < steps; ++step) {
    xt::noalias(xt::view(next, inner, inner)) =
        0.25 * (xt::view(heat, xt::range(2, _), inner) + xt::view(heat, xt::range(_, -2), inner) +
                xt::view(heat, inner, xt::range(2, _)) + xt::view(heat, inner, xt::range(_, -2)));
    std::swap(heat, next);
  }

  const xt::xarray<double> gradient = xt::abs(xt::diff(heat, 1, 0));
  return {xt::mean(heat)(), xt::amax(gradient)(), xt::mean(xt::cast<double>(heat > 75.5))()};
}
