// A user's file that is compiled with flags that change arithmetic. It prints each result that is
// not the documented one. ndcuda does the comparing, which the flags must not change either.
#include <bit>
#include <complex>
#include <cstdint>
#include <cstdio>

#include "ndcuda/function.hpp"
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

NDCUDA_FUNCTION(float, product_less, (float a, float b, float c), { return a * b - c; });

namespace {

int failures = 0;

template <nd::operand E>
void expect_all(const char* what, const E& holds) {
  if (nd::all(nd::eval<nd::space::host>(holds)).item()) return;
  std::printf("not so: %s\n", what);
  ++failures;
}

template <class T>
void check_complex_products() {
  const auto steps = nd::arange<T>(1, 1001);
  const nd::host_ndarray<std::complex<T>, 1> z = steps / 7 + std::complex<T>(0, 1) * (steps / 3);
  const nd::host_ndarray<std::complex<T>, 1> w = nd::flip(z);
  const auto a = nd::real(z);
  const auto b = nd::imag(z);
  const auto c = nd::real(w);
  const auto d = nd::imag(w);
  expect_all("z * conj(z) is real", nd::imag(z * nd::conj(z)) == 0);
  expect_all("a complex product rounds each term",
             nd::real(z * w) == a * c - b * d && nd::imag(z * w) == a * d + b * c);
  expect_all("a norm rounds each square", nd::norm(z) == a * a + b * b);
  expect_all("a quotient rounds each term",
             nd::real(z / w) == (a * (c / d) + b) / (c * (c / d) + d));
}

}  // namespace

int main() {
  check_complex_products<float>();
  check_complex_products<double>();

  const nd::host_ndarray<double, 1> edges = nd::linspace(-1, 1, 21);
  expect_all("each edge starts a bin",
             nd::histogram(edges, 20, -1, 1) == 1 + (nd::arange(20) == 19));

  const nd::host_ndarray<float, 1> x = nd::arange<float>(1, 1001) / 7;
  expect_all("a function rounds each operation", product_less(x, x, x * x) == 0);
  expect_all("a division is exact", x / 3 == nd::cast<float>(nd::cast<double>(x) / 3));

  const nd::host_ndarray<float, 1> nan = nd::full({100}, std::bit_cast<float>(0x7fc00000U));
  expect_all("NaN is seen",
             nd::isnan(nan) && nd::isnan(nd::maximum(nan, 1)) && nd::isnan(nd::amax(nan)));
  expect_all("NaN is skipped",
             nd::fmax(nan, 1) == 1 && nd::fmin(1, nan) == 1 && nd::cast<int>(nan) == 0);
  const nd::host_ndarray<float, 1> least = nd::full({1 << 20}, std::bit_cast<float>(1U));
  expect_all("subnormal numbers are kept", least * 0x1p100F == 0x1p-49F);
  expect_all("also in one element", nd::full({1}, (least * 0x1p100F)(0)) == 0x1p-49F);
  const nd::host_ndarray<float, 1> large = nd::full({100}, 0x1p127F);
  expect_all("nothing overflows on the way", nd::mean(large) == 0x1p127F && nd::stddev(large) == 0);
  return failures == 0 ? 0 : 1;
}
