// Views by lists of indices, and reshapes that strides cannot express, on known values.
#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::all;
using nd::drop;
using nd::keep;
using nd::range;
using nd::view;

template <class Space>
class IndexViews : public InSpace<Space> {};
TYPED_TEST_SUITE(IndexViews, BothProcessors);

TYPED_TEST(IndexViews, EachListActsOnItsOwnAxis) {
  auto a = counting<TypeParam>({3, 4});
  const auto corners = view(a, keep(-1, 0), drop(1, 2, 1));
  EXPECT_TRUE(holds(corners, {2, 2}, {8, 11, 0, 3}));
  EXPECT_TRUE(holds(view(a + 1, keep(2, 2, 0), 1), {3}, {10, 10, 2}));
  EXPECT_TRUE(holds(view(a, nd::ellipsis(), drop(1), nd::newaxis()), {3, 3, 1},
                    {0, 2, 3, 4, 6, 7, 8, 10, 11}));
  EXPECT_TRUE(holds(view(a, keep(std::vector<int>{})), {0, 4}, {}));
  view(a, drop(0, 1, 2), keep(0, 1, 3)) = 7;
  view(a, keep(0, 0, 2), keep(0, 1, 3)) += 100;
  EXPECT_TRUE(holds(a, {100, 101, 2, 103, 4, 5, 6, 7, 108, 109, 10, 111}));
  EXPECT_TRUE(holds(corners, {108, 111, 100, 103}));
}

TYPED_TEST(IndexViews, TakeALongIrregularList) {
  auto a = counting<TypeParam>({2, 50});
  std::vector<int> columns(50);
  for (int i = 0; int& column : columns) column = i++ * 13 % 50;
  const auto mixed = view(a, all(), keep(columns));
  EXPECT_TRUE(holds(nd::row(mixed, 0), as_numbers(columns)));
  mixed = nd::arange(50);
  EXPECT_TRUE(holds(view(a, 1, keep(0, 13, 2, 37)), {0, 1, 4, 49}));
  EXPECT_TRUE(holds(nd::flatten(view(mixed, all(), range(1, 3))), {1, 2, 1, 2}));
  EXPECT_TRUE(holds(nd::flatten(view(a, all(), range(0, 2))), {0, 27, 0, 27}));
}

TYPED_TEST(IndexViews, ReadEverythingBeforeTheyWrite) {
  auto a = counting<TypeParam>({6});
  view(a, keep(1, 2, 4, 5)) = view(a, keep(0, 1, 2, 4));
  EXPECT_TRUE(holds(a, {0, 0, 1, 3, 2, 4}));
  a = view(a, keep(5, 3, 4, 2, 0, 1));
  EXPECT_TRUE(holds(a, {4, 3, 2, 1, 0, 0}));
  nd::index_view(a, a) = nd::cast<int>(a) + 1;
  EXPECT_TRUE(holds(a, {1, 2, 3, 4, 5, 0}));
}

TYPED_TEST(IndexViews, StayPutWhenTheirIndicesChange) {
  auto a = counting<TypeParam>({6});
  auto indices = array_of<TypeParam>({4, -1, 0});
  const auto slice = keep(indices);
  const auto chosen = view(a, slice);
  EXPECT_TRUE(holds(chosen, {4, 5, 0}));
  indices = 1;
  chosen *= 2;
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 8, 10}));
  EXPECT_TRUE(holds(view(a, slice), {8, 10, 0}));
  EXPECT_TRUE(holds(view(a, drop(indices)), {0, 2, 3, 8, 10}));
  EXPECT_TRUE(holds(view(a, keep(array_of<nd::space::host>({5, 1, 2}))), {10, 1, 2}));
}

TYPED_TEST(IndexViews, ExpressionsOverThemKeepTheirValues) {
  auto a = counting<TypeParam>({2, 3});
  const auto kept = view(a, 1, keep(2, 0, 1)) + 1;
  const auto flat = nd::flatten(nd::transpose(a)) + 1;
  nd::flatten(nd::transpose(a)).fill(9);
  EXPECT_TRUE(holds(kept, {6, 4, 5}));
  EXPECT_TRUE(holds(flat, {1, 4, 2, 5, 3, 6}));
  EXPECT_TRUE(holds(a, {9, 9, 9, 9, 9, 9}));
}

TYPED_TEST(IndexViews, ABadIndexWritesNothing) {
  auto a = counting<TypeParam>({3, 2});
  const auto indices = array_of<TypeParam>({2, 3, 1});
  EXPECT_TRUE(throws<nd::index_error>(
      [&] {
        view(nd::flatten(view(a, keep(indices))), keep(0, 2, 3, 5)) = -1;
        values_of(a);
      },
      {"view", "index 3", "extent 3"}));
  EXPECT_TRUE(holds(a, {0, 1, 2, -1, -1, 5}));
}

TYPED_TEST(IndexViews, ServeAsAnyDestination) {
  auto a = counting<TypeParam>({6});
  auto b = counting<TypeParam>({3});
  const auto chosen = view(a, keep(5, 0, 1));
  nd::assign(nd::outputs(chosen, b), b + 10, chosen);
  EXPECT_TRUE(holds(a, {11, 12, 2, 3, 4, 10}));
  EXPECT_TRUE(holds(b, {5, 0, 1}));
  nd::scatter_add(chosen, {0, 0, 2}, 100);
  nd::masked_view(chosen, chosen < 100) = 0;
  EXPECT_TRUE(holds(a, {0, 112, 2, 3, 4, 210}));
  nd::copy(chosen, array_of<nd::space::host>({7, 8, 9}));
  view(chosen, nd::argmax(b)).fill(-1);
  EXPECT_TRUE(holds(a, {8, 9, 2, 3, 4, -1}));
}

TYPED_TEST(IndexViews, FollowALoopsIndex) {
  auto a = counting<TypeParam>({8, 4});
  nd::iterate(7, [&](auto k) { view(a, k + 1, drop(1)) = view(view(a, all(), drop(1)), k) + 1; });
  EXPECT_TRUE(holds(nd::row(a, -1), {7, 29, 9, 10}));
  EXPECT_TRUE(holds(nd::col(a, 0), {0, 1, 2, 3, 4, 5, 6, 7}));
}

TYPED_TEST(IndexViews, NameSingleElements) {
  auto a = counting<TypeParam>({3, 4});
  const auto turned = nd::transpose(a);
  EXPECT_TRUE(holds(nd::index_view(a, {{1, 1}, {0, -1}, {2, 0}}), {5, 3, 8}));
  EXPECT_TRUE(holds(nd::index_view(turned * 2, {1, 3, 4}), {8, 2, 10}));
  EXPECT_TRUE(holds(nd::index_view(turned, counting<TypeParam>({2, 2})), {2, 2}, {0, 4, 8, 1}));
  nd::index_view(turned, std::vector<std::array<std::size_t, 2>>{{3, 0}, {0, 1}, {1, 2}}) = -1;
  EXPECT_TRUE(holds(a, {0, 1, 2, -1, -1, 5, 6, 7, 8, -1, 10, 11}));
}

TYPED_TEST(IndexViews, HaveComplexParts) {
  using complex = std::complex<float>;
  auto z = array_of<TypeParam, complex>({{1, 2}, {3, 4}, {5, 6}, {7, 8}});
  const auto chosen = view(nd::flip(z), keep(0, 1, 3));
  nd::imag(chosen) = -nd::real(chosen);
  EXPECT_TRUE(holds(z, {complex(1, -1), complex(3, 4), complex(5, -5), complex(7, -7)}));
}

TYPED_TEST(IndexViews, AnUnnamedFilterWritesToItsSource) {
  auto a = counting<TypeParam>({2, 3});
  nd::filter(a, a > 3) = 0;
  nd::filter(nd::transpose(a), nd::transpose(a) > 0) += array_of<TypeParam>({30, 10, 20});
  EXPECT_TRUE(holds(a, {0, 11, 22, 33, 0, 0}));
  nd::filter(a, a > 20) = nd::filter(a, a > 0 && a < 30);
  nd::filter(a, a > 99).fill(1);
  nd::filtration(a, a == 0) -= 1;
  auto named = nd::filter(a, a < 0);
  static_assert(std::is_same_v<decltype(named), nd::ndarray<int, 1, TypeParam>>);
  named = 5;
  EXPECT_TRUE(holds(a, {-1, 11, 11, 22, -1, -1}));
  EXPECT_TRUE(throws<nd::memory_error>([&] { nd::filter(a + 1, a > 0) = 0; }, {"is lost"}));
  EXPECT_TRUE(throws<nd::memory_error>([&] { nd::eval(named) += 1; }, {"is lost"}));
}

TYPED_TEST(IndexViews, AReshapeTakesAnyStrides) {
  auto a = nd::ndarray<int, 2, TypeParam>::from_shape({2, 3}, nd::order::pitched);
  nd::flatten(a) = nd::arange(6);
  const auto turned = nd::ravel(nd::transpose(a));
  EXPECT_TRUE(holds(turned, {0, 3, 1, 4, 2, 5}));
  nd::flatten(a) = turned;
  EXPECT_TRUE(holds(a, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(turned, {0, 4, 3, 2, 1, 5}));
  EXPECT_TRUE(holds(nd::reshape_view<nd::order::column_major>(a, {3, -1}), {0, 2, 4, 1, 3, 5}));
}

template <class Space>
class IndexViewElements : public InSpace<Space> {};
using SpacesOfTheCpu = testing::Types<nd::space::host, nd::space::managed>;
TYPED_TEST_SUITE(IndexViewElements, SpacesOfTheCpu);

TYPED_TEST(IndexViewElements, AreThoseOfTheArray) {
  auto a = counting<TypeParam>({3, 4});
  const auto chosen = view(a, keep(array_of<TypeParam>({2, 0})), drop(1));
  a *= 2;
  EXPECT_EQ(chosen(0, 1), 20);
  EXPECT_EQ(&chosen.at(1, 2), &a(0, 3));
  EXPECT_EQ(&view(a, nd::argmax(nd::col(a, 0)))(1), &a(2, 1));
  const auto before = a + 0;
  std::sort(chosen.begin(), chosen.end());
  EXPECT_TRUE(holds(a, {16, 2, 20, 22, 8, 10, 12, 14, 0, 18, 4, 6}));
  EXPECT_TRUE(holds(nd::row(before, 0), {0, 2, 4, 6}));
  const auto outlives_its_view = nd::flatten(nd::transpose(a)).cbegin();
  EXPECT_EQ(outlives_its_view[4], 10);
}

TYPED_TEST(IndexViewElements, AreFoundSinglyAndThenInATable) {
  auto a = counting<TypeParam>({100, 300});
  const auto flat = nd::flatten(nd::flip(nd::transpose(a), 1));
  for (int i = 0; i < 30000; i += 701) ASSERT_EQ(&flat(i), &a(99 - i % 100, i / 100));
}

TEST(IndexViewsOfForeignBools, TakeAnyByteForTrue) {
  std::uint8_t bytes[] = {2, 0, 255, 1};
  const auto flags = nd::adapt<nd::space::host>(reinterpret_cast<bool*>(bytes), {4});
  EXPECT_TRUE(holds(view(flags, keep(2, 0, 1)) + 0, {1, 1, 0}));
}

TEST(ReshapedViews, ServeAsViewsWhereStridesFit) {
  auto a = counting<nd::space::host>({3, 4});
  auto b = counting<nd::space::host>({3, 4});
  auto flat = nd::flatten(a);
  auto other = nd::flatten(b);
  EXPECT_EQ(flat.data(), a.data());
  EXPECT_TRUE(equals(view(flat, range(0, 12, 5)).strides(), {5}));
  EXPECT_TRUE(flat.is_contiguous());
  swap(flat, other);
  const nd::host_view<const int, 1> converted = flat;
  EXPECT_EQ(converted.data(), b.data());

  auto turned = nd::flatten(nd::transpose(a));
  EXPECT_FALSE(turned.has_strides() || turned.is_contiguous());
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::ndview{turned}; }, {"(4, 3)", "nd::eval"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { swap(flat, turned); }));
}

TEST(RunTimeSlices, TakeEverySliceOfAView) {
  using namespace nd::placeholders;
  auto a = counting<nd::space::host>({2, 3, 4});
  nd::xstrided_slice_vector slices = {1, _n};
  slices.emplace_back(_e);
  slices.emplace_back(_r | _ | _ | -3);
  EXPECT_TRUE(holds(nd::strided_view(a, slices), {1, 3, 2}, {15, 12, 19, 16, 23, 20}));
  EXPECT_TRUE(holds(nd::strided_view(-a, {_a, range(2, _, nd::xnone()), 1}), {2, 1}, {-9, -21}));
  EXPECT_TRUE(holds(nd::squeeze(view(a, _r | 1 | _, _a, _r | _ | 1)), {3}, {12, 16, 20}));
  EXPECT_TRUE(holds(nd::dynamic_view(a, {0, keep(2, 0), drop(1)}), {2, 3}, {8, 10, 11, 0, 2, 3}));
  EXPECT_TRUE(holds(nd::eval<nd::space::host>(nd::broadcast(7, {2, 1})), {2, 1}, {7, 7}));
}

TEST(RunTimeSlices, MadeUpStridesStayInTheirStorage) {
  auto a = counting<nd::space::host>({2, 3});
  EXPECT_TRUE(holds(nd::strided_view(a, {2, 2}, {1, 2}, 1), {2, 2}, {1, 3, 2, 4}));
  EXPECT_TRUE(holds(nd::strided_view(nd::row(a, 1), {3}, {-2}, 2), {5, 3, 1}));
  EXPECT_TRUE(holds(nd::strided_view(nd::transpose(a) + 1, {2, 2}, {1, 2}, 1), {4, 5, 2, 3}));
  const auto refuses = [](const auto& source, std::int64_t stride, std::int64_t offset) {
    return throws<nd::index_error>([&] { nd::strided_view(source, {3}, {stride}, offset); },
                                   {"strided_view", "outside"});
  };
  EXPECT_TRUE(refuses(a, 2, 2));
  EXPECT_TRUE(refuses(a, -1, 1));
  EXPECT_TRUE(refuses(a, std::numeric_limits<std::int64_t>::min(), 0));
  EXPECT_TRUE(refuses(a + 1, 3, 0));
}

TEST(RunTimeSlices, MistakesNameTheirCause) {
  nd::host_ndarray<int> a = counting<nd::space::host>({2, 3, 4});
  using nd::index_error, nd::shape_error;
  EXPECT_TRUE(throws<index_error>([&] { view(a, 0, keep(0, 3)); }, {"index 3", "extent 3"}));
  EXPECT_TRUE(throws<index_error>([&] { view(a, drop(-3)); }, {"index -3", "extent 2"}));
  EXPECT_TRUE(throws<index_error>([&] { nd::dynamic_view(a, {0, 0, 0, keep(0)}); }, {"too many"}));
  EXPECT_TRUE(throws<index_error>([&] { nd::index_view(a, {{0, 0}}); }, {"(0, 0)", "(2, 3, 4)"}));
  EXPECT_TRUE(throws<shape_error>([&] { nd::row(a, 0); }, {"row", "(2, 3, 4)"}));
  EXPECT_TRUE(throws<shape_error>([&] { view(a, 0, 0, drop(1)) = nd::arange(4); }, {"(4", "(3"}));
  EXPECT_TRUE(holds(a, values_of(counting<nd::space::host>({2, 3, 4}))));
}

}  // namespace
