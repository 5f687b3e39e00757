// The complex operators and functions, against <complex> in long double.
//
// A tolerance bounds the error's modulus relative to the result's, in units of epsilon.
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <vector>

#include "support/random_layouts.hpp"
#include "support/values.hpp"

namespace {

using precise = std::complex<long double>;

template <class T>
bool is_close(std::complex<T> actual, precise expected, double tolerance) {
  return std::abs(precise(actual) - expected) <=
         tolerance * std::numeric_limits<T>::epsilon() * std::abs(expected);
}

/// Points at several scales, then both sides of every branch cut.
template <class T>
std::vector<std::complex<T>> complex_samples(int count) {
  random_source random(1);
  std::vector<std::complex<T>> points;
  for (int i = 0; i < count; ++i) {
    const T scale = i % 4 == 0 ? std::ldexp(T{1}, -(i % 23)) : 1;
    const double re = random.real_between(-3, 3);
    points.emplace_back(re * scale, random.real_between(-3, 3) * scale);
  }
  for (const T along : {-2.5, -0.25, 0.25, 2.5}) {
    for (const T side : {0.0, -0.0}) points.insert(points.end(), {{along, side}, {side, along}});
  }
  return points;
}

// <complex> has neither, and the obvious formulas cancel near zero.
precise precise_expm1(precise z) { return 2.0L * std::sinh(z / 2.0L) * std::exp(z / 2.0L); }
precise precise_log1p(precise z) {
  return std::abs(z) < 0.5L ? 2.0L * std::atanh(z / (z + 2.0L)) : std::log(z + 1.0L);
}

template <class T, class Space>
void expect_complex_unary_accuracy() {
  using line = nd::expr<std::complex<T>, 1, Space>;
  constexpr double tolerance = 16;
  const struct {
    const char* name;
    line (*function)(const line&);
    precise (*reference)(precise);
  } cases[] = {
#define AGAINST(name, reference)                                                 \
  {                                                                              \
    #name, [](const line& z) { return nd::cast<std::complex<T>>(nd::name(z)); }, \
        [](precise z) -> precise { return reference; }                           \
  }
#define STANDARD(name) AGAINST(name, std::name(z))
      STANDARD(exp),
      STANDARD(log),
      STANDARD(log10),
      STANDARD(sqrt),
      STANDARD(sin),
      STANDARD(cos),
      STANDARD(tan),
      STANDARD(asin),
      STANDARD(acos),
      STANDARD(atan),
      STANDARD(sinh),
      STANDARD(cosh),
      STANDARD(tanh),
      STANDARD(asinh),
      STANDARD(acosh),
      STANDARD(atanh),
      STANDARD(abs),
      STANDARD(arg),
      STANDARD(norm),
      STANDARD(conj),
      AGAINST(angle, std::arg(z)),
      AGAINST(exp2, std::exp(z * std::numbers::ln2_v<long double>)),
      AGAINST(log2, std::log(z) / std::numbers::ln2_v<long double>),
      AGAINST(expm1, precise_expm1(z)),
      AGAINST(log1p, precise_log1p(z)),
      AGAINST(square, z * z),
      AGAINST(cube, z * z * z),
#undef STANDARD
#undef AGAINST
  };

  const auto inputs = complex_samples<T>(2000);
  const auto stored = array_of<Space>(inputs);
  for (const auto& [name, function, reference] : cases) {
    const auto results = nd::to_host(function(stored));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_close(results(i), reference(inputs[i]), tolerance)) continue;
      ADD_FAILURE() << name << inputs[i] << " is " << number(results(i)) << ", not "
                    << number(reference(inputs[i]));
      break;
    }
  }
}

template <class T, class Space>
void expect_complex_binary_accuracy() {
  using table = nd::expr<std::complex<T>, 2, Space>;
  const struct {
    const char* name;
    table (*function)(const table&, const table&);
    precise (*reference)(precise, precise);
    double tolerance;
  } cases[] = {
// Argument-dependent lookup picks ours for the arrays, and the standard's for the scalars.
#define FORMULA(formula)                                            \
  #formula, [](const table& z, const table& w) { return formula; }, \
      [](precise z, precise w) { return formula; }
      {FORMULA(z + w), 1},
      {FORMULA(z - w), 1},
      {FORMULA(-z * w), 2},
      {FORMULA(z / w), 4},
      {FORMULA(real(z) + w), 1},
      {FORMULA(real(z) - w), 1},
      {FORMULA(z - imag(w)), 1},
      {FORMULA(z * imag(w)), 1},
      {FORMULA(imag(z) / w), 4},
      // The error of w * log(z), which reaches 60 here, becomes a relative one.
      {FORMULA(pow(z, w)), 256},
#undef FORMULA
  };

  const auto inputs = complex_samples<T>(40);
  const auto line = array_of<Space>(inputs);
  for (const auto& [name, function, reference, tolerance] : cases) {
    const auto results = nd::to_host(function(nd::expand_dims(line, 1), nd::expand_dims(line, 0)));
    for (std::int64_t i = 0; i < results.size(); ++i) {
      const auto z = inputs[i / line.size()];
      const auto w = inputs[i % line.size()];
      if (is_close(results.data()[i], reference(z, w), tolerance)) continue;
      ADD_FAILURE() << name << " of " << z << " and " << w << " is " << number(results.data()[i])
                    << ", not " << number(reference(z, w));
      break;
    }
  }
}

template <class Space>
using ComplexMath = InSpace<Space>;
TYPED_TEST_SUITE(ComplexMath, BothProcessors);

TYPED_TEST(ComplexMath, UnaryFloat) { expect_complex_unary_accuracy<float, TypeParam>(); }
TYPED_TEST(ComplexMath, UnaryDouble) { expect_complex_unary_accuracy<double, TypeParam>(); }
TYPED_TEST(ComplexMath, BinaryFloat) { expect_complex_binary_accuracy<float, TypeParam>(); }
TYPED_TEST(ComplexMath, BinaryDouble) { expect_complex_binary_accuracy<double, TypeParam>(); }

using complex = std::complex<float>;

TYPED_TEST(ComplexMath, HugeAndTinyValuesDoNotOverflowOnTheWay) {
  for (const complex value : {complex(2e38F, -1e38F), complex(-3e-30F, 4e-30F)}) {
    const auto z = array_of<TypeParam, complex>({value});
    const precise exact = value;
    EXPECT_TRUE(is_close(complex(nd::abs(z).item()), std::abs(exact), 16)) << value;
    EXPECT_TRUE(is_close(nd::sqrt(z).item(), std::sqrt(exact), 16)) << value;
    EXPECT_TRUE(is_close(nd::log(z).item(), std::log(exact), 16)) << value;
    EXPECT_TRUE(is_close(nd::asin(z).item(), std::asin(exact), 16)) << value;
    EXPECT_TRUE(is_close(nd::acos(z).item(), std::acos(exact), 16)) << value;
    EXPECT_TRUE(is_close(nd::atanh(z).item(), std::atanh(exact), 16)) << value;
    EXPECT_TRUE(is_close(nd::tanh(z).item(), std::tanh(exact), 16)) << value;
    EXPECT_TRUE(is_close((z / nd::conj(z)).item(), exact / std::conj(exact), 4)) << value;
  }
}

TYPED_TEST(ComplexMath, WholePowersAreExact) {
  const auto z = array_of<TypeParam, complex>({{0, 1}, {1, 1}, {0, 0}});
  EXPECT_TRUE(holds(nd::pow(z, 2), {-1, complex(0, 2), 0}));
  EXPECT_TRUE(holds(nd::pow(z, 0), {1, 1, 1}));
  EXPECT_TRUE(holds(nd::pow(nd::view(z, 1), -2), {complex(0, -0.5)}));
}

TYPED_TEST(ComplexMath, EitherPartCanBeSpecial) {
  const auto z =
      array_of<TypeParam, complex>({{1, 2}, complex(1, not_a_number), complex(infinite, 2)});
  EXPECT_TRUE(holds(nd::isnan(z) + 2 * nd::isinf(z) + 4 * nd::isfinite(z), {4, 1, 2}));
  EXPECT_TRUE(holds(z == complex(1, 2), {1, 0, 0}));
  EXPECT_TRUE(holds(z != z, {0, 1, 0}));
  EXPECT_TRUE(holds(z * 2, {complex(2, 4), complex(2, not_a_number), complex(infinite, 4)}));
  EXPECT_TRUE(
      holds(nd::nan_to_num(z), {complex(1, 2), 1, complex(std::numeric_limits<float>::max(), 2)}));
}

TYPED_TEST(ComplexMath, AngleInDegrees) {
  EXPECT_NEAR(nd::angle(array_of<TypeParam, complex>({{-1, 1}}), true).item(), 135, 1e-4);
}

TYPED_TEST(ComplexMath, RealOperandsHaveNoImaginaryPart) {
  const auto a = array_of<TypeParam, float>({-3});
  EXPECT_TRUE(holds(nd::real(a) + nd::conj(a), {-6}));
  EXPECT_TRUE(holds(nd::imag(a), {0}));
  EXPECT_TRUE(holds(nd::norm(a), {9}));
}

}  // namespace
