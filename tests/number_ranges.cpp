// A result that its type can hold is right, however large, small or far from zero the operands are.
#include <complex>
#include <limits>
#include <random>

#include "support/values.hpp"

namespace {

template <class Space>
class NumberRanges : public InSpace<Space> {};
TYPED_TEST_SUITE(NumberRanges, BothProcessors);

using exact_complex = std::complex<long double>;

/// The error is measured against the magnitude, with a little room for subnormal results.
template <class T>
testing::AssertionResult is_near_exact(const number& actual, exact_complex wanted,
                                       double ulps = 8) {
  using limits = std::numeric_limits<T>;
  const long double error = std::abs(exact_complex(actual.re, actual.im) - wanted);
  if (error <= ulps * limits::epsilon() * std::abs(wanted) + 2.0L * limits::denorm_min()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << actual << ", not " << number(wanted);
}

template <class Space, class T>
void expect_right_moments(const std::vector<T>& values) {
  long double total = 0;
  long double squares = 0;
  for (const long double each : values) {
    total += each;
    squares += each * each;
  }
  const long double mean = total / values.size();
  long double spread = 0;
  for (const long double each : values) spread += (each - mean) * (each - mean) / values.size();
  SCOPED_TRACE(testing::Message() << values.size() << " values from " << values[0]);
  const auto x = array_of<Space, T>(values);
  const auto fits = [](long double value) { return value <= std::numeric_limits<T>::max(); };
  EXPECT_TRUE(is_near_exact<T>(nd::mean(x).item(), mean));
  EXPECT_TRUE(is_near_exact<T>(nd::nanmean(x).item(), mean));
  EXPECT_TRUE(is_near_exact<T>(nd::stddev(x).item(), std::sqrt(spread)));
  if (fits(spread)) {
    EXPECT_TRUE(is_near_exact<T>(nd::variance(x).item(), spread, 16));
  }
  if (fits(std::sqrt(squares))) {
    EXPECT_TRUE(is_near_exact<T>(nd::norm_l2(x).item(), std::sqrt(squares)));
  }
}

template <class Space, class T>
void expect_right_moments_at_every_size() {
  using limits = std::numeric_limits<T>;
  std::mt19937 random(1);
  const int step = limits::max_exponent / 16;
  for (int exponent = limits::max_exponent - 1; exponent > limits::min_exponent - 16;
       exponent -= step) {
    for (const std::size_t count : {2, 1000}) {
      std::vector<T> values(count);
      for (T& each : values) each = std::ldexp(T(random() % 2000) / 1000, exponent);
      expect_right_moments<Space>(values);
      // A few units in the last place apart.
      for (T& each : values) each = std::ldexp(-1 - T(random() % 5) * limits::epsilon(), exponent);
      if (exponent > limits::min_exponent && sizeof(T) == 4) expect_right_moments<Space>(values);
    }
  }
  expect_right_moments<Space, T>({limits::max(), limits::max(), -limits::max()});
  expect_right_moments<Space, T>({limits::min(), 1, limits::max() / 4});
}

TYPED_TEST(NumberRanges, MeansNormsAndDeviations) {
  expect_right_moments_at_every_size<TypeParam, float>();
  expect_right_moments_at_every_size<TypeParam, double>();
  const auto large = array_of<TypeParam, nd::bfloat16>({0x3p100F, 0x4p100F});
  EXPECT_TRUE(holds(nd::norm_l2(large), {0x5p100}));
  EXPECT_TRUE(holds(nd::stddev(large), {0x1p99}));
}

TYPED_TEST(NumberRanges, DeviationsFarFromZero) {
  const auto steps = nd::eval<TypeParam>(nd::arange(1000) % 4);
  EXPECT_TRUE(is_near_exact<float>(nd::variance(nd::cast<float>(steps) + 1e7).item(), 1.25L));
  EXPECT_TRUE(is_near_exact<double>(nd::variance(steps + 4e15).item(), 1.25L));
  for (const std::int64_t time : {1700000000000002046, -1700000000000002049}) {
    EXPECT_TRUE(is_near_exact<double>(nd::variance(steps + time).item(), 1.25L, 1e3));
  }
  for (const std::int64_t count : {1, 3, 130, 100003}) {
    const auto same = nd::eval<TypeParam>(nd::full<float>({count, 3}, 1.7e9F));
    EXPECT_TRUE(holds(nd::stddev(same), {0}));
    EXPECT_TRUE(holds(nd::stddev(same, {0}), {0, 0, 0}));
    EXPECT_TRUE(holds(nd::amax(same * 0 + nd::stddev(same, {1}, nd::keep_dims)), {0}));
  }
}

TYPED_TEST(NumberRanges, ComplexMoments) {
  using complex = std::complex<float>;
  const auto z = array_of<TypeParam, complex>({{3e38F, 1e-3F}, {3e38F, 3e-3F}});
  EXPECT_TRUE(is_near_exact<float>(nd::stddev(z).item(), 1e-3L));
  EXPECT_TRUE(is_near_exact<float>(nd::real(nd::mean(z)).item(), 3e38L));
  EXPECT_TRUE(is_near_exact<float>(nd::imag(nd::mean(z)).item(), 2e-3L));
  EXPECT_TRUE(is_near_exact<float>(
      nd::norm_l2(array_of<TypeParam, complex>({{3e30F, 4e30F}})).item(), 5e30L));
}

TYPED_TEST(NumberRanges, MomentsOfValuesThatAreNotFinite) {
  const auto x = array_of<TypeParam, float>({1e30F, INFINITY, 1, NAN});
  const auto no_nan = nd::view(x, nd::range(0, 3));
  EXPECT_TRUE(holds(nd::norm_l2(x), {not_a_number}));
  EXPECT_TRUE(holds(nd::norm_l2(no_nan), {infinite}));
  EXPECT_TRUE(holds(nd::mean(no_nan), {infinite}));
  EXPECT_TRUE(holds(nd::stddev(no_nan), {not_a_number}));
  EXPECT_TRUE(holds(nd::stddev(nd::view(x, nd::range(2, 4))), {not_a_number}));
  EXPECT_TRUE(holds(nd::stddev(nd::view(x, 1)), {not_a_number}));
}

template <class Space, class T>
void expect_right_complex_math() {
  using complex = std::complex<T>;
  using limits = std::numeric_limits<T>;
  const T most = limits::max();
  const auto one = [](complex z) { return nd::ndarray<complex, 0, Space>(z); };
  EXPECT_EQ(nd::abs(one({2, most})).item(), most);
  EXPECT_EQ(nd::hypot(nd::real(one(most)), 2).item(), most);
  EXPECT_EQ(nd::abs(one({most, most})).item(), limits::infinity());
  const T tiny = 5 * limits::denorm_min();
  const std::pair<complex, complex> fractions[] = {{{most, most}, {most, -most}},
                                                   {{most, most}, {2, 2}},
                                                   {{most / 4, 1}, {most, most}},
                                                   {{tiny, 3 * tiny}, {2 * tiny, tiny}}};
  for (const auto& [a, b] : fractions) {
    EXPECT_TRUE(is_near_exact<T>((one(a) / b).item(), exact_complex(a) / exact_complex(b)));
  }
  // The magnitude overflows, and the parts do not.
  const complex z(std::log(most) + T(0.25), T(0.785));
  const complex w = -z - std::log(T(2));
  const complex binary(limits::max_exponent + T(0.25), T(1.133));
  EXPECT_TRUE(is_near_exact<T>(nd::exp(one(z)).item(), std::exp(exact_complex(z))));
  EXPECT_TRUE(is_near_exact<T>(nd::expm1(one(z)).item(), std::exp(exact_complex(z))));
  EXPECT_TRUE(
      is_near_exact<T>(nd::exp2(one(binary)).item(), std::pow(2.0L, exact_complex(binary))));
  EXPECT_TRUE(is_near_exact<T>(nd::sinh(one(w)).item(), std::sinh(exact_complex(w))));
  EXPECT_TRUE(is_near_exact<T>(nd::cosh(one(w)).item(), std::cosh(exact_complex(w))));
  const complex root = std::polar(std::sqrt(most) * T(1.1), T(0.39));
  EXPECT_TRUE(is_near_exact<T>(nd::pow(one(root), 2).item(),
                               exact_complex(root) * exact_complex(root), 2e3));
  const complex least(limits::denorm_min(), limits::denorm_min());
  const complex pole(1, least.imag());
  EXPECT_TRUE(is_near_exact<T>(nd::log(one(least)).item(), std::log(exact_complex(least))));
  EXPECT_TRUE(is_near_exact<T>(nd::sqrt(one(least)).item(), std::sqrt(exact_complex(least))));
  EXPECT_TRUE(is_near_exact<T>(nd::atanh(one(pole)).item(), std::atanh(exact_complex(pole))));
  EXPECT_FALSE(nd::isclose(one({most, most}), one({most, most / 2})).item());
  EXPECT_TRUE(holds(nd::pow(one({most / 2, most / 4}), -3), {0}));
}

TYPED_TEST(NumberRanges, ComplexMath) {
  expect_right_complex_math<TypeParam, float>();
  expect_right_complex_math<TypeParam, double>();
}

TYPED_TEST(NumberRanges, Generators) {
  const auto made = [](const auto& values) { return nd::eval<TypeParam>(values); };
  EXPECT_TRUE(holds(made(nd::linspace(-1e308, 1e308, 3)), {-1e308, 0, 1e308}));
  EXPECT_TRUE(holds(made(nd::linspace(-0x1p1023, 0x1p1023, 4, false)),
                    {-0x1p1023, -0x1p1022, 0, 0x1p1022}));
  EXPECT_TRUE(holds(made(nd::linspace(0, 0x2p-1074, 6)),
                    {0, 0, 0x1p-1074, 0x1p-1074, 0x2p-1074, 0x2p-1074}));
  EXPECT_TRUE(holds(made(nd::arange(-0x1p1023, 0x1.8p1023, 0x1p1023)), {-0x1p1023, 0, 0x1p1023}));
  EXPECT_TRUE(holds(made(nd::arange(-0x1p127F, 0x1.8p127F, 0x1p127F)), {-0x1p127, 0, 0x1p127}));
  EXPECT_TRUE(holds(made(nd::linspace<int>(-2, 2, 8, false)), {-2, -2, -1, -1, 0, 0, 1, 1}));
  EXPECT_TRUE(holds(made(nd::arange(0.0, 1e-300, 1e300)), {0}));
  EXPECT_TRUE(holds(made(nd::arange(2.0, 1.0, -HUGE_VAL)), {2}));
  nd::random::engine source(1);
  const auto anywhere = made(nd::random::rand<float>({1000}, -3e38F, 3e38F, source));
  EXPECT_TRUE(nd::all(nd::abs(anywhere) <= 3e38F).item());
  EXPECT_NEAR(nd::stddev(anywhere).item() / 3e38, 1 / std::sqrt(3.0), 0.03);
}

}  // namespace
