// Expressions far larger than one kernel. Work that grew with the number of paths through a graph,
// or a stack that grew with its depth, would not get through these.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using word = std::uint32_t;

template <class Space>
using line = nd::expr<word, 1, Space>;

/// The sum of every other element of `count` arrays, of which array i holds i, i + 1 ...
template <class Space>
line<Space> sum_of_strided_arrays(word count) {
  const auto term = [](word i) -> line<Space> {
    return nd::view(array_of<Space, word>({i, i + 1, i + 2}), nd::range(0, 3, 2));
  };
  line<Space> total = term(0);
  for (word i = 1; i < count; ++i) total = total + term(i);
  return total;
}

template <class Space>
using LargeGraphs = InSpace<Space>;
TYPED_TEST_SUITE(LargeGraphs, BothProcessors);

TYPED_TEST(LargeGraphs, TenThousandTerms) {
  const auto a = counting<TypeParam, word>({3});
  line<TypeParam> total = a;
  for (word i = 0; i < 10000; ++i) total = total + a * i;
  EXPECT_TRUE(holds(total, {0, 49995001, 99990002}));
}

TYPED_TEST(LargeGraphs, ThreeHundredStridedArrays) {
  EXPECT_TRUE(holds(sum_of_strided_arrays<TypeParam>(300), {44850, 45450}));
}

TYPED_TEST(LargeGraphs, SharedNodesAreEvaluatedAndSlicedOnce) {
  std::vector<word> expected = {1, 2, 3};
  const auto c = array_of<TypeParam>(expected);
  line<TypeParam> e = c;
  for (int step = 0; step < 60; ++step) {
    e = e * e + c;
    for (word i = 0; i < 3; ++i) expected[i] = expected[i] * expected[i] + i + 1;
  }
  EXPECT_TRUE(holds(e, as_numbers(expected)));
  EXPECT_TRUE(holds(nd::flip(e), {expected[2], expected[1], expected[0]}));
}

TYPED_TEST(LargeGraphs, SlicingInALoopKeepsNodesShared) {
  std::vector<word> expected(43);
  for (word i = 0; i < expected.size(); ++i) expected[i] = i * i * i;
  line<TypeParam> e = array_of<TypeParam>(expected);
  while (expected.size() > 3) {
    e = 3U * nd::view(e, nd::range(1, nd::none)) + nd::view(e, nd::range(0, -1));
    for (std::size_t i = 0; i + 1 < expected.size(); ++i) expected[i] += 3 * expected[i + 1];
    expected.pop_back();
  }
  for (int step = 0; step < 40; ++step) {
    e = e * 2U + nd::flip(e);
    expected = {2 * expected[0] + expected[2], 3 * expected[1], 2 * expected[2] + expected[0]};
  }
  EXPECT_TRUE(holds(e, as_numbers(expected)));
}

TYPED_TEST(LargeGraphs, AChainOfReductionsTakesLinearWork) {
  constexpr int steps = 400;
  std::vector<word> expected = {1, 2, 3};
  line<TypeParam> e = array_of<TypeParam>(expected);
  for (int step = 0; step < steps; ++step) {
    e = e + 2U * nd::amax(e);
    const word most = std::ranges::max(expected);
    for (word& value : expected) value += 2 * most;
  }
  nd::ndarray<word, 1, TypeParam> out;
  EXPECT_LT(cost_of([&] { out = e; }).launches, 2 * steps);
  EXPECT_TRUE(holds(out, as_numbers(expected)));
}

TYPED_TEST(LargeGraphs, DepthDoesNotUseTheStack) {
  const auto a = counting<TypeParam, word>({3});
  line<TypeParam> e = a;
  for (int step = 0; step < 200000; ++step) e = e + a;
  EXPECT_TRUE(holds(nd::flip(e), {400002, 200001, 0}));
}

TYPED_TEST(LargeGraphs, ASplitStatementStillReadsBeforeItWrites) {
  auto x = array_of<TypeParam, word>({1, 2});
  auto y = array_of<TypeParam, word>({0, 0});
  line<TypeParam> total = y;
  for (int step = 0; step < 1000; ++step) total = total + nd::flip(x);
  nd::assign(nd::outputs(x, y), x + 5U, total);
  EXPECT_TRUE(holds(x, {6, 7}));
  EXPECT_TRUE(holds(y, {2000, 1000}));
}

TYPED_TEST(LargeGraphs, ThirtyTwoArraysAreOneKernel) {
  const auto total = sum_of_strided_arrays<TypeParam>(32);
  nd::ndarray<word, 1, TypeParam> out;
  EXPECT_TRUE(is_fused([&] { out = total; }));
  EXPECT_TRUE(holds(out, {496, 560}));
}

TYPED_TEST(LargeGraphs, FiveHundredAndTwelveOperationsAreOneKernel) {
  const auto a = counting<TypeParam, word>({3});
  line<TypeParam> total = a;
  for (int step = 0; step < 512; ++step) total = total + a;
  nd::ndarray<word, 1, TypeParam> out;
  EXPECT_TRUE(is_fused([&] { out = total; }));
  EXPECT_TRUE(holds(out, {0, 513, 1026}));
}

/// The sum of `count` views of `a`, each one element further on and with its number as its weight.
template <class Space>
line<Space> weighted_window(const nd::ndarray<word, 1, Space>& a, word count) {
  line<Space> total = 0U * nd::view(a, nd::range(0, 2));
  for (word i = 1; i < count; ++i) total = total + i * nd::view(a, nd::range(i, i + 2));
  return total;
}

TYPED_TEST(LargeGraphs, ShiftedViewsCountAsOneArray) {
  const auto a = counting<TypeParam, word>({700});
  for (const word count : {33U, 256U, 257U, 699U}) {
    const word squares = (count - 1) * count * (2 * count - 1) / 6;
    const word next = squares + (count - 1) * count / 2;
    nd::ndarray<word, 1, TypeParam> out;
    EXPECT_EQ(cost_of([&] { out = weighted_window(a, count); }).launches, (count + 255) / 256);
    EXPECT_TRUE(holds(out, {squares, next})) << count;
    EXPECT_TRUE(holds(nd::cumsum(weighted_window(a, count), 0), {squares, squares + next}))
        << count;
  }
}

TYPED_TEST(LargeGraphs, ThirtyThreeArraysAreSplit) {
  const auto total = sum_of_strided_arrays<TypeParam>(33);
  nd::ndarray<word, 1, TypeParam> out;
  EXPECT_EQ(cost_of([&] { out = total; }).launches, 2);
  EXPECT_TRUE(holds(out, {528, 594}));
}

}  // namespace
