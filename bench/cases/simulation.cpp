// Random numbers, and the arithmetic of particles and polynomials.
#include <array>
#include <cmath>
#include <memory>

#include "cases/catalogue.hpp"
#include "cases/sums.hpp"

#ifdef NDCUDA_BENCH_LINALG
#include "ndcuda/linalg.hpp"
#endif

namespace bench {
namespace {

/// The CPU's numbers are the reference, and the tests check how they are distributed. The input
/// gives the other libraries a shape, and is not read.
template <class Draw>
auto random_numbers(index n, Draw draw) {
  const auto numbers = [=] {
    nd::random::engine source(1);
    return draw(source);
  };
  const auto expected = std::make_shared<nd::host_ndarray<float, 1>>(numbers());
  return problem(
      result<float>(n), inputs(input<float>(n).needing(0)), [=](auto&) { return numbers(); },
      [expected](auto&, index i) { return expected->data()[i]; });
}

auto uniform(index n) {
  return random_numbers(n,
                        [=](auto& source) { return nd::random::rand<float>({n}, 0, 1, source); });
}

template <nd::math_mode Mode>
auto normal(index n) {
  return random_numbers(n, [=](auto& source) {
    const nd::math_scope scope(Mode);
    return nd::random::randn<float>({n}, 0, 1, source);
  });
}

auto horner_f64(index n) {
  constexpr int degree = 40;
  const auto coefficient = [](int power) { return 1.0 / (power + 1); };
  return problem(
      result<double>(n).within(1e-13), inputs(input<double>(n)),
      [=](auto& x) {
        const nd::math_scope fast(nd::math_mode::fast);
        auto total = coefficient(degree) * x + coefficient(degree - 1);
        for (int power = degree - 2; power >= 0; --power) total = total * x + coefficient(power);
        return total;
      },
      [=](auto& x, index i) {
        double total = 0;
        double term = 1;
        for (int power = 0; power <= degree; ++power, term *= x(i))
          total += coefficient(power) * term;
        return total;
      });
}

/// The softened pull of all the points on each. Arithmetic sets its pace.
auto nbody(index n) {
  constexpr index axes = 3;
  constexpr float softening = 0.01F;
  const auto points = input<float>(n, axes);
  const auto pulls = tabulated(n, [&](index i) {
    std::array<double, axes> total{};
    for (index j = 0; j < n; ++j) {
      std::array<double, axes> gap{};
      for (index k = 0; k < axes; ++k) gap[k] = double{points(j, k)} - points(i, k);
      const double square = softening + sum_of(axes, [&](index k) { return gap[k] * gap[k]; });
      for (index k = 0; k < axes; ++k) total[k] += gap[k] / (square * std::sqrt(square));
    }
    return total;
  });
  return problem(
      result<float>(n, axes).within(30 * sum_tolerance(n)), inputs(points),
      [=](auto& p) {
        const nd::math_scope fast(nd::math_mode::fast);
        const auto gap = p - nd::view(p, nd::all(), nd::newaxis());
        const auto square = nd::sum(gap * gap, 2, nd::keep_dims) + softening;
        return nd::sum(gap / (square * nd::sqrt(square)), 1);
      },
      [=](auto&, index i, index k) { return pulls(i)[k]; });
}

#ifdef NDCUDA_BENCH_LINALG
auto matmul_3x3(index n) {
  constexpr index order = 3;
  const auto matrices = input<float>(n, order, order);
  return problem(
      result<float>(n, order, order), inputs(matrices, matrices),
      [](auto& a, auto& b) { return nd::linalg::matmul(a, b); },
      [=](auto& a, auto& b, index m, index i, index j) {
        return sum_of(order, [&](index k) { return double{a(m, i, k)} * b(m, k, j); });
      });
}
#endif

}  // namespace

void add_simulation_cases(catalogue& cases) {
  cases.add("rand", 0.90, {length}, uniform);
  cases.add("randn", 0.42, {length}, normal<nd::math_mode::exact>);
  cases.add("randn_fast", 0.65, {length}, normal<nd::math_mode::fast>);
  cases.add("horner_f64", 0.95, {length / 2}, horner_f64);
  cases.add("nbody", untargeted, {12000}, nbody);
#ifdef NDCUDA_BENCH_LINALG
  cases.add<false>("matmul_3x3", 0.85, {length / 18}, matmul_3x3);
#endif
}

}  // namespace bench
