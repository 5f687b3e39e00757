// Math on half and bfloat16, for every argument. The GPU has its own ways to compute it.
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

template <class T>
class SmallFloatMath : public OnGpu {
 protected:
  static nd::device_ndarray<T, 1> every_value() {
    std::vector<T> values(1 << 16);
    for (int bits = 0; bits < 1 << 16; ++bits) values[bits] = T::from_bits(bits);
    return array_of<nd::space::device>(values);
  }

  /// Counts the results that are not those of float, rounded. Zeros must have the same sign.
  template <class A, class B, class Operation>
  static std::int64_t differences(const A& column, const B& row, const Operation& operation) {
    const auto a = nd::expand_dims(column, 1);
    const auto found = nd::cast<float>(operation(a, row));
    const auto wanted =
        nd::cast<float>(nd::cast<T>(operation(nd::cast<float>(a), nd::cast<float>(row))));
    const auto is_same = found == wanted && nd::copysign(1, found) == nd::copysign(1, wanted);
    return nd::count_nonzero(!(is_same || (nd::isnan(found) && nd::isnan(wanted)))).item();
  }

  /// In units in the last place. It is infinite where a special value is wrong.
  static double error_of(T found, long double expected) {
    using limits = std::numeric_limits<T>;
    const long double value = static_cast<float>(found);
    if (std::isnan(expected) || std::isnan(value))
      return std::isnan(expected) == std::isnan(value) ? 0 : infinite;
    if (std::signbit(value) != std::signbit(expected)) return infinite;
    if (std::isinf(value) || std::isinf(expected)) return found == T(expected) ? 0 : infinite;
    const int exponent = std::max(std::ilogb(expected), limits::min_exponent - 1);
    return static_cast<double>(
        std::ldexp(std::abs(value - expected), limits::digits - 1 - exponent));
  }
};
using SmallFloatTypes = testing::Types<nd::half, nd::bfloat16>;
TYPED_TEST_SUITE(SmallFloatMath, SmallFloatTypes);

TYPED_TEST(SmallFloatMath, ArithmeticRoundsAsFloatDoesForEveryPair) {
  const auto x = this->every_value();
  EXPECT_EQ(this->differences(x, x, [](const auto& a, const auto& b) { return a + b; }), 0);
  EXPECT_EQ(this->differences(x, x, [](const auto& a, const auto& b) { return a - b; }), 0);
  EXPECT_EQ(this->differences(x, x, [](const auto& a, const auto& b) { return -a * b; }), 0);
  EXPECT_EQ(this->differences(x, x, [](const auto& a, const auto& b) { return a / b; }), 0);
  const auto integers =
      nd::concatenate(nd::xtuple(nd::arange(-3000, 3000), nd::arange(-99999, 1 << 30, 262147)));
  EXPECT_EQ(
      this->differences(nd::eval(integers), x, [](const auto& a, const auto& b) { return a / b; }),
      0);
}

TYPED_TEST(SmallFloatMath, FunctionsAreAllButCorrectlyRounded) {
  using line = nd::expr<TypeParam, 1, nd::space::device>;
  const struct {
    const char* name;
    line (*function)(const line&);
    long double (*reference)(long double);
    double tolerance = 0.51;
  } cases[] = {
#define CMATH(name) \
  #name, [](const line& x) { return nd::name(x); }, [](long double x) { return std::name(x); }
      {CMATH(sqrt), 0.5}, {CMATH(exp)},  {CMATH(exp2)},  {CMATH(expm1)},
      {CMATH(log)},       {CMATH(log2)}, {CMATH(log10)}, {CMATH(log1p)},
      {CMATH(sin)},       {CMATH(cos)},  {CMATH(tanh)},  {CMATH(erf)},
#undef CMATH
  };
  const auto x = this->every_value();
  for (const auto& [name, function, reference, tolerance] : cases) {
    const auto results = nd::to_host(function(x));
    double worst = 0;
    float argument = 0;
    for (int bits = 0; bits < 1 << 16; ++bits) {
      const float own = TypeParam::from_bits(bits);
      const double error = this->error_of(results(bits), reference(own));
      if (error > worst) argument = own;
      worst = std::max(worst, error);
    }
    EXPECT_LE(worst, tolerance) << name << '(' << argument << ')';
  }
}

TYPED_TEST(SmallFloatMath, PowersAreAllButCorrectlyRounded) {
  using limits = std::numeric_limits<TypeParam>;
  const auto all = this->every_value();
  const auto x = nd::expand_dims(all, 1);
  const auto wrong_results = [&](const auto& y) {
    const auto found = nd::cast<double>(nd::pow(x, y));
    const auto exact = nd::pow(nd::cast<double>(x), nd::cast<double>(y));
    const auto rounded = nd::cast<double>(nd::cast<TypeParam>(exact));
    // Beside the greatest number, infinity stands for the next power of two.
    const double beyond = std::ldexp(1.0, limits::max_exponent);
    const auto gap = [&](const auto& value) {
      return nd::abs(nd::clip(value, -beyond, beyond) - exact);
    };
    const auto is_near =
        found == rounded || (nd::abs(exact) < beyond && gap(found) * 0.49 <= gap(rounded) * 0.51);
    const auto is_right = is_near && nd::copysign(1, found) == nd::copysign(1, exact);
    return nd::count_nonzero(!nd::where(nd::isnan(exact), nd::isnan(found), is_right)).item();
  };
  EXPECT_EQ(wrong_results(all), 0);
  EXPECT_EQ(wrong_results(nd::arange(-300, 300)), 0);
}

TEST(SmallFloatMathOffline, CompilesForOldAndNewGpus) {
  const auto everything = [](const auto& x) {
    return -sqrt(x) * exp(x) / exp2(x) - expm1(x) + log(x) + log2(x) + log10(x) + log1p(x) +
           sin(x) + cos(x) + tanh(x) + 1 / erf(x) + pow(x, x) + pow(x, 3);
  };
  const auto x = nd::arange<float>(9);
  for (const int architecture : {75, 80, 120}) {
    EXPECT_EQ(
        compile_offline(everything(nd::cast<nd::half>(x)) + everything(nd::cast<nd::bfloat16>(x)),
                        architecture),
        1);
  }
}

}  // namespace
