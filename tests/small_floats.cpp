// half and bfloat16, against an oracle built from the definition of the formats.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "support/values.hpp"

namespace {

using half_limits = std::numeric_limits<nd::half>;
using bfloat16_limits = std::numeric_limits<nd::bfloat16>;
static_assert(half_limits::max() == 65504 && half_limits::lowest() == -65504);
static_assert(half_limits::epsilon() == 0x1p-10 && half_limits::denorm_min() == 0x1p-24);
static_assert(half_limits::quiet_NaN().bits() == 0x7e00 && half_limits::round_error() == 0.5);
static_assert(bfloat16_limits::min() == 0x1p-126 && bfloat16_limits::infinity() > 0x1p127);

struct format {
  int fraction_bits;
  int bias;

  int infinity_bits() const { return (2 * bias + 1) << fraction_bits; }

  /// Reads infinity's bits as the power of two that would have come next.
  double magnitude(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits - (exponent << fraction_bits);
    const int digits = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
    return std::ldexp(digits, std::max(exponent, 1) - bias - fraction_bits);
  }

  double decode(int bits) const {
    const int size = bits & 0x7fff;
    if (size > infinity_bits()) return not_a_number;
    return (size == infinity_bits() ? infinite : magnitude(size)) * (bits == size ? 1 : -1);
  }

  /// To nearest, with ties to even, by bisection over the bit patterns.
  double round(long double value) const {
    if (std::isnan(value)) return not_a_number;
    int below = 0;
    int above = infinity_bits();
    while (above - below > 1) {
      const int middle = (below + above) / 2;
      (magnitude(middle) <= std::abs(value) ? below : above) = middle;
    }
    const double tie = (magnitude(below) + magnitude(above)) / 2;
    const bool down = std::abs(value) < tie || (std::abs(value) == tie && below % 2 == 0);
    return decode((down ? below : above) | (std::signbit(value) ? 0x8000 : 0));
  }
};

template <class T>
constexpr format format_of = std::is_same_v<T, nd::half> ? format{10, 15} : format{7, 127};

/// Every value of the format, every tie between two, and the neighbours of each tie.
template <class From>
std::vector<From> rounding_boundaries(const format& target) {
  std::vector<From> values = {From(infinite), From(-infinite), From(not_a_number),
                              std::numeric_limits<From>::max(),
                              std::numeric_limits<From>::denorm_min()};
  for (int bits = 0; bits < target.infinity_bits(); ++bits) {
    const auto exact = static_cast<From>(target.magnitude(bits));
    const auto tie = static_cast<From>((target.magnitude(bits) + target.magnitude(bits + 1)) / 2);
    for (const From value :
         {exact, tie, std::nextafter(tie, exact), std::nextafter(tie, 2 * tie)}) {
      values.insert(values.end(), {value, -value});
    }
  }
  return values;
}

template <class T>
std::vector<T> every_value() {
  std::vector<T> values(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits) values[bits] = T::from_bits(bits);
  return values;
}

template <class T, class Space>
struct stored {
  using type = T;
  using space = Space;
};

template <class Stored>
class SmallFloats : public InSpace<typename Stored::space> {
 protected:
  using T = typename Stored::type;

  template <class From>
  static auto upload(const std::vector<From>& values) {
    return array_of<typename Stored::space>(values);
  }

  template <class From>
  static testing::AssertionResult rounds_once(const std::vector<From>& inputs) {
    numbers expected;
    for (const From input : inputs) expected.emplace_back(format_of<T>.round(input));
    return holds(nd::cast<T>(upload(inputs)), expected);
  }
};

using SmallFloatCases =
    testing::Types<stored<nd::half, nd::space::host>, stored<nd::half, nd::space::device>,
                   stored<nd::bfloat16, nd::space::host>, stored<nd::bfloat16, nd::space::device>>;
TYPED_TEST_SUITE(SmallFloats, SmallFloatCases);

TYPED_TEST(SmallFloats, EveryValueWidensExactly) {
  using T = typename TypeParam::type;
  numbers expected;
  for (int bits = 0; bits < 1 << 16; ++bits) expected.emplace_back(format_of<T>.decode(bits));
  const auto widened = nd::to_host(nd::cast<float>(this->upload(every_value<T>())));
  EXPECT_TRUE(holds(widened, expected));
  EXPECT_TRUE(std::signbit(widened(0x8000)));
}

TYPED_TEST(SmallFloats, FloatsAndDoublesRoundOnceAtEveryBoundary) {
  using T = typename TypeParam::type;
  EXPECT_TRUE(this->rounds_once(rounding_boundaries<float>(format_of<T>)));
  EXPECT_TRUE(this->rounds_once(rounding_boundaries<double>(format_of<T>)));
  EXPECT_EQ(nd::cast<T>(this->upload(std::vector{-1e-300})).item().bits(), 0x8000);
}

TYPED_TEST(SmallFloats, IntegersRoundOnce) {
  constexpr int digits = format_of<typename TypeParam::type>.fraction_bits + 1;
  std::vector<std::int64_t> inputs = {INT64_MIN, INT64_MAX, 0};
  for (int power = digits; power < 63; ++power) {
    for (const std::int64_t halves : {1, 3}) {
      const std::int64_t tie = (std::int64_t{1} << power) + (halves << (power - digits));
      inputs.insert(inputs.end(), {tie - 1, tie, tie + 1, -tie - 1, -tie, -tie + 1});
    }
  }
  EXPECT_TRUE(this->rounds_once(inputs));
  EXPECT_TRUE(this->rounds_once(std::vector<std::uint64_t>(inputs.begin(), inputs.end())));
  EXPECT_TRUE(this->rounds_once(std::vector<std::int32_t>(inputs.begin(), inputs.end())));
}

TYPED_TEST(SmallFloats, EachOperationRoundsEvenWhenFused) {
  using T = typename TypeParam::type;
  const std::vector<T> x = every_value<T>();
  std::vector<T> y(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i * 40503 % x.size()];  // a shuffle
  const auto rounded = [](float value) { return static_cast<float>(format_of<T>.round(value)); };
  numbers expected;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const float sum = rounded(rounded(x[i] * y[i]) + x[i]);
    expected.emplace_back(rounded(sum / rounded(std::sqrt(static_cast<float>(y[i])))));
  }
  const auto a = this->upload(x);
  const auto b = this->upload(y);
  EXPECT_TRUE(holds((a * b + a) / nd::sqrt(b), expected));
}

TYPED_TEST(SmallFloats, SpecialValuesAreRecognised) {
  using T = typename TypeParam::type;
  const double most = format_of<T>.decode(format_of<T>.infinity_bits() - 1);
  const auto a = this->upload(std::vector<T>{not_a_number, infinite, -infinite, -most});
  EXPECT_TRUE(holds(nd::isnan(a) + 2 * nd::isinf(a) + 4 * nd::isfinite(a), {1, 2, 2, 4}));
  EXPECT_TRUE(holds(nd::nan_to_num(a), {0, most, -most, -most}));
  EXPECT_TRUE(holds(nd::minimum(nd::abs(a), 3), {not_a_number, 3, 3, 3}));
}

template <class T>
void expect_limits() {
  using limits = std::numeric_limits<T>;
  constexpr format bits = format_of<T>;
  const double most = bits.decode(bits.infinity_bits() - 1);
  EXPECT_TRUE(same_numbers("limit",
                           {limits::max(), limits::lowest(), limits::min(), limits::denorm_min(),
                            limits::epsilon(), limits::infinity(), limits::quiet_NaN()},
                           {most, -most, std::ldexp(1, 1 - bits.bias), bits.decode(1),
                            std::ldexp(1, -bits.fraction_bits), infinite, not_a_number}));
}

TEST(SmallFloatScalars, HaveNumericLimits) {
  expect_limits<nd::half>();
  expect_limits<nd::bfloat16>();
}

TEST(SmallFloatScalars, RoundWhenAssigned) {
  nd::half total = 2048;
  total += 1;
  EXPECT_EQ(total, 2048.0F);
  total += 3;
  EXPECT_EQ(total, 2052.0F);
  EXPECT_EQ(nd::half(1).bits(), 0x3c00);
  EXPECT_EQ(nd::bfloat16(nd::half(257)).bits(), 0x4380);
}

}  // namespace
