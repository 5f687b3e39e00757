// Statements: what they write, and what they cost.
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::all;
using nd::range;

template <class Space>
using Assignment = InSpace<Space>;
TYPED_TEST_SUITE(Assignment, BothProcessors);

TYPED_TEST(Assignment, AScalarFillsAView) {
  nd::ndarray<int, 2, TypeParam> a = nd::zeros<int>({3, 3});
  nd::view(a, all(), 2) = 1;
  EXPECT_TRUE(holds(a, {0, 0, 1, 0, 0, 1, 0, 0, 1}));
  nd::diagonal(a).fill(5);
  EXPECT_TRUE(holds(a, {5, 0, 1, 0, 5, 1, 0, 0, 5}));
}

TYPED_TEST(Assignment, AViewBroadcastsItsValue) {
  auto a = counting<TypeParam>({2, 3});
  const auto whole = nd::view(a);
  whole = counting<TypeParam>({3});
  EXPECT_TRUE(holds(a, {0, 1, 2, 0, 1, 2}));
  whole = counting<TypeParam>({2, 1}) + 7;
  EXPECT_TRUE(holds(a, {7, 7, 7, 8, 8, 8}));
}

TYPED_TEST(Assignment, AViewOfTheSameTypeWritesThrough) {
  auto a = counting<TypeParam>({3, 2});
  nd::view(a, 0) = nd::view(a, 2);
  EXPECT_TRUE(holds(a, {4, 5, 2, 3, 4, 5}));
  auto last = nd::view(a, 2);
  nd::copy(last, nd::view(a, 1));
  EXPECT_TRUE(holds(a, {4, 5, 2, 3, 2, 3}));
}

TYPED_TEST(Assignment, AnArrayTakesItsValuesShapeButCopyBroadcasts) {
  auto a = counting<TypeParam>({2, 2});
  const auto row = counting<TypeParam>({1, 2});
  nd::copy(a, row);
  EXPECT_TRUE(holds(a, {2, 2}, {0, 1, 0, 1}));
  a = row;
  EXPECT_TRUE(holds(a, {1, 2}, {0, 1}));
}

TYPED_TEST(Assignment, Converts) {
  nd::ndarray<std::uint8_t, 1, TypeParam> bytes = array_of<TypeParam, float>({-3, 2.9F, 300});
  EXPECT_TRUE(holds(bytes, {0, 2, 255}));
  bytes = bytes + 10;
  EXPECT_TRUE(holds(bytes, {10, 12, 9}));
  bytes = 1e9;
  EXPECT_TRUE(holds(bytes, {255, 255, 255}));
}

TYPED_TEST(Assignment, CompoundOperatorsMatchScalars) {
  auto a = array_of<TypeParam>({100});
  const auto three = array_of<TypeParam>({3});
  EXPECT_EQ((a += three).item(), 103);
  EXPECT_EQ((a -= 1).item(), 102);
  EXPECT_EQ((a *= three).item(), 306);
  EXPECT_EQ((a /= 4).item(), 76);
  EXPECT_EQ((a %= 50).item(), 26);
  EXPECT_EQ((a &= 14).item(), 10);
  EXPECT_EQ((a |= three).item(), 11);
  EXPECT_EQ((a ^= 6).item(), 13);
  EXPECT_EQ((a <<= three).item(), 104);
  EXPECT_EQ((a >>= 2).item(), 26);
  EXPECT_EQ((a *= 0.75).item(), 19);
}

TYPED_TEST(Assignment, CompoundOperatorsBroadcastIntoViews) {
  auto a = counting<TypeParam>({2, 3});
  nd::view(a, all(), range(1, 3)) += array_of<TypeParam>({10, 20});
  EXPECT_TRUE(holds(a, {0, 11, 22, 3, 14, 25}));
}

TYPED_TEST(Assignment, ANamedExpressionIsRebound) {
  const auto a = counting<TypeParam>({3});
  nd::expr<int, 1, TypeParam> e = a;
  const auto earlier = e;
  EXPECT_EQ(cost_of([&] { e = e + 1; }).launches, 0);
  EXPECT_TRUE(holds(e, {1, 2, 3}));
  EXPECT_TRUE(holds(earlier, {0, 1, 2}));
}

TYPED_TEST(Assignment, EachUseOfAnExpressionIsOneKernel) {
  const auto u = counting<TypeParam, float>({3, 4});
  const auto dx = nd::view(u, 1, range(2, nd::none)) - nd::view(u, 1, range(0, -2)) + 4;
  const auto dy = nd::view(u, 2, range(1, -1)) - nd::view(u, 0, range(1, -1));
  const auto edges = nd::sqrt(dx * dx + dy * dy);
  nd::ndarray<float, 1, TypeParam> out;
  for (int use = 0; use < 2; ++use) {
    EXPECT_TRUE(is_fused([&] { out = edges; }));
    EXPECT_TRUE(holds(out, {10, 10}));
  }
}

TYPED_TEST(Assignment, EqualLookingOperandsAreNotConfused) {
  const auto a = counting<TypeParam>({2, 2});
  EXPECT_TRUE(holds(a * 10 + nd::transpose(a), {0, 12, 21, 33}));
  EXPECT_TRUE(holds((a + 1) * (a + 1), {1, 4, 9, 16}));
  EXPECT_TRUE(holds((a + 1) * (a + 2), {2, 6, 12, 20}));
  EXPECT_TRUE(holds((a - 1) * (1 - a), {-1, 0, -1, -4}));
  const auto one = array_of<TypeParam, float>({1});
  EXPECT_TRUE(holds(one / 0.0F - one / -0.0F, {infinite}));
}

TYPED_TEST(Assignment, ThreadsWorkOnTheirOwnArraysAtOnce) {
  const auto shared = counting<TypeParam>({3});
  std::vector<nd::ndarray<int, 1, TypeParam>> totals(4, shared);
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (auto& total : totals) {
      threads.emplace_back([&] {
        for (int step = 0; step < 100; ++step) total += nd::eval(shared * 2);
      });
    }
  }
  for (const auto& total : totals) EXPECT_TRUE(holds(total, {0, 201, 402}));
}

template <class Space>
using SeveralOutputs = InSpace<Space>;
TYPED_TEST_SUITE(SeveralOutputs, BothProcessors);

TYPED_TEST(SeveralOutputs, OfOneShapeComeFromOneKernel) {
  const auto a = counting<TypeParam>({2, 2});
  const auto square = a * a;
  nd::ndarray<double, 2, TypeParam> halved;
  nd::ndarray<bool, 2, TypeParam> large;
  auto turned = counting<TypeParam>({2, 2});
  EXPECT_TRUE(is_fused([&] {
    nd::assign(nd::outputs(halved, large, nd::transpose(turned)), square * 0.5, square > 1, square);
  }));
  EXPECT_TRUE(holds(halved, {2, 2}, {0, 0.5, 2, 4.5}));
  EXPECT_TRUE(holds(large, {false, false, true, true}));
  EXPECT_TRUE(holds(turned, {0, 4, 1, 9}));
}

TYPED_TEST(SeveralOutputs, ReadEveryInputFirst) {
  auto x = array_of<TypeParam>({1, 2});
  auto y = array_of<TypeParam>({10, 20});
  EXPECT_TRUE(is_fused([&] { nd::assign(nd::outputs(x, y), y, x + y); }));
  EXPECT_TRUE(holds(x, {10, 20}));
  EXPECT_TRUE(holds(y, {11, 22}));
  nd::assign(nd::outputs(x, y), y, x);
  EXPECT_TRUE(holds(x, {11, 22}));
  EXPECT_TRUE(holds(y, {10, 20}));
  nd::assign(nd::outputs(x, y), nd::flip(y), nd::flip(x));
  EXPECT_TRUE(holds(x, {20, 10}));
  EXPECT_TRUE(holds(y, {22, 11}));
}

TYPED_TEST(SeveralOutputs, OfDifferentShapesAlsoReadEveryInputFirst) {
  auto x = array_of<TypeParam>({1, 2, 3});
  auto y = array_of<TypeParam>({10, 20});
  nd::assign(nd::outputs(x, y), x + nd::view(y, 0), y + nd::view(x, 2));
  EXPECT_TRUE(holds(x, {11, 12, 13}));
  EXPECT_TRUE(holds(y, {13, 23}));
  nd::assign(nd::outputs(x, y), y, x);
  EXPECT_TRUE(holds(x, {13, 23}));
  EXPECT_TRUE(holds(y, {11, 12, 13}));
}

TYPED_TEST(SeveralOutputs, MayInterleaveAndRepeatAValue) {
  auto a = counting<TypeParam>({2, 3});
  const auto value = counting<TypeParam>({2}) + 7;
  nd::assign(nd::outputs(nd::view(a, all(), 0), nd::view(a, all(), 1), nd::view(a, all(), 2)),
             value, -1, value);
  EXPECT_TRUE(holds(a, {7, -1, 7, 8, -1, 8}));
}

template <class Space>
using Insight = InSpace<Space>;
TYPED_TEST_SUITE(Insight, BothProcessors);

TYPED_TEST(Insight, ExplainRunsCompilesAndAllocatesNothing) {
  auto a = counting<TypeParam>({2, 2});
  nd::ndarray<int, 2, TypeParam> unallocated;
  const auto turned = nd::transpose(a) * 3;
  const auto cost = cost_of([&] {
    EXPECT_TRUE(mentions(nd::explain(unallocated, turned), {"1 kernel, 0 temporaries"}));
    EXPECT_TRUE(mentions(nd::explain(nd::outputs(a, unallocated), turned, a),
                         {"1 temporary", "2 outputs"}));
  });
  EXPECT_EQ(cost.launches + cost.compilations + cost.temporaries + cost.bytes_in_use, 0);
  EXPECT_EQ(unallocated.data(), nullptr);
  EXPECT_TRUE(holds(turned, {0, 6, 3, 9}));
}

TYPED_TEST(Insight, ExplainRevealsATemporary) {
  const auto a = counting<TypeParam>({2, 2});
  auto b = a;
  EXPECT_TRUE(mentions(nd::explain(b, b + nd::transpose(b)), {"1 temporary", "overlaps an input"}));
  EXPECT_TRUE(mentions(nd::explain(b, b + nd::transpose(a)), {"1 kernel, 0 temporaries"}));
}

TYPED_TEST(Insight, TemporariesAreCountedAndReleased) {
  auto a = counting<TypeParam>({50, 50});
  const auto cost = cost_of([&] { a += nd::transpose(a); });
  EXPECT_EQ(cost.temporaries, 1);
  EXPECT_EQ(cost.bytes_in_use, 0);
  EXPECT_EQ(cost.bytes_to_device + cost.bytes_to_host, 0);
}

using Recompiling = OnGpu;

TEST_F(Recompiling, NewSizesAndScalarsNeedOnlyAHandfulOfKernels) {
  std::int64_t kernels = 0;
  for (int step = 0; step < 200; ++step) {
    const auto image = counting<nd::space::device, float>({40 + step, 300 + 3 * step});
    nd::device_ndarray<float, 2> out;
    const auto cost = cost_of([&] {
      out = (nd::view(image, all(), range(1, nd::none)) - nd::view(image, all(), range(0, -1))) *
            (0.5 * step);
    });
    kernels += cost.compilations + cost.disk_cache_hits;
    ASSERT_EQ(nd::view(out, -1, -1).item(), 0.5 * step);
  }
  EXPECT_LE(kernels, 8);
}

}  // namespace
