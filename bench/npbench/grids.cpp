// Stencils on regular grids.
#include "npbench/session.hpp"

namespace bench::npbench {
namespace {

/// All but the border of the leading axes, moved by -1, 0 or 1 along each.
template <class A, class... Shifts>
auto inner(A&& a, Shifts... shifts) {
  return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
    return view(a, range(1 + shifts, a.shape(Axes) - 1 + shifts)...);
  }(std::index_sequence_for<Shifts...>());
}

constexpr auto jacobi_2d = [](auto& run, const sizes& size) {
  const auto [n, steps] = std::tie(size[0], size[1]);
  auto a = run.input({n, n});
  auto b = run.input({n, n});
  const auto relaxed = [](const auto& g) {
    return 0.2 *
           (inner(g, 0, 0) + inner(g, 0, -1) + inner(g, 0, 1) + inner(g, 1, 0) + inner(g, -1, 0));
  };
  run.start();
  run.loop(steps, [&] {
    inner(b, 0, 0) = relaxed(a);
    inner(a, 0, 0) = relaxed(b);
  });
  return run.finish(a, b);
};

constexpr auto heat_3d = [](auto& run, const sizes& size) {
  const auto [n, steps] = std::tie(size[0], size[1]);
  auto a = run.input({n, n, n});
  auto b = run.input({n, n, n});
  const auto relaxed = [](const auto& g) {
    const auto centre = inner(g, 0, 0, 0);
    const auto flow = [&](int i, int j, int k) {
      return 0.125 * (inner(g, i, j, k) - 2.0 * centre + inner(g, -i, -j, -k));
    };
    return flow(1, 0, 0) + flow(0, 1, 0) + flow(0, 0, 1) + centre;
  };
  run.start();
  run.loop(steps, [&] {
    inner(b, 0, 0, 0) = relaxed(a);
    inner(a, 0, 0, 0) = relaxed(b);
  });
  return run.finish(a, b);
};

constexpr auto fdtd_2d = [](auto& run, const sizes& size) {
  const auto [rows, columns, steps] = std::tie(size[0], size[1], size[2]);
  auto ex = run.input({rows, columns});
  auto ey = run.input({rows, columns});
  auto hz = run.input({rows, columns});
  const auto source = run.input({steps});
  const auto but_first = range(1, none);
  const auto but_last = range(none, -1);
  run.start();
  run.loop(steps, [&](const auto& k) {
    view(ey, 0) = view(source, k);
    view(ey, but_first) -= 0.5 * (view(hz, but_first) - view(hz, but_last));
    view(ex, all(), but_first) -= 0.5 * (view(hz, all(), but_first) - view(hz, all(), but_last));
    const auto curl = view(ex, but_last, but_first) - view(ex, but_last, but_last) +
                      view(ey, but_first, but_last) - view(ey, but_last, but_last);
    view(hz, but_last, but_last) -= 0.7 * curl;
  });
  return run.finish(ex, ey, hz);
};

constexpr auto cavity_flow = [](auto& run, const sizes& size) {
  const std::int64_t n = size[0];
  const std::int64_t steps = size[1];
  const std::int64_t sweeps = size[2];
  const double h = 2.0 / (n - 1);
  const double dt = 0.1 / ((n - 1) * (n - 1));
  const double density = 1;
  const double viscosity = 0.1;
  auto u = run.input({n, n}, 0, 0.01);
  auto v = run.input({n, n}, 0, 0.01);
  auto p = run.input({n, n}, 0, 0.01);

  const auto slope = [&](const auto& a, int i, int j) {
    return (inner(a, i, j) - inner(a, -i, -j)) / (2 * h);
  };
  const auto neighbours = [](const auto& a) {
    return inner(a, 0, 1) + inner(a, 0, -1) + inner(a, 1, 0) + inner(a, -1, 0);
  };
  const auto set_walls = [](auto& a, double lid) {
    view(a, 0) = 0;
    view(a, all(), 0) = 0;
    view(a, all(), -1) = 0;
    view(a, -1) = lid;
  };

  run.start();
  auto source = run.zeros({n - 2, n - 2});
  run.loop(steps, [&] {
    const auto old_u = u;
    const auto old_v = v;
    const auto ux = slope(u, 0, 1);
    const auto uy = slope(u, 1, 0);
    const auto vx = slope(v, 0, 1);
    const auto vy = slope(v, 1, 0);
    source = density * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy);

    run.loop(sweeps, [&] {
      const auto old_p = p;
      inner(p, 0, 0) = neighbours(old_p) / 4 - h * h / 4 * source;
      view(p, all(), -1) = view(p, all(), -2);
      view(p, 0) = view(p, 1);
      view(p, all(), 0) = view(p, all(), 1);
      view(p, -1) = 0;
    });

    const auto advanced = [&](const auto& a, const auto& push) {
      const auto centre = inner(a, 0, 0);
      const auto along = inner(old_u, 0, 0) * (centre - inner(a, 0, -1));
      const auto across = inner(old_v, 0, 0) * (centre - inner(a, -1, 0));
      const auto friction = viscosity * dt / (h * h) * (neighbours(a) - 4 * centre);
      return centre - dt / h * (along + across) - dt / density * push + friction;
    };
    inner(u, 0, 0) = advanced(old_u, slope(p, 0, 1));
    inner(v, 0, 0) = advanced(old_v, slope(p, 1, 0));
    set_walls(u, 1);
    set_walls(v, 0);
  });
  return run.finish(u, v, p);
};

constexpr auto hdiff = [](auto& run, const sizes& size) {
  const auto [rows, columns, levels] = std::tie(size[0], size[1], size[2]);
  const auto field = run.input({rows + 4, columns + 4, levels});
  const auto weight = run.input({rows, columns, levels});
  const auto rise_down = [](const auto& a) {
    return view(a, range(1, none)) - view(a, range(none, -1));
  };
  const auto rise_right = [](const auto& a) {
    return view(a, all(), range(1, none)) - view(a, all(), range(none, -1));
  };
  const auto flux = [](const auto& laplacian_rise, const auto& rise) {
    return nd::where(laplacian_rise * rise > 0, 0, laplacian_rise);
  };
  const auto inside = range(1, -1);
  run.start();
  const auto f = inner(field, 0, 0);
  const auto laplacian =
      4 * f - (inner(field, 1, 0) + inner(field, -1, 0) + inner(field, 0, 1) + inner(field, 0, -1));
  const auto down =
      flux(rise_down(view(laplacian, all(), inside)), rise_down(view(f, all(), inside)));
  const auto right = flux(rise_right(view(laplacian, inside)), rise_right(view(f, inside)));
  return run.finish(nd::eval(inner(f, 0, 0) - weight * (rise_down(down) + rise_right(right))));
};

}  // namespace

std::vector<program> grid_programs() {
  return {entry<jacobi_2d>("jacobi_2d", {2800, 1000}, {19, 11}),
          entry<heat_3d>("heat_3d", {120, 500}, {9, 11}),
          entry<fdtd_2d>("fdtd_2d", {1000, 1200, 500}, {13, 17, 21}),
          entry<cavity_flow>("cavity_flow", {101, 50, 50}, {13, 11, 12}),
          entry<hdiff>("hdiff", {256, 256, 160}, {9, 11, 5})};
}

}  // namespace bench::npbench
