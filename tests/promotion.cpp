// Result types, and conversions between element types.
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "support/values.hpp"

namespace {

using std::int16_t, std::int64_t, std::int8_t, std::uint16_t, std::uint32_t, std::uint64_t,
    std::uint8_t;
using complex64 = std::complex<float>;
using complex128 = std::complex<double>;

template <class T>
const nd::host_ndarray<T, 1> array;

#define ASSERT_ELEMENT_TYPE(expression, ...) \
  static_assert(nd::operand_of<decltype(expression), __VA_ARGS__>)

// As in C++.
ASSERT_ELEMENT_TYPE(array<uint8_t> + array<uint8_t>, int);
ASSERT_ELEMENT_TYPE(array<bool> + array<bool>, int);
ASSERT_ELEMENT_TYPE(-array<uint16_t>, int);
ASSERT_ELEMENT_TYPE(array<int> + array<uint32_t>, uint32_t);
ASSERT_ELEMENT_TYPE(array<int64_t>* array<uint32_t>, int64_t);
ASSERT_ELEMENT_TYPE(array<int> + 1LL, int64_t);
ASSERT_ELEMENT_TYPE(array<int> / array<int>, int);
ASSERT_ELEMENT_TYPE(array<int8_t> << array<int64_t>, int);
ASSERT_ELEMENT_TYPE(array<int64_t> + array<float>, float);
ASSERT_ELEMENT_TYPE(array<float> + array<double>, double);
ASSERT_ELEMENT_TYPE(array<float> < array<int>, bool);
ASSERT_ELEMENT_TYPE(array<complex64> == array<complex64>, bool);
ASSERT_ELEMENT_TYPE(nd::sqrt(array<uint8_t>), double);
ASSERT_ELEMENT_TYPE(nd::pow<2>(array<int>), int);

// A scalar takes a floating array's precision, and keeps its own beside integers.
ASSERT_ELEMENT_TYPE(2.5 * array<float>, float);
ASSERT_ELEMENT_TYPE(nd::pow(array<float>, 2), float);
ASSERT_ELEMENT_TYPE(array<nd::half> + 1.0, nd::half);
ASSERT_ELEMENT_TYPE(array<complex64> * 2.0, complex64);
ASSERT_ELEMENT_TYPE(array<float>* complex128(), complex64);
ASSERT_ELEMENT_TYPE(nd::where(array<double>, array<float>, 0.0), float);
ASSERT_ELEMENT_TYPE(array<int> * 2.5, double);
ASSERT_ELEMENT_TYPE(array<int> * 2.5F, float);

ASSERT_ELEMENT_TYPE(array<nd::half>* array<nd::half>, nd::half);
ASSERT_ELEMENT_TYPE(array<nd::bfloat16>* array<int64_t>, nd::bfloat16);
ASSERT_ELEMENT_TYPE(nd::exp(array<nd::bfloat16>), nd::bfloat16);
ASSERT_ELEMENT_TYPE(array<nd::half> + array<nd::bfloat16>, float);
ASSERT_ELEMENT_TYPE(array<nd::half> + array<float>, float);

ASSERT_ELEMENT_TYPE(array<complex64> + array<double>, complex128);
ASSERT_ELEMENT_TYPE(array<complex64> + array<int>, complex64);
ASSERT_ELEMENT_TYPE(nd::abs(array<complex64>), float);

// Choosing between equal types computes nothing, so it does not widen.
ASSERT_ELEMENT_TYPE(nd::minimum(array<uint8_t>, array<uint8_t>), uint8_t);
ASSERT_ELEMENT_TYPE(nd::where(array<bool>, array<int8_t>, array<int8_t>), int8_t);
ASSERT_ELEMENT_TYPE(nd::maximum(array<uint8_t>, array<int8_t>), int);

template <class Space>
using Conversion = InSpace<Space>;
TYPED_TEST_SUITE(Conversion, BothProcessors);

template <class Space, class... T>
void expect_round_trips() {
  const auto round_trip = []<class Element>(Element) {
    const auto stored = nd::eval(nd::cast<Element>(array_of<Space>({0, 1, 100, 1, 0})));
    const int hundred = std::is_same_v<Element, bool> ? 1 : 100;
    return holds(nd::cast<complex128>(nd::flip(stored)), {0, 1, hundred, 1, 0})
           << " as " << typeid(Element).name();
  };
  for (const auto& outcome : {round_trip(T{})...}) EXPECT_TRUE(outcome);
}

TYPED_TEST(Conversion, EveryElementTypeIsStoredAndLoaded) {
  expect_round_trips<TypeParam, bool, int8_t, uint8_t, int16_t, uint16_t, int, uint32_t, int64_t,
                     uint64_t, long long, nd::half, nd::bfloat16, float, double, complex64,
                     complex128>();
}

template <class Space, class From, class To>
testing::AssertionResult saturates() {
  constexpr long double low = std::numeric_limits<To>::min();
  constexpr long double high = std::numeric_limits<To>::max();
  const auto past_high = static_cast<From>(high + 1);
  const std::vector<From> inputs = {
      From(not_a_number),
      From(infinite),
      From(-infinite),
      From(1e30),
      From(-1e30),
      From(2.9),
      From(-2.9),
      From(-0.9),
      From(low),
      past_high,
      std::nextafter(past_high, From(0)),
  };
  numbers expected;
  for (const long double input : inputs) {
    expected.emplace_back(std::isnan(input) ? 0 : std::clamp(std::trunc(input), low, high));
  }
  return holds(nd::cast<To>(array_of<Space>(inputs)), expected)
         << " from " << typeid(From).name() << " to " << typeid(To).name();
}

template <class Space, class... To>
void expect_saturation() {
  for (const auto& outcome :
       {saturates<Space, float, To>()..., saturates<Space, double, To>()...}) {
    EXPECT_TRUE(outcome);
  }
}

TYPED_TEST(Conversion, FloatsTruncateAndSaturateAndNanIsZero) {
  expect_saturation<TypeParam, int8_t, uint8_t, int16_t, uint16_t, int, uint32_t, int64_t,
                    uint64_t>();
  const auto halves = array_of<TypeParam, nd::half>({not_a_number, -infinite, 300, -2.5});
  EXPECT_TRUE(holds(nd::cast<int8_t>(halves), {0, -128, 127, -2}));
}

TYPED_TEST(Conversion, IntegersWrap) {
  const auto a = array_of<TypeParam>({-1, 128, 257});
  EXPECT_TRUE(holds(nd::cast<int8_t>(a), {-1, -128, 1}));
  EXPECT_TRUE(holds(nd::cast<uint64_t>(a), {UINT64_MAX, 128, 257}));
}

TYPED_TEST(Conversion, AnythingButZeroIsTrue) {
  EXPECT_TRUE(holds(nd::cast<bool>(array_of<TypeParam>({0, 256})), {false, true}));
  EXPECT_TRUE(holds(nd::cast<bool>(array_of<TypeParam, float>({-0.0F, 1e-45F, not_a_number})),
                    {false, true, true}));
  EXPECT_TRUE(holds(nd::cast<bool>(array_of<TypeParam, complex64>({{0, 0}, {0, 1}})), {0, 1}));
}

TYPED_TEST(Conversion, ACastInsideAnExpressionStillRounds) {
  const auto a = array_of<TypeParam, double>({0.1, 1e300});
  EXPECT_TRUE(holds(nd::cast<double>(nd::cast<float>(a)), {0.1F, infinite}));
}

TYPED_TEST(Conversion, ScalarsLoseNothingTheyNeedNot) {
  EXPECT_TRUE(holds(array_of<TypeParam, int64_t>({1}) + (INT64_MAX - 1), {INT64_MAX}));
  EXPECT_TRUE(holds(array_of<TypeParam, uint8_t>({200}) + 300, {500}));
  EXPECT_TRUE(holds(array_of<TypeParam>({3}) * 0.1, {3 * 0.1}));
  EXPECT_TRUE(holds(array_of<TypeParam, float>({0.1F}) == 0.1, {true}));
}

}  // namespace
