// `empty`, and changing an array's shape in place.
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using Resizing = InSpace<Space>;
TYPED_TEST_SUITE(Resizing, BothProcessors);

TYPED_TEST(Resizing, ReshapeMovesNothingAndDetachesNothing) {
  nd::ndarray<int, nd::dynamic_rank, TypeParam> a = counting<TypeParam>({6});
  const auto tail = nd::view(a, nd::range(4, 6));
  const auto doubled = a * 2;
  const int* const first = a.data();
  EXPECT_EQ(&a.reshape({-1, 1, 3}), &a);
  EXPECT_EQ(a.data(), first);
  EXPECT_TRUE(holds(a, {2, 1, 3}, {0, 1, 2, 3, 4, 5}));
  a += 1;
  EXPECT_TRUE(holds(tail, {2}, {5, 6}));
  EXPECT_TRUE(holds(doubled, {6}, {0, 2, 4, 6, 8, 10}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { a.reshape({4, -1}); }, {"6 elements"}));
  EXPECT_TRUE(
      holds(std::move(a).reshape(std::vector<std::size_t>{3, 2}), {3, 2}, {1, 2, 3, 4, 5, 6}));
}

TYPED_TEST(Resizing, ReshapeFollowsTheOrder) {
  for (const auto kind : {nd::order::column_major, nd::order::pitched}) {
    nd::ndarray<int, 2, TypeParam> a({2, 3}, kind);
    nd::copy(a, counting<TypeParam>({2, 3}));
    a.reshape({3, 2});
    EXPECT_EQ(a.strides(), (decltype(a)::from_shape({3, 2}, kind).strides()));
    EXPECT_TRUE(holds(
        a, kind == nd::order::pitched ? numbers{0, 1, 2, 3, 4, 5} : numbers{0, 4, 3, 2, 1, 5}));
  }
}

TYPED_TEST(Resizing, ResizeKeepsTheElementsOnlyIfTheyAreAsMany) {
  auto a = counting<TypeParam>({2, 3});
  const auto row = nd::view(a, 1);
  a.resize({3, 2});
  EXPECT_TRUE(holds(a, {3, 2}, {0, 1, 2, 3, 4, 5}));
  a.resize({2, 2}, nd::order::column_major);
  a = 9;
  EXPECT_TRUE(a.is_contiguous(nd::order::column_major));
  EXPECT_TRUE(holds(row, {3, 4, 5}));
  EXPECT_THROW(a.resize({-1, 2}), nd::shape_error);
  EXPECT_THROW(a.resize(std::vector{4}), nd::shape_error);
  EXPECT_TRUE(holds(a, {2, 2}, {9, 9, 9, 9}));
}

TYPED_TEST(Resizing, EmptyMakesAnArrayToFill) {
  auto a = nd::empty<float, TypeParam>({2, 3}, nd::order::column_major);
  auto b = nd::empty_like(a);
  static_assert(std::is_same_v<decltype(b), nd::ndarray<float, 2, TypeParam>>);
  EXPECT_EQ(b.strides(), (std::vector{1, 2}));
  EXPECT_NE(b.data(), a.data());
  EXPECT_EQ(nd::empty_like(nd::transpose(a) > 0).shape(), (std::vector{3, 2}));
  EXPECT_EQ((nd::empty<int, TypeParam>(std::vector<std::size_t>{4, 1, 2}).size()), 8);
}

TEST(ResizingOnHost, AViewReshapesWhereStridesAllow) {
  auto a = counting<nd::space::host>({2, 4});
  nd::host_view<int> even = nd::view(a, nd::all(), nd::range(0, 4, 2));
  EXPECT_TRUE(holds(even.reshape({-1}), {4}, {0, 2, 4, 6}));
  nd::host_view<int> turned = nd::transpose(a);
  EXPECT_THROW(turned.reshape({8}), nd::shape_error);
}

TEST(ResizingOnHost, AnArrayWithNoStorageHasNothingToReshape) {
  nd::host_ndarray<int> none;
  EXPECT_THROW(none.reshape({1}), nd::error);
  none.resize({2});
  EXPECT_EQ(none.size(), 2);
}

TEST(ResizingOnHost, ADerivedClassIsAnArray) {
  struct image : nd::host_ndarray<int, 2> {
    using ndarray::ndarray;
  };
  image picture({1, 2}, 3);
  const int* const first = picture.data();
  EXPECT_TRUE(holds(picture + nd::view(picture, 0), {6, 6}));
  const nd::host_ndarray<int, 2> taken = std::move(picture);
  EXPECT_EQ(taken.data(), first);
}

using ResizingInGraphs = OnGpu;

TEST_F(ResizingInGraphs, AGraphFollowsAReshapeButNotNewStorage) {
  nd::device_ndarray<int> a = counting<nd::space::device>({4});
  const nd::graph step = nd::capture([&] { a += 1; });
  a.reshape({2, 2});
  step.launch();
  EXPECT_TRUE(holds(a, {2, 2}, {1, 2, 3, 4}));
  const auto ends_reshaped = [&] {
    a += 1;
    a.reshape({4});
  };
  EXPECT_THROW(nd::capture(ends_reshaped), nd::capture_error);
  EXPECT_TRUE(holds(a, {2, 2}, {1, 2, 3, 4}));
  a.resize({5});
  EXPECT_THROW(step.launch(), nd::capture_error);
}

TEST_F(ResizingInGraphs, ALoopMayReshapeThereAndBack) {
  nd::device_ndarray<int> a = counting<nd::space::device>({4});
  const auto row = array_of<nd::space::device>({1, 2});
  nd::iterate(50, [&] {
    a.reshape({2, 2}) += row;
    a.reshape({4});
  });
  EXPECT_TRUE(holds(a, {4}, {50, 101, 52, 103}));
}

}  // namespace
