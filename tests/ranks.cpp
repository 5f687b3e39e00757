// The extremes of shape: rank 0, rank 16 and no elements.
#include <array>
#include <cstdint>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using RankZero = InSpace<Space>;
TYPED_TEST_SUITE(RankZero, AllSpaces);

TYPED_TEST(RankZero, HoldsOneElement) {
  nd::ndarray<int, 0, TypeParam> a = 3;
  const auto copy = a;
  a += a * copy;
  EXPECT_EQ(a.size(), 1);
  EXPECT_EQ(a.item(), 12);
  EXPECT_TRUE(holds(copy, {}, {3}));
  EXPECT_TRUE(a > copy);
  EXPECT_FALSE(nd::eval(a == copy));
}

TYPED_TEST(RankZero, BroadcastsAndReshapes) {
  const nd::ndarray<int, 0, TypeParam> a = 3;
  EXPECT_TRUE(holds(counting<TypeParam>({3}) * a, {0, 3, 6}));
  EXPECT_TRUE(holds(nd::flatten(a), {1}, {3}));
  EXPECT_TRUE(holds(nd::squeeze(nd::view(a + 1, nd::newaxis()), 0), {}, {4}));
  EXPECT_TRUE(holds(nd::flip(nd::transpose(a)), {}, {3}));
}

template <class Space>
using RankSixteen = InSpace<Space>;
TYPED_TEST_SUITE(RankSixteen, BothProcessors);

TYPED_TEST(RankSixteen, WorksWhenNoAxesMerge) {
  std::array<int, 16> shape{};
  shape.fill(2);
  const auto a = nd::eval(nd::reshape_view(counting<TypeParam>({1 << 16}), shape));
  auto out = a;
  nd::flip(out, {0, 15}) = nd::transpose(a) * 3 + a;

  numbers expected;
  for (int position = 0; position < 1 << 16; ++position) {
    const int source = position ^ 0x8001;
    int reversed = 0;
    for (int bit = 0; bit < 16; ++bit) reversed |= ((source >> bit) & 1) << (15 - bit);
    expected.emplace_back(reversed * 3 + source);
  }
  EXPECT_TRUE(holds(out, expected));
}

TYPED_TEST(RankSixteen, SlicesAndBroadcasts) {
  const auto a = counting<TypeParam>({2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3});
  EXPECT_TRUE(holds(a + counting<TypeParam>({3}), {0, 2, 4, 3, 5, 7}));
  EXPECT_TRUE(holds(nd::view(a, nd::newaxis(), nd::ellipsis(), 2), {2, 5}));
}

template <class Space>
using Empty = InSpace<Space>;
TYPED_TEST_SUITE(Empty, AllSpaces);

TYPED_TEST(Empty, ArraysKeepTheirShapeAndLaunchNothing) {
  using matrix = nd::ndarray<int, 2, TypeParam>;
  for (const auto& shape : {std::array<std::int64_t, 2>{0, 3}, {2, 0}, {0, 0}}) {
    for (const auto kind : {nd::order::row_major, nd::order::column_major, nd::order::pitched}) {
      const auto cost = cost_of([&] {
        auto a = matrix::from_shape(shape, kind);
        a = 1;
        a += nd::flip(a);
        const matrix copy = a;
        const auto returned = nd::to<TypeParam>(nd::to_host(a + copy));
        EXPECT_TRUE(holds(returned, {shape[0], shape[1]}, {}));
      });
      EXPECT_EQ(cost.launches, 0);
    }
  }
  EXPECT_NO_THROW(nd::synchronize());
}

TYPED_TEST(Empty, ExtentsBroadcastAgainstOne) {
  const auto none = counting<TypeParam>({0, 1});
  EXPECT_TRUE(holds(none + counting<TypeParam>({3}), {0, 3}, {}));
  EXPECT_TRUE(holds(nd::reshape_view(none, {5, 0}), {5, 0}, {}));
  EXPECT_TRUE(holds(nd::flatten(nd::transpose(none + 1)), {0}, {}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { return none + counting<TypeParam>({2, 1}); }));
}

TYPED_TEST(Empty, AnArrayWithAxesButNoStorageHasNoElements) {
  nd::ndarray<int, 2, TypeParam> a;
  nd::view(a) = 1;
  EXPECT_TRUE(holds(a, {0, 0}, {}));
  EXPECT_TRUE(holds(a + 1, {0, 0}, {}));
}

TYPED_TEST(Empty, SlicesWriteNothing) {
  auto a = counting<TypeParam>({2, 2});
  nd::view(a, nd::range(1, 1)) = 9;
  nd::copy(nd::view(a, nd::all(), nd::range(2, nd::none)), counting<nd::space::host>({2, 1}));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3}));
}

}  // namespace
