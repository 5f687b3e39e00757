// Arrays, views and expressions whose rank is known only at run time, and shapes in any range.
#include <array>
#include <cstddef>
#include <list>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using any_rank = nd::ndarray<int, nd::dynamic_rank, Space>;

template <class Space>
using DynamicRank = InSpace<Space>;
TYPED_TEST_SUITE(DynamicRank, BothProcessors);

TYPED_TEST(DynamicRank, TakesTheRankOfEachValue) {
  any_rank<TypeParam> a = 7;
  EXPECT_TRUE(holds(a, {}, {7}));
  a = {{1}, {2}};
  EXPECT_TRUE(holds(a, {2, 1}, {1, 2}));
  a = a * counting<TypeParam>({3, 1, 2});
  EXPECT_EQ(a.dimension(), 3U);
  EXPECT_TRUE(holds(a, {3, 2, 2}, {0, 1, 0, 2, 2, 3, 4, 6, 4, 5, 8, 10}));
  static_assert(decltype(a + counting<TypeParam>({2}))::rank == nd::dynamic_rank);
  a = 4;
  EXPECT_EQ(nd::sum(a).item(), 48);
}

TYPED_TEST(DynamicRank, BecomesAFixedRankOnlyIfItHasIt) {
  any_rank<TypeParam> a = counting<TypeParam>({2, 3});
  const nd::ndview<int, 2, TypeParam> whole = a;
  whole += 1;
  nd::ndarray<int, 2, TypeParam> matrix = a * 2;
  EXPECT_TRUE(holds(matrix, {2, 3}, {2, 4, 6, 8, 10, 12}));

  const auto row = nd::view(a, 0);
  EXPECT_TRUE(throws<nd::shape_error>([&] { matrix = row; }, {"rank 2", "(3,)"}));
  EXPECT_THROW(nd::assign(nd::outputs(matrix), row), nd::shape_error);
  EXPECT_THROW((nd::ndview<int, 3, TypeParam>(a)), nd::shape_error);
  EXPECT_THROW((nd::expr<int, 1, TypeParam>(a + 1)), nd::shape_error);
  EXPECT_THROW(nd::copy(row, nd::view(a, nd::range(0, 1))), nd::shape_error);
  EXPECT_TRUE(holds(matrix, {2, 3}, {2, 4, 6, 8, 10, 12}));
}

TYPED_TEST(DynamicRank, SlicesAndReducesAlongListsOfAxes) {
  const auto fixed = counting<TypeParam>({2, 3, 2});
  const any_rank<TypeParam> a = fixed;
  const std::vector<std::size_t> outer = {0, 2};
  EXPECT_TRUE(holds(nd::sum(a, {0, 2}), {3}, {14, 22, 30}));
  EXPECT_TRUE(holds(nd::sum(fixed, outer, nd::keep_dims), {1, 3, 1}, {14, 22, 30}));
  static_assert(decltype(nd::sum(fixed, outer))::rank == nd::dynamic_rank);
  EXPECT_TRUE(holds(nd::argmax(a), {}, {11}));
  EXPECT_TRUE(holds(nd::view(nd::transpose(a, std::list{2, 0, 1}), 1, 0), {3}, {1, 3, 5}));
  EXPECT_TRUE(holds(nd::view(nd::flip(a + 1), nd::ellipsis(), 0, 0), {2}, {12, 6}));
  EXPECT_TRUE(equals(nd::reshape_view(fixed, std::vector{-1, 4}).shape(), {3, 4}));
  EXPECT_TRUE(
      equals(nd::sliding_window_view(a, std::vector{2, 1}, outer).shape(), {1, 3, 2, 2, 1}));
}

TYPED_TEST(DynamicRank, ThrowsWhatAFixedRankRefusesToCompile) {
  const any_rank<TypeParam> a = counting<TypeParam>({2, 3});
  const auto index = nd::eval(nd::argmin(a));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::view(a, 0, 0, 0); }, {"3 slices", "(2, 3)"}));
  EXPECT_THROW(nd::view(a, 0, 0, index), nd::index_error);
  EXPECT_THROW(nd::view(a + 1, 0, 0, index), nd::index_error);
  EXPECT_THROW(nd::view(a, a), nd::shape_error);
  EXPECT_THROW(nd::transpose(a, {0}), nd::shape_error);
  EXPECT_THROW(nd::broadcast(a, {3}), nd::shape_error);
  EXPECT_THROW(nd::sum(a, {0, 1, 2}), nd::index_error);
  EXPECT_THROW(nd::diagonal(nd::view(a, 0)), nd::index_error);
  EXPECT_THROW(nd::cumsum(index, 0), nd::index_error);
  EXPECT_THROW(nd::sliding_window_view(a, 2), nd::shape_error);
  EXPECT_TRUE(throws<nd::shape_error>([&] { return static_cast<bool>(a == a); }, {"nd::all"}));
  EXPECT_TRUE(nd::all(a == a));

  const auto deepest = any_rank<TypeParam>::from_shape(std::vector(16, 1));
  EXPECT_THROW(any_rank<TypeParam>::from_shape(std::vector(17, 1)), nd::shape_error);
  EXPECT_THROW(nd::expand_dims(deepest, 0), nd::shape_error);
  EXPECT_THROW(nd::view(deepest, nd::newaxis()), nd::shape_error);
  EXPECT_THROW(nd::sliding_window_view(deepest, 1, 0), nd::shape_error);
}

TEST(DynamicRankOnHost, ChecksBracesAndIndices) {
  const nd::host_ndarray<double> a = {{{1, 2}}, {{3, 4.5}}};
  EXPECT_EQ(a(1, 0, 1), 4.5);
  EXPECT_EQ(std::vector(a.begin(), a.end()), (std::vector{1.0, 2.0, 3.0, 4.5}));
  EXPECT_TRUE(throws<nd::index_error>([&] { return a(1, 0); }, {"3 indices", "got 2"}));
  EXPECT_THROW((nd::host_ndarray<int>{{1, 2}, {3}}), nd::shape_error);
  EXPECT_THROW((nd::host_ndarray<int>{{1, 2}, 3}), nd::shape_error);
  EXPECT_THROW((nd::host_ndarray<int>{1, {2, 3}}), nd::shape_error);
}

TEST(ShapeConstructors, TakeRangesAndBracesThatCannotBeValues) {
  const std::vector<std::size_t> shape = {1, 2};
  EXPECT_TRUE(equals(nd::host_ndarray<std::size_t>(shape).shape(), {1, 2}));
  EXPECT_TRUE(holds(nd::host_ndarray<float, 2>(shape, 3), {1, 2}, {3, 3}));
  EXPECT_TRUE(holds(nd::host_ndarray<float>({2}, 3), {2}, {3, 3}));
  EXPECT_TRUE(holds(nd::host_ndarray<float>({2, 3}), {2}, {2, 3}));
  EXPECT_TRUE(holds(nd::host_ndarray<float, 1>({2}), {1}, {2}));
  EXPECT_TRUE(holds(nd::host_ndarray<float, 2>({{2, 3}}), {1, 2}, {2, 3}));
  EXPECT_TRUE(equals(nd::host_ndarray<float, 2>({2, 3}).shape(), {2, 3}));
  EXPECT_TRUE(equals(nd::host_ndarray<float>({2, 3}, nd::order::column_major).strides(), {1, 2}));
  EXPECT_THROW((nd::host_ndarray<float, 3>(shape)), nd::shape_error);
}

TEST(Extents, CompareAndConvertWhateverTheIntegers) {
  const nd::extents<2> fixed = {std::size_t{2}, 3};
  nd::extents<> any = fixed;
  const std::vector<std::size_t> list = fixed;
  const std::array<unsigned, 2> array = any;
  EXPECT_TRUE(fixed == list && list == any && array == fixed && any == fixed && fixed == fixed);
  const auto [rows, columns] = fixed;
  EXPECT_EQ(rows * columns, 6);

  any.insert(any.begin() + 1, -1);
  EXPECT_TRUE(equals(any, {2, -1, 3}));
  EXPECT_NE(any, fixed);
  any.erase(any.begin());
  EXPECT_NE(any, (std::vector<std::size_t>{-std::size_t{1}, 3}));
  EXPECT_TRUE(equals(any, {-1, 3}));
}

using DynamicRankInGraphs = OnGpu;

TEST_F(DynamicRankInGraphs, AFailedCaptureRestoresRanks) {
  nd::device_ndarray<int> a = {1, 2};
  nd::device_ndarray<int> b = {{3}, {4}};
  const auto swaps_once = [&] {
    a += 1;
    std::swap(a, b);
  };
  EXPECT_THROW(nd::capture(swaps_once), nd::capture_error);
  EXPECT_TRUE(holds(a, {2}, {1, 2}));
  EXPECT_TRUE(holds(b, {2, 1}, {3, 4}));
}

}  // namespace
