// The operators and selections, and what they do where C++ leaves the result undefined.
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "support/values.hpp"

namespace {

template <class T>
std::vector<T> edge_values() {
  using limits = std::numeric_limits<T>;
  return {0, 1, 2, 7, 31, 32, 63, 64, T(-1), T(-2), T(-7), limits::min(), limits::max()};
}

// 128 bits hold every exact result, which then wraps to the result's type.
__extension__ using exact = __int128;
using exact_operation = exact (*)(exact, exact);

exact floored_quotient(exact a, exact b) {
  return b == 0 ? 0 : a / b - exact{a % b != 0 && (a < 0) != (b < 0)};
}

/// Every pair of edge values, as a column against a row.
template <class Space, class A, class B = A>
struct edge_pairs {
  template <nd::operand E>
  testing::AssertionResult agree(const E& result, exact_operation reference) const {
    numbers expected;
    for (const exact x : edge_values<A>()) {
      for (const exact y : edge_values<B>()) {
        expected.emplace_back(static_cast<typename E::value_type>(reference(x, y)));
      }
    }
    return holds(result, expected) << " for " << typeid(A).name() << " and " << typeid(B).name();
  }

  nd::ndview<A, 2, Space> a = nd::expand_dims(array_of<Space>(edge_values<A>()), 1);
  nd::ndview<B, 1, Space> b = array_of<Space>(edge_values<B>());
};

#define EXPECT_AGREES(expression, reference) \
  EXPECT_TRUE(pairs.agree(expression, [](exact x, exact y) -> exact { return reference; }))

template <class Space, class T>
void expect_defined_arithmetic() {
  const edge_pairs<Space, T> pairs;
  const auto& [a, b] = pairs;
  constexpr int width = 8 * sizeof(+T{});
  EXPECT_AGREES(a + b, x + y);
  EXPECT_AGREES(a - b, x - y);
  EXPECT_AGREES(a * b, exact(std::uint64_t(x) * std::uint64_t(y)));
  EXPECT_AGREES(a / b, y == 0 ? 0 : x / y);
  EXPECT_AGREES(a % b, y == 0 ? 0 : x % y);
  EXPECT_AGREES(nd::floor_divide(a, b), floored_quotient(x, y));
  EXPECT_AGREES(nd::floor_mod(a, b), y == 0 ? 0 : x - y * floored_quotient(x, y));
  EXPECT_AGREES(a << b, y < 0 || y >= width ? 0 : x << y);
  EXPECT_AGREES(a >> b, y < 0 || y >= width ? -exact{x < 0} : x >> y);
}

template <class Space, class A, class B>
void expect_comparison_by_value() {
  const edge_pairs<Space, A, B> pairs;
  const auto& [a, b] = pairs;
  EXPECT_AGREES(a == b, x == y);
  EXPECT_AGREES(a != b, x != y);
  EXPECT_AGREES(a < b, x < y);
  EXPECT_AGREES(a <= b, x <= y);
  EXPECT_AGREES(a > b, x > y);
  EXPECT_AGREES(a >= b, x >= y);
}

template <class Space>
using Arithmetic = InSpace<Space>;
TYPED_TEST_SUITE(Arithmetic, BothProcessors);

TYPED_TEST(Arithmetic, IsDefinedForEveryPairOfIntegers) {
  expect_defined_arithmetic<TypeParam, std::uint16_t>();
  expect_defined_arithmetic<TypeParam, std::int32_t>();
  expect_defined_arithmetic<TypeParam, std::int64_t>();
  expect_defined_arithmetic<TypeParam, std::uint64_t>();
}

TYPED_TEST(Arithmetic, SignedAndUnsignedCompareByValue) {
  expect_comparison_by_value<TypeParam, std::int32_t, std::uint32_t>();
  expect_comparison_by_value<TypeParam, std::uint64_t, std::int64_t>();
}

TYPED_TEST(Arithmetic, BitwiseAndLogicalOperators) {
  const edge_pairs<TypeParam, int> pairs;
  const auto& [a, b] = pairs;
  EXPECT_AGREES(a & ~b, x & ~y);
  EXPECT_AGREES(a | +b, x | y);
  EXPECT_AGREES(a ^ -b, x ^ -y);
  EXPECT_AGREES(a && b, x != 0 && y != 0);
  EXPECT_AGREES(a || !b, x != 0 || y == 0);
}

TYPED_TEST(Arithmetic, XtensorsNamesMeanTheOperators) {
  const auto a = array_of<TypeParam>({1, 2, 3});
  EXPECT_TRUE(holds(nd::equal(a, 2) + 2 * nd::not_equal(a, 1), {0, 3, 2}));
  EXPECT_TRUE(holds(nd::less(a, 2) + 2 * nd::less_equal(a, 2), {3, 2, 0}));
  EXPECT_TRUE(holds(nd::greater(a, 2) + 2 * nd::greater_equal(a, 2), {0, 2, 3}));
  EXPECT_TRUE(holds(nd::right_shift(nd::left_shift(a, 3), 1), {4, 8, 12}));
}

TYPED_TEST(Arithmetic, OverflowWrapsInsideAFusedExpression) {
  const auto a = array_of<TypeParam>({INT_MAX, INT_MIN, -3});
  EXPECT_TRUE(holds(a + 1 > a, {false, true, true}));
  EXPECT_TRUE(holds(nd::abs(a) < 0, {false, true, false}));
  EXPECT_TRUE(holds(nd::abs(a), {INT_MAX, INT_MIN, 3}));
  EXPECT_TRUE(holds(nd::cast<std::int64_t>(-a), {-INT_MAX, INT_MIN, 3}));
}

TYPED_TEST(Arithmetic, WholePowersStayIntegers) {
  const auto a = array_of<TypeParam>({-3, 0, 2});
  EXPECT_TRUE(holds(nd::square(a), {9, 0, 4}));
  EXPECT_TRUE(holds(nd::cube(a), {-27, 0, 8}));
  EXPECT_TRUE(holds(nd::pow<5>(a), {-243, 0, 32}));
  EXPECT_TRUE(holds(nd::sign(a), {-1, 0, 1}));
}

TYPED_TEST(Arithmetic, FloatsRoundAfterEveryOperationUnlessFmaIsAsked) {
  const auto a = array_of<TypeParam, float>({1 + 0x1p-13F});
  const auto b = array_of<TypeParam, float>({1 - 0x1p-13F});
  EXPECT_TRUE(holds(a * b - 1, {0}));
  EXPECT_TRUE(holds(nd::fma(a, b, -1), {-0x1p-26}));
}

TYPED_TEST(Arithmetic, FloatsFollowIeee) {
  const auto a = array_of<TypeParam, float>({1, -1, 0, 0x1p-126F, 10});
  const auto b = array_of<TypeParam, float>({0, 0, 0, 4, 3});
  EXPECT_TRUE(holds(a / b, {infinite, -infinite, not_a_number, 0x1p-128, 10.0F / 3}));
  const auto nan = array_of<TypeParam, float>({not_a_number});
  EXPECT_TRUE(holds(nan == nan || nan <= 1 || nan >= 1, {false}));
  EXPECT_TRUE(holds(nan != nan, {true}));
}

template <class Space, class A, class B>
void expect_floor_division_by_value() {
  const edge_pairs<Space, A, B> pairs;
  const auto& [a, b] = pairs;
  static_assert(std::is_signed_v<typename decltype(nd::floor_divide(a, b))::value_type>);
  EXPECT_AGREES(nd::floor_divide(a, b), floored_quotient(x, y));
  EXPECT_AGREES(nd::floor_mod(a, b), y == 0 ? 0 : x - y * floored_quotient(x, y));
}

TYPED_TEST(Arithmetic, FloorDivisionTakesMixedSignsByValue) {
  expect_floor_division_by_value<TypeParam, std::int32_t, std::uint32_t>();
  expect_floor_division_by_value<TypeParam, std::int8_t, std::uint64_t>();
  EXPECT_TRUE(holds(nd::floor_mod(array_of<TypeParam, int>({-1, 7}), std::size_t{3}), {2, 1}));
}

TYPED_TEST(Arithmetic, AnIntegerScalarIsNotRoundedToSixteenBits) {
  const nd::ndarray<nd::half, 1, TypeParam> a = array_of<TypeParam, float>({1024, 2048});
  static_assert(std::is_same_v<typename decltype(a / 3)::value_type, nd::half>);
  EXPECT_TRUE(holds(a / 131072, {0x1p-7, 0x1p-6}));
  EXPECT_TRUE(holds(a - 2049, {-1025, -1}));
  EXPECT_TRUE(holds(nd::clip(a, 1500, 100000), {1500, 2048}));
}

TYPED_TEST(Arithmetic, FloorDivisionOfFloatsFollowsNumPy) {
  const auto a = array_of<TypeParam, double>({-7, 7, 1, 1, -1, 6});
  const auto b = array_of<TypeParam, double>({2, -2, 0.1, 0, infinite, -3});
  EXPECT_TRUE(holds(nd::floor_divide(a, b), {-4, -4, 9, infinite, -1, -2}));
  EXPECT_TRUE(holds(nd::floor_mod(a, b), {1, -1, std::fmod(1, 0.1), not_a_number, infinite, 0}));
}

TYPED_TEST(Arithmetic, MinimumMaximumAndClipPropagateNan) {
  const auto a = array_of<TypeParam, float>({1, not_a_number, 3, 9});
  const auto b = array_of<TypeParam, float>({2, 2, not_a_number, 4});
  EXPECT_TRUE(holds(nd::minimum(a, b), {1, not_a_number, not_a_number, 4}));
  EXPECT_TRUE(holds(nd::maximum(a, b), {2, not_a_number, not_a_number, 9}));
  EXPECT_TRUE(holds(nd::clip(a, b, 5), {2, not_a_number, not_a_number, 5}));
  EXPECT_TRUE(holds(nd::clip(a, 5, b), {2, not_a_number, not_a_number, 4}));
  EXPECT_TRUE(holds(nd::fmin(a, b), {1, 2, 3, 4}));
  EXPECT_TRUE(holds(nd::fmax(a, b), {2, 2, 3, 9}));
}

TYPED_TEST(Arithmetic, WhereBroadcastsAllThree) {
  const auto condition = counting<TypeParam>({2, 1});
  const auto a = array_of<TypeParam, double>({not_a_number, 5});
  EXPECT_TRUE(holds(nd::where(condition, a, -1), {2, 2}, {-1, -1, not_a_number, 5}));
  EXPECT_TRUE(holds(nd::where(0.25, 7, a), {7, 7}));
}

}  // namespace
