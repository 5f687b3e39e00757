// Sets of points.
#include "npbench/linear_algebra.hpp"

namespace bench::npbench {
namespace {

constexpr auto nbody = [](auto& run, const sizes& size) {
  const auto [n, steps] = std::tie(size[0], size[1]);
  const double dt = 0.005;
  const double softening = 0.1;
  const double gravity = 1;
  const auto mass = run.input({n, 1}, 0.1, 0.3);
  auto position = run.input({n, 3});
  auto velocity = run.input({n, 3});

  const auto separations = [&] {
    const auto along = [&](int axis) {
      return view(position, all(), axis) - view(position, all(), axis, newaxis());
    };
    return std::tuple(along(0), along(1), along(2));
  };
  const auto acceleration = [&] {
    const auto [dx, dy, dz] = separations();
    const auto square = dx * dx + dy * dy + dz * dz + softening * softening;
    const auto pull = nd::where(square > 0, nd::pow(square, -1.5), square);
    const auto ax = matmul(gravity * (dx * pull), mass);
    const auto ay = matmul(gravity * (dy * pull), mass);
    const auto az = matmul(gravity * (dz * pull), mass);
    return nd::eval(nd::concatenate(nd::xtuple(ax, ay, az), 1));
  };

  run.start();
  auto kinetic = run.zeros({steps + 1});
  auto potential = run.zeros({steps + 1});
  const auto note_energies = [&](const auto& k) {
    const auto [dx, dy, dz] = separations();
    const auto distance = nd::sqrt(dx * dx + dy * dy + dz * dz);
    const auto nearness = nd::where(distance > 0, 1 / distance, distance);
    view(kinetic, k) = 0.5 * nd::sum(mass * velocity * velocity);
    view(potential, k) = gravity * nd::sum(nd::triu(-(mass * nd::transpose(mass)) * nearness, 1));
  };
  velocity -= nd::mean(mass * velocity, 0) / nd::mean(mass);
  auto pull = acceleration();
  note_energies(0);
  run.loop(steps, [&](const auto& k) {
    velocity += pull * (dt / 2);
    position += velocity * dt;
    pull = acceleration();
    velocity += pull * (dt / 2);
    note_energies(k + 1);
  });
  return run.finish(kinetic, potential);
};

constexpr auto azimint_naive = [](auto& run, const sizes& size) {
  const std::int64_t rings = size[1];
  const auto data = run.input({size[0]});
  const auto radius = run.input({size[0]});
  run.start();
  const auto reach = nd::amax(radius);
  auto means = run.zeros({rings});
  run.loop(rings, [&](const auto& k) {
    const auto ring = reach * k / rings <= radius && radius < reach * (k + 1) / rings;
    view(means, k) = nd::mean(nd::masked_view(data, ring));
  });
  return run.finish(means);
};

constexpr auto arc_distance = [](auto& run, const sizes& size) {
  const auto lat1 = run.input({size[0]});
  const auto lon1 = run.input({size[0]});
  const auto lat2 = run.input({size[0]});
  const auto lon2 = run.input({size[0]});
  run.start();
  const auto across = nd::cos(lat1) * nd::cos(lat2) * nd::square(nd::sin((lon2 - lon1) / 2));
  const auto h = nd::square(nd::sin((lat2 - lat1) / 2)) + across;
  return run.finish(nd::eval(2 * nd::atan2(nd::sqrt(h), nd::sqrt(1 - h))));
};

constexpr auto mandelbrot1 = [](auto& run, const sizes& size) {
  const auto [n, steps] = std::tie(size[0], size[1]);
  const double horizon = 2;
  run.start();
  auto z = run.template zeros<complex>({n, n});
  auto counts = run.template zeros<std::int64_t>({n, n});
  const auto line = nd::arange<double>(n) / (n - 1);
  const decltype(z) c = 3 * line - 2.25 + complex(0, 1) * view(2.5 * line - 1.25, all(), newaxis());
  run.loop(steps, [&](const auto& k) {
    const auto inside = nd::abs(z) < horizon;
    nd::masked_view(counts, inside) = k;
    nd::masked_view(z, inside) = z * z + c;
  });
  nd::masked_view(counts, counts == steps - 1) = 0;
  return run.finish(counts, z);
};

}  // namespace

std::vector<program> particle_programs() {
  return {entry<nbody>("nbody", {100, 200}, {11, 19}, 1e-7),
          entry<azimint_naive>("azimint_naive", {1'000'000, 1000}, {999, 19}),
          entry<arc_distance>("arc_distance", {10'000'000}, {101}),
          entry<mandelbrot1>("mandelbrot1", {1000, 200}, {23, 15}, 1e-4)};
}

}  // namespace bench::npbench
