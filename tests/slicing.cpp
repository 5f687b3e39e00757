// Slicing gives NumPy's shapes and values, on arrays and on expressions alike.
#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::all;
using nd::none;
using nd::range;

template <class Space, bool Lazy>
struct source {
  using space = Space;

  /// 0, 1, 2 ... in row-major order.
  template <std::size_t N>
  static auto make(const std::int64_t (&shape)[N]) {
    auto a = counting<Space>(shape);
    if constexpr (Lazy) {
      return nd::eval(a + 1) - 1;
    } else {
      return a;
    }
  }
};

using Sources = testing::Types<source<nd::space::host, false>, source<nd::space::host, true>,
                               source<nd::space::device, false>, source<nd::space::device, true>>;
template <class Source>
using Slicing = InSpace<typename Source::space>;
TYPED_TEST_SUITE(Slicing, Sources);

TYPED_TEST(Slicing, RangesFollowNumPy) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  const struct {
    const char* notation;
    decltype(all()) slice;
    numbers expected;
  } cases[] = {
      {":", all(), {0, 1, 2, 3, 4}},
      {"1:-1", range(1, -1), {1, 2, 3}},
      {"-2:", range(-2, none), {3, 4}},
      {"::2", range(none, none, 2), {0, 2, 4}},
      {"1::3", range(1, none, 3), {1, 4}},
      {"::-1", range(none, none, -1), {4, 3, 2, 1, 0}},
      {"3:0:-2", range(3, 0, -2), {3, 1}},
      {"-99:99", range(-99, 99), {0, 1, 2, 3, 4}},
      {"99:-99:-3", range(99, -99, -3), {4, 1}},
      {"4:-1:-1", range(4, -1, -1), {}},
      {"3:1", range(3, 1), {}},
      {"5:", range(5, none), {}},
      {"-99::-1", range(-99, none, -1), {}},
      {"1::max", range(1, none, most), {1}},
      {"::min", range(none, none, -most - 1), {4}},
      {"3:SIZE_MAX", range(3, SIZE_MAX), {3, 4}},
  };
  const auto a = TypeParam::make({5});
  for (const auto& [notation, slice, expected] : cases) {
    EXPECT_TRUE(holds(nd::view(a, slice), expected)) << notation;
  }
}

TYPED_TEST(Slicing, IntegersDropAxes) {
  const auto a = TypeParam::make({2, 3});
  EXPECT_TRUE(holds(nd::view(a, 1), {3}, {3, 4, 5}));
  EXPECT_TRUE(holds(nd::view(a, all(), -1), {2}, {2, 5}));
  EXPECT_TRUE(holds(nd::view(a, -2, 1), {}, {1}));
}

TYPED_TEST(Slicing, NewAxesAndEllipses) {
  const auto a = TypeParam::make({2, 2, 2});
  EXPECT_TRUE(holds(nd::view(a, nd::ellipsis(), 1), {2, 2}, {1, 3, 5, 7}));
  EXPECT_TRUE(holds(nd::view(a, 1, nd::ellipsis(), 0, nd::newaxis()), {2, 1}, {4, 6}));
  EXPECT_TRUE(holds(nd::view(a, nd::newaxis(), 1, 0, nd::ellipsis(), all()), {1, 2}, {4, 5}));
}

TYPED_TEST(Slicing, SlicesCompose) {
  const auto inner = nd::view(TypeParam::make({4, 5}), range(none, none, -1), range(1, none));
  EXPECT_TRUE(holds(nd::view(inner, range(1, none, 2), range(none, none, -3)), {14, 11, 4, 1}));
}

TYPED_TEST(Slicing, AxesPermute) {
  const auto a = TypeParam::make({2, 1, 3});
  EXPECT_TRUE(holds(nd::transpose(a), {3, 1, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(nd::transpose(a, {1, -1, 0}), {1, 3, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(nd::swapaxes(a, 0, -2), {1, 2, 3}, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(nd::moveaxis(a, -1, 0), {3, 2, 1}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(nd::moveaxis(a, 0, 2), {1, 3, 2}, {0, 3, 1, 4, 2, 5}));
}

TYPED_TEST(Slicing, Flip) {
  const auto a = TypeParam::make({2, 3});
  EXPECT_TRUE(holds(nd::flip(a, 0), {3, 4, 5, 0, 1, 2}));
  EXPECT_TRUE(holds(nd::flip(a, -1), {2, 1, 0, 5, 4, 3}));
  EXPECT_TRUE(holds(nd::flip(a, {1, 0}), {5, 4, 3, 2, 1, 0}));
  EXPECT_TRUE(holds(nd::flip(a), {5, 4, 3, 2, 1, 0}));
}

TYPED_TEST(Slicing, Broadcast) {
  const auto column = TypeParam::make({2, 1});
  EXPECT_TRUE(holds(nd::broadcast(column, {2, 2, 2}), {2, 2, 2}, {0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_TRUE(holds(nd::broadcast(column, {2, 0}), {2, 0}, {}));
}

TYPED_TEST(Slicing, Reshape) {
  const auto a = TypeParam::make({2, 4});
  EXPECT_TRUE(holds(nd::reshape_view(a, {-1, 2}), {4, 2}, {0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_TRUE(holds(nd::flatten(nd::flip(a)), {8}, {7, 6, 5, 4, 3, 2, 1, 0}));
  EXPECT_TRUE(holds(nd::flatten(nd::view(a, all(), range(0, 4, 2))), {0, 2, 4, 6}));
  EXPECT_TRUE(holds(nd::reshape_view(nd::transpose(a), {2, 2, 2}), {0, 4, 1, 5, 2, 6, 3, 7}));
}

TYPED_TEST(Slicing, AxesOfExtentOneComeAndGo) {
  const auto a = TypeParam::make({1, 2, 1});
  EXPECT_TRUE(holds(nd::squeeze(a, -1), {1, 2}, {0, 1}));
  EXPECT_TRUE(holds(nd::squeeze(a, {2, 0}), {2}, {0, 1}));
  EXPECT_TRUE(holds(nd::expand_dims(nd::squeeze(a, 0), 0), {1, 2, 1}, {0, 1}));
  EXPECT_TRUE(holds(nd::expand_dims(nd::squeeze(a, 0), -1), {2, 1, 1}, {0, 1}));
}

TYPED_TEST(Slicing, Diagonal) {
  const auto a = TypeParam::make({3, 4});
  EXPECT_TRUE(holds(nd::diagonal(a), {0, 5, 10}));
  EXPECT_TRUE(holds(nd::diagonal(a, 2), {2, 7}));
  EXPECT_TRUE(holds(nd::diagonal(a, -1), {4, 9}));
  EXPECT_TRUE(holds(nd::diagonal(a, 1, 1, 0), {4, 9}));
  EXPECT_TRUE(holds(nd::diagonal(a, 9), {0}, {}));
  EXPECT_TRUE(
      holds(nd::diagonal(TypeParam::make({2, 3, 2}), 0, 0, -1), {3, 2}, {0, 7, 2, 9, 4, 11}));
}

template <class Space>
using SlicedExpressions = InSpace<Space>;
TYPED_TEST_SUITE(SlicedExpressions, BothProcessors);

TYPED_TEST(SlicedExpressions, ReachThroughBroadcasts) {
  const auto table = counting<TypeParam>({3, 1}) * 10 + counting<TypeParam>({4});
  static_assert(std::is_same_v<decltype(nd::view(table, 0)), nd::expr<int, 1, TypeParam>>);
  EXPECT_TRUE(holds(nd::view(table, 2), {20, 21, 22, 23}));
  EXPECT_TRUE(holds(nd::view(table, all(), 3), {3, 13, 23}));
  EXPECT_TRUE(holds(nd::diagonal(table, 1), {1, 12, 23}));
  EXPECT_TRUE(
      holds(nd::view(nd::transpose(table), range(3, 1, -1), range(1, 3)), {13, 23, 12, 22}));
}

TYPED_TEST(SlicedExpressions, StayOneKernel) {
  const auto a = counting<TypeParam>({2, 3});
  nd::ndarray<int, 2, TypeParam> out;
  EXPECT_TRUE(is_fused([&] { out = nd::flip(nd::transpose(a * a), 0) + 1; }));
  EXPECT_TRUE(holds(out, {5, 26, 2, 17, 1, 10}));
  EXPECT_TRUE(is_fused([&] { out = nd::reshape_view(a * a, {3, 2}); }));
  EXPECT_TRUE(holds(out, {0, 1, 4, 9, 16, 25}));
}

TYPED_TEST(SlicedExpressions, OneExpressionCanBeSlicedTwoWays) {
  const auto a = counting<TypeParam>({5});
  const auto squares = a * a;
  EXPECT_TRUE(
      holds(nd::view(squares, range(1, none)) - nd::view(squares, range(0, -1)), {1, 3, 5, 7}));
}

TYPED_TEST(SlicedExpressions, ReshapeMaterialisesWhatStridesCannotExpress) {
  const auto flat = nd::flatten(nd::transpose(counting<TypeParam>({2, 3})) + 1);
  nd::ndarray<int, 1, TypeParam> out;
  EXPECT_EQ(cost_of([&] { out = flat + nd::flip(flat) * 10; }).temporaries, 1);
  EXPECT_TRUE(holds(out, {61, 34, 52, 25, 43, 16}));
  EXPECT_TRUE(holds(nd::view(flat, range(1, none, 2)), {4, 5, 6}));
  EXPECT_TRUE(
      holds(nd::flatten(nd::transpose(nd::reshape_view(flat, {2, 3})) + 1), {2, 6, 5, 4, 3, 7}));
}

TEST(SlicedViews, OnlyChangeThePointerAndStrides) {
  auto a = nd::host_ndarray<int, 3>::from_shape({4, 5, 6});
  const auto window = nd::view(a, range(3, none, -2), 2, range(1, none, 3));
  EXPECT_EQ(window.data(), a.data() + 103);
  EXPECT_TRUE(equals(window.strides(), {-60, 3}));
  EXPECT_TRUE(equals(nd::broadcast(window, {7, 2, 2}).strides(), {0, -60, 3}));
  EXPECT_TRUE(equals(nd::transpose(a, std::array{2, 0, 1}).strides(), {1, 30, 6}));
}

}  // namespace
