// A statement behaves as if every input were read before any output is written.
#include <cstdint>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::all;
using nd::none;
using nd::range;

// Enough for many blocks and threads, which would race if overlap were missed.
constexpr int large = 1 << 20;

template <class Formula>
numbers tabulate(int count, Formula formula) {
  numbers values;
  for (int i = 0; i < count; ++i) values.emplace_back(formula(i));
  return values;
}

template <class Space>
using Overlap = InSpace<Space>;
TYPED_TEST_SUITE(Overlap, BothProcessors);

TYPED_TEST(Overlap, ALoneResultNeedsNoCopyOfWhatItFolds) {
  for (const int count : {100, 20'000, large}) {
    nd::ndarray<std::int64_t, 1, TypeParam> x = nd::arange<std::int64_t>(count);
    const std::int64_t total = std::int64_t{count} * (count - 1) / 2;
    const auto cost = cost_of([&] { nd::view(x, 7) = nd::sum(x) - nd::view(x, 7); });
    EXPECT_TRUE(holds(nd::view(x, range(6, 9)), {6, total - 7, 8}));
    if (count < large) {
      EXPECT_EQ(cost.temporaries, 0);
    }
  }
}

TYPED_TEST(Overlap, AddingTheTranspose) {
  auto x = counting<TypeParam>({100, 100});
  const int* storage = x.data();
  x += nd::transpose(x);
  EXPECT_EQ(x.data(), storage);
  EXPECT_TRUE(holds(x, tabulate(10000, [](int i) { return 101 * (i / 100 + i % 100); })));
}

TYPED_TEST(Overlap, ShiftingEitherWay) {
  auto a = counting<TypeParam>({large});
  nd::view(a, range(2, none)) = nd::view(a, range(none, -2));
  EXPECT_TRUE(holds(a, tabulate(large, [](int i) { return i < 2 ? i : i - 2; })));
  nd::view(a, range(none, -2)) = nd::view(a, range(2, none));
  EXPECT_TRUE(holds(a, tabulate(large, [](int i) { return i < large - 2 ? i : i - 2; })));
}

TYPED_TEST(Overlap, Reversing) {
  auto a = counting<TypeParam>({large});
  a = nd::flip(a);
  EXPECT_TRUE(holds(a, tabulate(large, [](int i) { return large - 1 - i; })));
}

TYPED_TEST(Overlap, BroadcastingAPartOfTheDestination) {
  auto a = counting<TypeParam>({300, 200});
  a -= nd::view(a, 1);
  EXPECT_TRUE(holds(a, tabulate(60000, [](int i) { return (i / 200 - 1) * 200; })));
  a -= nd::view(a, 0, 0);
  EXPECT_TRUE(holds(a, tabulate(60000, [](int i) { return i / 200 * 200; })));
}

TYPED_TEST(Overlap, ARowAndAColumnAreCopiedInPlaceOfTheResult) {
  auto d = counting<TypeParam>({300, 300});
  const auto through = nd::view(d, all(), 7, nd::newaxis()) - 2 * nd::flip(nd::view(d, 9));
  EXPECT_TRUE(mentions(nd::explain(d, d + through),
                       {"2 kernels, 2 temporaries", "kernel 1, shape (300,): 2 inputs"}));
  d += through;
  EXPECT_TRUE(holds(d, tabulate(90000, [](int i) {
                      return i + (i / 300 * 300 + 7) - 2 * (2700 + 299 - i % 300);
                    })));
}

TYPED_TEST(Overlap, ASmallResultIsCopiedInPlaceOfItsInputs) {
  auto a = counting<TypeParam>({300, 200});
  const auto first = nd::view(a, 0);
  EXPECT_TRUE(mentions(nd::explain(first, nd::amax(a, {0})), {"temporary int32 (200,)"}));
  first = nd::amax(a, {0});
  EXPECT_TRUE(holds(a, tabulate(60000, [](int i) { return i < 200 ? 59800 + i : i; })));
}

TYPED_TEST(Overlap, ASmallSourceOfAnIndexedReadIsCopied) {
  auto a = counting<TypeParam>({300, 200});
  const auto rolled = nd::roll(nd::view(a, 1, range(none, none, -1)), 3);
  EXPECT_TRUE(mentions(nd::explain(a, a + rolled), {"1 temporary", "int32 (200,)"}));
  a += rolled;
  EXPECT_TRUE(holds(a, tabulate(60000, [](int i) { return i + 399 - (i + 197) % 200; })));
}

TYPED_TEST(Overlap, OneCopyServesEveryUseOfAnInput) {
  auto a = counting<TypeParam>({200, 200});
  const auto row = nd::view(a, 3);
  const auto outer = nd::view(row, all(), nd::newaxis()) * row;
  EXPECT_TRUE(mentions(nd::explain(a, outer), {"1 temporary", "int32 (200,)"}));
  a = outer;
  EXPECT_TRUE(holds(a, tabulate(40000, [](int i) { return (600 + i / 200) * (600 + i % 200); })));
}

TYPED_TEST(Overlap, SharingOneElement) {
  auto a = counting<TypeParam>({9999});
  nd::view(a, range(4999, none)) = nd::view(a, range(0, 5000));
  EXPECT_TRUE(holds(a, tabulate(9999, [](int i) { return i < 4999 ? i : i - 4999; })));
}

TYPED_TEST(Overlap, IsDecidedByAddress) {
  auto a = counting<TypeParam>({10000});
  nd::adapt<TypeParam>(a.data() + 1, {9999}) += nd::adapt<TypeParam>(a.data(), {9999});
  EXPECT_TRUE(holds(a, tabulate(10000, [](int i) { return i == 0 ? 0 : 2 * i - 1; })));
}

TYPED_TEST(Overlap, WideningOverTheSameBytes) {
  auto words = counting<TypeParam>({10000});
  const auto bytes = nd::adapt<TypeParam>(reinterpret_cast<std::uint8_t*>(words.data()), {10000});
  const numbers expected = values_of(bytes);
  words = bytes;
  EXPECT_TRUE(holds(words, expected));
}

TYPED_TEST(Overlap, InPlaceUpdatesMakeNoTemporary) {
  auto a = counting<TypeParam>({2, 2});
  const auto b = counting<TypeParam>({2, 2});
  EXPECT_TRUE(is_fused([&] { a += b; }));
  EXPECT_TRUE(is_fused([&] { a = a * a + a; }));
  EXPECT_TRUE(is_fused([&] { nd::flip(nd::transpose(a)) += 1; }));
  EXPECT_TRUE(is_fused([&] { a += nd::adapt<TypeParam>(a.data(), {2, 2}); }));
  EXPECT_TRUE(holds(a, {2, 14, 42, 86}));
}

TYPED_TEST(Overlap, DisjointPartsMakeNoTemporary) {
  auto a = counting<TypeParam>({3, 3});
  EXPECT_EQ(cost_of([&] { nd::view(a, all(), 0) = nd::view(a, all(), 2); }).temporaries, 0);
  EXPECT_TRUE(holds(a, {2, 1, 2, 5, 4, 5, 8, 7, 8}));
  EXPECT_TRUE(is_fused([&] { nd::view(a, 1) = nd::view(a, 0) + nd::flip(nd::view(a, 2)); }));
  EXPECT_TRUE(holds(a, {2, 1, 2, 10, 8, 10, 8, 7, 8}));
}

TYPED_TEST(Overlap, RedBlackUpdatesMakeNoTemporary) {
  auto line = counting<TypeParam>({7});
  EXPECT_TRUE(is_fused([&] {
    nd::view(line, range(1, -1, 2)) =
        nd::view(line, range(0, -2, 2)) + nd::view(line, range(2, none, 2));
  }));
  EXPECT_TRUE(holds(line, {0, 2, 2, 6, 4, 10, 6}));

  for (const int side : {8, 9}) {
    auto grid = counting<TypeParam>({side, side});
    const auto shifted = [&](int down, int right) {
      return nd::view(grid, range(1 + down, side - 1 + down, 2),
                      range(1 + right, side - 1 + right, 2));
    };
    EXPECT_TRUE(is_fused([&] {
      shifted(0, 0) = shifted(-1, 0) + shifted(1, 0) + shifted(0, -1) + shifted(0, 1);
    })) << side;
    EXPECT_TRUE(holds(grid, tabulate(side * side, [&](int i) {
                        const auto red = [&](int at) { return at % 2 == 1 && at < side - 1; };
                        return red(i / side) && red(i % side) ? 4 * i : i;
                      })));
  }
}

TYPED_TEST(Overlap, AnOutputThatOverlapsItselfIsRefused) {
  auto a = counting<TypeParam>({5});
  const auto repeated = nd::adapt<TypeParam>(a.data(), {3, 2}, {0, 1});
  const auto sliding = nd::adapt<TypeParam>(a.data(), {2, 3}, {2, 1});
  EXPECT_TRUE(throws<nd::shape_error>([&] { repeated = 9; }, {"overlap"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { sliding += 9; }, {"overlap"}));
  EXPECT_TRUE(throws<nd::shape_error>(
      [&] { nd::copy(repeated, counting<nd::space::host>({3, 2})); }, {"overlap"}));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4}));
}

TYPED_TEST(Overlap, AZeroStrideOnAnAxisOfExtentOneIsHarmless) {
  auto a = counting<TypeParam>({3});
  nd::adapt<TypeParam>(a.data(), {1, 2}, {0, 1}) = 9;
  EXPECT_TRUE(holds(a, {9, 9, 2}));
}

TYPED_TEST(Overlap, OutputsThatOverlapEachOtherAreRefused) {
  auto a = counting<TypeParam>({3});
  const auto other = counting<TypeParam>({4});
  EXPECT_TRUE(throws<nd::shape_error>(
      [&] { nd::assign(nd::outputs(nd::view(a, range(0, 2)), nd::view(a, range(1, 3))), 8, 9); },
      {"outputs 0 and 1", "overlap"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::assign(nd::outputs(a, a), other, other); },
                                      {"the same array"}));
  EXPECT_TRUE(holds(a, {0, 1, 2}));
}

}  // namespace
