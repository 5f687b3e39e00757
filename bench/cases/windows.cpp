// Convolutions, and stencils written as shifted views.
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "cases/catalogue.hpp"
#include "cases/sums.hpp"

namespace bench {
namespace {

/// The part of an axis that tap number `tap` of `taps` reads.
auto under_tap(index tap, index taps, index extent) {
  return nd::range(tap, extent - taps + 1 + tap);
}

/// `term(0) + term(1) + ...`, as one expression.
template <class Term>
auto added(index terms, const Term& term) {
  auto total = term(0) + term(1);
  for (index k = 2; k < terms; ++k) total = total + term(k);
  return total;
}

template <index Taps>
auto convolve_matrix(index rows, index columns) {
  return problem(
      result<float>(rows - Taps + 1, columns - Taps + 1),
      inputs(input<float>(rows, columns), input<float>(Taps, Taps)),
      [](auto& m, auto& w) { return nd::convolve(m, w, nd::convolve_mode::valid()); },
      [](auto& m, auto& w, index i, index j) {
        return sum_of(Taps, [&](index y) {
          return sum_of(Taps,
                        [&](index x) { return m(i + y, j + x) * w(Taps - 1 - y, Taps - 1 - x); });
        });
      });
}

/// The mean of a box of shifted views.
template <index Height, index Width>
auto box_blur(index rows, index columns) {
  constexpr index taps = Height * Width;
  return problem(
      result<float>(rows - Height + 1, columns - Width + 1), inputs(input<float>(rows, columns)),
      [=](auto& m) {
        return (1.0 / taps) * added(taps, [&](index k) {
                 return nd::view(m, under_tap(k / Width, Height, rows),
                                 under_tap(k % Width, Width, columns));
               });
      },
      [](auto& m, index i, index j) {
        return sum_of(taps, [&](index k) { return m(i + k / Width, j + k % Width); }) / taps;
      });
}

auto fir31(index n) {
  constexpr index taps = 31;
  return problem(
      result<float>(n - taps + 1), inputs(input<float>(n), input<float>(taps)),
      [](auto& a, auto& w) { return nd::convolve(a, w, nd::convolve_mode::valid()); },
      [](auto& a, auto& w, index i) {
        return sum_of(taps, [&](index k) { return a(i + k) * w(taps - 1 - k); });
      });
}

auto stencil27(index x, index y, index z) {
  return problem(
      result<float>(x - 2, y - 2, z - 2), inputs(input<float>(x, y, z)),
      [=](auto& u) {
        return added(27, [&](index k) {
          return nd::view(u, under_tap(k / 9, 3, x), under_tap(k / 3 % 3, 3, y),
                          under_tap(k % 3, 3, z));
        });
      },
      [](auto& u, index i, index j, index k) {
        return sum_of(27, [&](index n) { return u(i + n / 9, j + n / 3 % 3, k + n % 3); });
      });
}

/// The eighth-order Laplacian of seismic codes.
auto star25(index x, index y, index z) {
  constexpr index radius = 4;
  constexpr std::array<float, radius + 1> weights = {-205.0F / 24, 8.0F / 5, -1.0F / 5, 8.0F / 315,
                                                     -1.0F / 560};
  const auto laplacian = [weights](const auto& at) {
    return weights[0] * at(0, 0, 0) + added(radius, [&](index ring) {
             const index d = ring + 1;
             return weights[d] * (at(-d, 0, 0) + at(d, 0, 0) + at(0, -d, 0) + at(0, d, 0) +
                                  at(0, 0, -d) + at(0, 0, d));
           });
  };
  const index a = x - 2 * radius;
  const index b = y - 2 * radius;
  const index c = z - 2 * radius;
  return problem(
      result<float>(a, b, c),
      inputs(input<float>(x, y, z).needing(a * b * c + 2 * radius * (a * b + b * c + a * c))),
      [=](auto& u) {
        const auto part = [](index shift, index extent) {
          return under_tap(radius + shift, 2 * radius + 1, extent);
        };
        return laplacian([&](index i, index j, index k) {
          return nd::view(u, part(i, x), part(j, y), part(k, z));
        });
      },
      [=](auto& u, index i, index j, index k) {
        return laplacian([&](index di, index dj, index dk) {
          return double{u(i + radius + di, j + radius + dj, k + radius + dk)};
        });
      });
}

/// A step of the Gray-Scott model. `u(i, j)` and `v(i, j)` give the fields under a 3 x 3 window.
template <class U, class V>
auto gray_scott(const U& u, const V& v) {
  const auto laplacian = [](const auto& f) {
    return f(0, 1) + f(2, 1) + f(1, 0) + f(1, 2) - 4.0F * f(1, 1);
  };
  const auto reaction = u(1, 1) * v(1, 1) * v(1, 1);
  return std::pair(u(1, 1) + 0.16F * laplacian(u) - reaction + 0.035F * (1.0F - u(1, 1)),
                   v(1, 1) + 0.08F * laplacian(v) + reaction - 0.1F * v(1, 1));
}

auto reaction_diffusion(index rows, index columns) {
  return problem(
      result<float>(index{2}, rows - 2, columns - 2),
      inputs(input<float>(rows, columns), input<float>(rows, columns)),
      [=](auto& u, auto& v) {
        const auto shifts_of = [&](auto& field) {
          return [&](index i, index j) {
            return nd::view(field, under_tap(i, 3, rows), under_tap(j, 3, columns));
          };
        };
        return gray_scott(shifts_of(u), shifts_of(v));
      },
      [](auto& u, auto& v, index which, index i, index j) {
        const auto around = [&](auto& field) {
          return [&](index y, index x) { return double{field(i + y, j + x)}; };
        };
        const auto [next_u, next_v] = gray_scott(around(u), around(v));
        return which == 0 ? next_u : next_v;
      });
}

/// `at(i, j)` gives the image under a 3 x 3 window.
template <class At>
auto squared_sobel_gradient(const At& at) {
  const auto across = at(0, 2) - at(0, 0) + 2.0F * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0);
  const auto down = at(2, 0) - at(0, 0) + 2.0F * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2);
  return across * across + down * down;
}

auto sobel(index rows, index columns) {
  return problem(
      result<float>(rows - 2, columns - 2), inputs(input<float>(rows, columns)),
      [=](auto& image) {
        return nd::sqrt(squared_sobel_gradient([&](index i, index j) {
          return nd::view(image, under_tap(i, 3, rows), under_tap(j, 3, columns));
        }));
      },
      [](auto& image, index i, index j) {
        return std::sqrt(
            squared_sobel_gradient([&](index y, index x) { return double{image(i + y, j + x)}; }));
      });
}

auto blur_pixels(index rows, index columns) {
  constexpr index channels = 3;
  return problem(
      result<std::uint8_t>(rows - 2, columns - 2, channels),
      inputs(input<std::uint8_t>(rows, columns, channels)),
      [=](auto& image) {
        const auto tap = [&](index k) {
          return nd::cast<int>(
              nd::view(image, under_tap(k / 3, 3, rows), under_tap(k % 3, 3, columns), nd::all()));
        };
        return nd::cast<std::uint8_t>(added(9, tap) / 9);
      },
      [](auto& image, index i, index j, index c) {
        return added(9, [&](index k) { return int{image(i + k / 3, j + k % 3, c)}; }) / 9;
      });
}

}  // namespace

void add_window_cases(catalogue& cases) {
  cases.add("conv3x3", 0.85, {side, side}, convolve_matrix<3>);
  cases.add("conv7x7", 0.55, {side, side}, convolve_matrix<7>);
  cases.add("fir31", 0.50, {length}, fir31);
  cases.add("stencil27", 0.65, {400, 400, 400}, stencil27);
  cases.add("star25", untargeted, {400, 400, 400}, star25);
  cases.add("blur7_vertical", untargeted, {side, side}, box_blur<7, 1>);
  cases.add("box5x5", untargeted, {side, side}, box_blur<5, 5>);
  cases.add("reaction_diffusion", untargeted, {side / 2, side}, reaction_diffusion);
  cases.add("blur_u8_pixels", untargeted, {side, side}, blur_pixels);
  cases.add("sobel", untargeted, {side, side}, sobel);
}

}  // namespace bench
