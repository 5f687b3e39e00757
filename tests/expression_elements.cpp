// Single elements of expressions, and what they cost.
#include <complex>
#include <numeric>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using ExpressionElements = InSpace<Space>;
TYPED_TEST_SUITE(ExpressionElements, SpacesWithElements);

/// Each is read from an expression of its own, and then all from one.
template <class Make>
void expect_elements_as_evaluated(const Make& make) {
  const auto named = make();
  const numbers expected = values_of(make());
  numbers singly;
  for (std::int64_t i = 0; i < named.size(); ++i) singly.push_back(make().flat(i));
  EXPECT_EQ(singly, expected);
  EXPECT_EQ(numbers(named.begin(), named.end()), expected);
}

TYPED_TEST(ExpressionElements, AreThoseOfTheResult) {
  const auto a = counting<TypeParam>({2, 3, 4});
  const auto column = counting<TypeParam, std::uint8_t>({3, 1});
  const auto rows = array_of<TypeParam>({1, 0, -1});
  expect_elements_as_evaluated([&] { return nd::where(a > 9, nd::flip(a, 1) / 3, column); });
  expect_elements_as_evaluated([&] { return a * std::complex(1.0, 2.0) + nd::arange(4); });
  expect_elements_as_evaluated([&] { return nd::sum(a * column, {0, 2}); });
  expect_elements_as_evaluated([&] { return nd::transpose(nd::argmax(a % 5, 1)); });
  expect_elements_as_evaluated([&] { return a - nd::amax(a, {1}, nd::keep_dims); });
  expect_elements_as_evaluated([&] { return nd::cumsum(a, 1); });
  expect_elements_as_evaluated([&] { return nd::take(a, rows, 2); });
  expect_elements_as_evaluated([&] { return (nd::transpose(a) + 1).reshape({4, -1}); });
  expect_elements_as_evaluated([&] { return nd::view(a * column, 1, nd::range(2, 0, -1)); });
  expect_elements_as_evaluated([&] { return nd::roll(nd::flip(a, 2), 5, 2); });
  expect_elements_as_evaluated([&] { return nd::concatenate(nd::xtuple(a, -a), 1); });
  EXPECT_EQ(nd::sum(a)(), 276);
  EXPECT_EQ(nd::mean(a + 1, {1})(1, 2), 19);
}

TYPED_TEST(ExpressionElements, KeepTheValuesOfWhenTheyWereWritten) {
  auto a = counting<TypeParam>({2, 3});
  const auto mirrored = nd::flip(a, 1) * 10;
  const auto totals = nd::sum(a, {1}) + 0;
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 3; ++j) a(i, j) = mirrored(i, j) + static_cast<int>(totals(i));
  }
  EXPECT_TRUE(holds(a, {23, 13, 3, 62, 52, 42}));
  a = 0;
  EXPECT_EQ(mirrored(1, 0), 50);
  EXPECT_EQ(totals(1), 12);
}

TYPED_TEST(ExpressionElements, AgreeWithStatementsOnceUsed) {
  auto a = counting<TypeParam>({2, 3});
  const auto totals = nd::sum(a, {1}) + 0;
  EXPECT_TRUE(holds(totals, {3, 12}));
  EXPECT_EQ(std::accumulate(totals.begin(), totals.end(), std::int64_t{0}), 15);
  a(1, 0) = 103;  // no write is seen, so nothing goes stale
  EXPECT_EQ(number(totals(1)), values_of(totals)[1]);
  a += 1;
  EXPECT_THROW(totals(1), nd::stale_error);
}

TYPED_TEST(ExpressionElements, UseNoneOfTheExpressionsThatTheyRead) {
  auto a = counting<TypeParam>({2, 3});
  const auto doubled = a * 2;
  const auto running = nd::cumsum(a, 1) + 0;
  EXPECT_EQ(nd::sum(doubled, {1})(1), 24);
  EXPECT_EQ(nd::view(running, 1)(2), 12);
  a += 1;
  EXPECT_TRUE(holds(doubled, {0, 2, 4, 6, 8, 10}));
  EXPECT_TRUE(holds(running, {0, 1, 3, 3, 7, 12}));
}

TYPED_TEST(ExpressionElements, ComeFromTheResultThatAReductionHasKept) {
  auto a = counting<TypeParam>({2, 3});
  auto& first = a(0, 0);
  const auto totals = nd::sum(a, {1});
  EXPECT_TRUE(holds(totals, {3, 12}));
  first = 100;  // not seen
  EXPECT_EQ(totals(0), 3);
}

TYPED_TEST(ExpressionElements, ReportOnlyTheirOwnBadIndex) {
  const auto taken = nd::take(counting<TypeParam>({3}), array_of<TypeParam>({2, 7}));
  EXPECT_EQ(taken(0), 2);
  EXPECT_THROW(taken(1), nd::index_error);
}

TEST(ElementCosts, PlainMathNeedsNoStatementAndNoGpu) {
  const auto huge = nd::arange(std::int64_t{1} << 40) * 2;
  const auto cost = cost_of([&] { EXPECT_EQ(huge.back(), (std::int64_t{1} << 41) - 2); });
  EXPECT_EQ(cost.launches, 0);
  EXPECT_EQ(nd::sum(nd::ones<int>({3, 2}), {0})(1), 3);
}

TEST(ElementCosts, ALoopOverAReductionSoonKeepsIt) {
  const auto a = counting<nd::space::host>({2000, 20});
  const auto totals = nd::sum(a, {1}) + 1;
  const auto cost = cost_of([&] {
    for (int i = 0; i < 2000; ++i) ASSERT_EQ(totals(i), 400 * i + 191);
  });
  EXPECT_LT(cost.launches, 100);
}

TEST(ElementCosts, ADeepGraphIsNotWalked) {
  nd::expr<double, 1, nd::space::host> e = counting<nd::space::host, double>({3});
  for (int i = 0; i < 100; ++i) e = (e + e) / 2;
  EXPECT_EQ(numbers(e.begin(), e.end()), (numbers{0, 1, 2}));
  EXPECT_THROW(e(3), nd::index_error);
}

}  // namespace
