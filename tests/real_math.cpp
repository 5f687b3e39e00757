// The real math functions, against <cmath> in long double.
//
// Tolerances are in units in the last place, and allow for both CUDA's math library and the C
// library's. Half a unit demands the correctly rounded result.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "support/random_layouts.hpp"
#include "support/values.hpp"

namespace {

// The reference is itself rounded, to 11 more bits than a double has.
constexpr double correctly_rounded = 0.501;

template <class T>
bool is_within_ulps(T actual, long double expected, double tolerance) {
  using limits = std::numeric_limits<T>;
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(static_cast<T>(expected))) return actual == static_cast<T>(expected);
  const int exponent = std::max(std::ilogb(expected), limits::min_exponent - 1);
  return std::abs(actual - expected) <= tolerance * std::ldexp(1.0L, exponent - limits::digits + 1);
}

template <class T>
std::vector<T> special_values() {
  using limits = std::numeric_limits<T>;
  return {0,
          -T{0},
          1,
          -1,
          0.5,
          -0.5,
          1.5,
          2,
          -2,
          limits::infinity(),
          -limits::infinity(),
          limits::quiet_NaN()};
}

/// Values across an interval, and the same brought towards zero by many powers of two.
template <class T>
std::vector<T> samples(double low, double high, int count) {
  random_source random(1);
  std::vector<T> values = special_values<T>();
  for (int i = 0; i < count; ++i) {
    const int exponent = i % 2 == 0 ? 0 : -(i % 40);
    values.push_back(static_cast<T>(std::ldexp(random.real_between(low, high), exponent)));
  }
  return values;
}

template <class T, class Space>
void expect_unary_accuracy() {
  using line = nd::expr<T, 1, Space>;
  const struct {
    const char* name;
    line (*function)(const line&);
    long double (*reference)(long double);
    double low, high, tolerance;
  } cases[] = {
#define AGAINST(name, reference) \
  #name, [](const line& x) { return nd::name(x); }, [](long double x) { return reference; }
#define CMATH(name) AGAINST(name, std::name(x))
      {CMATH(exp), -80, 80, 3},
      {CMATH(exp2), -120, 120, 3},
      {CMATH(expm1), -20, 80, 3},
      {CMATH(log), 0, 1e3, 3},
      {CMATH(log2), 0, 1e3, 3},
      {CMATH(log10), 0, 1e3, 3},
      {CMATH(log1p), -1, 10, 3},
      {CMATH(sqrt), 0, 1e6, correctly_rounded},
      {CMATH(cbrt), -1e6, 1e6, 5},
      {CMATH(sin), -1e6, 1e6, 3},
      {CMATH(cos), -1e6, 1e6, 3},
      {CMATH(tan), -1e3, 1e3, 5},
      {CMATH(asin), -1, 1, 3},
      {CMATH(acos), -1, 1, 3},
      {CMATH(atan), -50, 50, 3},
      {CMATH(sinh), -80, 80, 4},
      {CMATH(cosh), -80, 80, 3},
      {CMATH(tanh), -20, 20, 3},
      {CMATH(asinh), -1e3, 1e3, 4},
      {CMATH(acosh), 1, 100, 5},
      {CMATH(atanh), -1, 1, 4},
      {CMATH(erf), -5, 5, 3},
      {CMATH(erfc), -5, 9, 6},
      {CMATH(tgamma), -10, 30, 11},
      // Near its negative zeros, CUDA promises nothing for lgamma.
      {CMATH(lgamma), 0, 100, 8},
      {CMATH(ceil), -100, 100, 0},
      {CMATH(floor), -100, 100, 0},
      {CMATH(trunc), -100, 100, 0},
      {CMATH(round), -100, 100, 0},
      {CMATH(nearbyint), -100, 100, 0},
      {CMATH(rint), -100, 100, 0},
      {CMATH(fabs), -100, 100, 0},
      {CMATH(abs), -100, 100, 0},
      {AGAINST(square, x * x), -100, 100, correctly_rounded},
      {AGAINST(cube, x * x * x), -100, 100, 2},
      {AGAINST(deg2rad, x * std::numbers::pi_v<long double> / 180), -720, 720, 2},
      {AGAINST(radians, x * std::numbers::pi_v<long double> / 180), -720, 720, 2},
      {AGAINST(rad2deg, x * 180 / std::numbers::pi_v<long double>), -7, 7, 2},
      {AGAINST(degrees, x * 180 / std::numbers::pi_v<long double>), -7, 7, 2},
      {AGAINST(arg, std::atan2(0.0L, x)), -7, 7, 3},
#undef CMATH
#undef AGAINST
  };

  for (const auto& [name, function, reference, low, high, tolerance] : cases) {
    const std::vector<T> inputs = samples<T>(low, high, 2000);
    const auto results = nd::to_host(function(array_of<Space>(inputs)));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const long double expected = reference(inputs[i]);
      const bool same_zero = expected != 0 || std::signbit(expected) == std::signbit(results(i));
      if (same_zero && is_within_ulps(results(i), expected, tolerance)) continue;
      ADD_FAILURE() << name << '(' << number(inputs[i]) << ") is " << number(results(i)) << ", not "
                    << number(expected);
      break;
    }
  }
}

template <class T, class Space>
void expect_binary_accuracy() {
  using table = nd::expr<T, 2, Space>;
  const struct {
    const char* name;
    table (*function)(const table&, const table&);
    long double (*reference)(long double, long double);
    double tolerance;
  } cases[] = {
#define CMATH(name)                                                     \
  #name, [](const table& x, const table& y) { return nd::name(x, y); }, \
      [](long double x, long double y) { return std::name(x, y); }
      {CMATH(pow), 5},  {CMATH(atan2), 4},     {CMATH(hypot), 4},
      {CMATH(fmod), 0}, {CMATH(remainder), 0}, {CMATH(fmax), 0},
      {CMATH(fmin), 0}, {CMATH(copysign), 0},  {CMATH(fdim), correctly_rounded},
#undef CMATH
  };

  const std::vector<T> inputs = samples<T>(-9, 9, 60);
  const auto line = array_of<Space>(inputs);
  for (const auto& [name, function, reference, tolerance] : cases) {
    const auto results = nd::to_host(function(nd::expand_dims(line, 1), nd::expand_dims(line, 0)));
    for (std::int64_t i = 0; i < results.size(); ++i) {
      const T x = inputs[i / line.size()];
      const T y = inputs[i % line.size()];
      if (is_within_ulps(results.data()[i], reference(x, y), tolerance)) continue;
      ADD_FAILURE() << name << '(' << number(x) << ", " << number(y) << ") is "
                    << number(results.data()[i]) << ", not " << number(reference(x, y));
      break;
    }
  }
}

template <class Space>
using RealMath = InSpace<Space>;
TYPED_TEST_SUITE(RealMath, BothProcessors);

TYPED_TEST(RealMath, UnaryFloat) { expect_unary_accuracy<float, TypeParam>(); }
TYPED_TEST(RealMath, UnaryDouble) { expect_unary_accuracy<double, TypeParam>(); }
TYPED_TEST(RealMath, BinaryFloat) { expect_binary_accuracy<float, TypeParam>(); }
TYPED_TEST(RealMath, BinaryDouble) { expect_binary_accuracy<double, TypeParam>(); }

TYPED_TEST(RealMath, IntegersComputeInDouble) {
  EXPECT_TRUE(holds(nd::sqrt(array_of<TypeParam>({2, 16777217})),
                    {std::numbers::sqrt2, std::sqrt(16777217.0)}));
}

TYPED_TEST(RealMath, PowersOfIntegersSurviveConversion) {
  const auto bases = array_of<TypeParam>({3, 5, -7, 10, 11, 0});
  const auto exponents = array_of<TypeParam>({1, 3, 17, 15, 2, 0});
  EXPECT_TRUE(holds(nd::cast<std::int64_t>(nd::pow(bases, exponents)),
                    {3, 125, -232'630'513'987'207, 1'000'000'000'000'000, 121, 1}));
  EXPECT_NEAR(nd::view(nd::pow(bases, -1), 1).item(), 0.2, 1e-15);
}

TYPED_TEST(RealMath, RoundBreaksTiesAwayFromZeroAndRintToEven) {
  const auto ties = array_of<TypeParam, float>({-2.5, 0.5, 1.5, 2.5});
  EXPECT_TRUE(holds(nd::round(ties), {-3, 1, 2, 3}));
  EXPECT_TRUE(holds(nd::rint(ties), {-2, 0, 2, 2}));
}

TYPED_TEST(RealMath, SpecialValuesAreRecognised) {
  constexpr double most = std::numeric_limits<double>::max();
  const auto a = array_of<TypeParam, double>({not_a_number, infinite, -infinite, most, 0});
  EXPECT_TRUE(holds(nd::isnan(a), {1, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(nd::isinf(a), {0, 1, 1, 0, 0}));
  EXPECT_TRUE(holds(nd::isfinite(a), {0, 0, 0, 1, 1}));
  EXPECT_TRUE(holds(nd::nan_to_num(a), {0, most, -most, most, 0}));
  EXPECT_TRUE(holds(nd::sign(a), {not_a_number, 1, -1, 1, 0}));
}

TYPED_TEST(RealMath, IsClose) {
  const auto a = array_of<TypeParam, double>({1e6, 1e6, 0, infinite, infinite, not_a_number});
  const auto b = array_of<TypeParam, double>({1e6 + 9, 1e6 + 11, 1e-9, infinite, 1, not_a_number});
  EXPECT_TRUE(holds(nd::isclose(a, b), {1, 0, 1, 1, 0, 0}));
  EXPECT_TRUE(holds(nd::isclose(a, b, 1e-4, 0, true), {1, 1, 0, 1, 0, 1}));
  EXPECT_TRUE(holds(nd::isclose(array_of<TypeParam, unsigned>({999999, 5}), 1000000), {1, 0}));
}

}  // namespace
