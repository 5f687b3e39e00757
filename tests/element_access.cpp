// Single elements and iterators of arrays and views.
#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <numeric>
#include <random>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using ElementAccess = InSpace<Space>;
TYPED_TEST_SUITE(ElementAccess, SpacesWithElements);

template <class It>
numbers visited(const It& first, const It& last) {
  return {first, last};
}

template <class A>
void expect_every_form_finds_its_element(A a) {
  const std::vector<std::size_t> index = {1, 0, 2};
  EXPECT_EQ(a(1, 0, 2), 14);
  EXPECT_EQ(a.unchecked(1U, 0L, short{2}), 14);
  EXPECT_EQ(a.at(1, 0, 2), 14);
  EXPECT_EQ(a[index], 14);
  EXPECT_EQ((a[{1, 0, 2}]), 14);
  EXPECT_EQ(a.element(index.begin(), index.end()), 14);
  EXPECT_EQ(a.periodic(-1, 6, -6), 14);
  EXPECT_EQ(a.periodic(0U - 1, std::size_t{0} - 3, 2), 14);
  EXPECT_EQ(a.flat(14), 14);
  EXPECT_EQ(a.front(), 0);
  EXPECT_EQ(a.back(), 23);
  EXPECT_TRUE(a.in_bounds(1, 2, 3));
  EXPECT_FALSE(a.in_bounds(1, 3, 0));
  EXPECT_FALSE(a.in_bounds(-1, 0, 0));
  EXPECT_TRUE(throws<nd::index_error>([&] { a.at(0, 3, 0); }, {"out of range", "(2, 3, 4)"}));
}

TYPED_TEST(ElementAccess, HasEveryFormOnEveryKindOfOperand) {
  const auto a = counting<TypeParam>({2, 3, 4});
  nd::ndarray<int, 3, TypeParam> pitched(a.shape(), nd::order::pitched);
  pitched = a;
  const auto turned = nd::eval(nd::transpose(a));
  expect_every_form_finds_its_element(pitched);
  expect_every_form_finds_its_element(nd::ndarray<int, nd::dynamic_rank, TypeParam>(a));
  expect_every_form_finds_its_element(nd::transpose(turned));
  expect_every_form_finds_its_element(2 * a - a);
}

TYPED_TEST(ElementAccess, WritesThroughEveryForm) {
  nd::ndarray<int, 2, TypeParam> a({2, 3}, 0);
  a.front() = 1;
  a[{0, 1}] = 2;
  a.flat(2) = 3;
  nd::view(a, 1)[0] = 4;
  a.periodic(-1, 4) = 5;
  a.back() = 6;
  EXPECT_TRUE(holds(a * 1, {1, 2, 3, 4, 5, 6}));
  static_assert(std::is_same_v<decltype(std::as_const(a)[{0, 1}]), const int&>);
  static_assert(std::is_same_v<decltype(nd::view(std::as_const(a), 0).front()), const int&>);
  static_assert(std::is_same_v<decltype((a + 1).front()), int>);
}

TYPED_TEST(ElementAccess, SeesEachStatementInALoop) {
  nd::ndarray<int, 1, TypeParam> a({1 << 20}, 0);
  for (int step = 1; step <= 20; ++step) {
    a += 1;
    ASSERT_EQ(a((1 << 20) - 1), 2 * step - 1);
    a((1 << 20) - 1) += 1;
  }
}

TYPED_TEST(ElementAccess, SavesEachNewExpressionBeforeAWrite) {
  auto a = counting<TypeParam>({3});
  for (int step = 0; step < 3; ++step) {
    a(0) = step;
    const auto before = a + 0;
    a(0) = -1;
    EXPECT_TRUE(holds(before, {step, 1, 2}));
  }
}

TYPED_TEST(ElementAccess, AnAccessorWaitsAndSavesOnce) {
  nd::ndarray<int, nd::dynamic_rank, TypeParam> a = counting<TypeParam>({2, 3}) + 1;
  const auto before = a + 0;
  const auto turned = nd::accessor<2>(nd::transpose(a));
  turned(2, 0) += turned(0, 1);
  EXPECT_TRUE(holds(a, {1, 2, 7, 4, 5, 6}));
  EXPECT_TRUE(holds(before, {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::accessor<3>(a); }, {"accessor", "rank 3"}));
  static_assert(std::is_same_v<decltype(nd::accessor<2>(std::as_const(a))(0, 0)), const int&>);
}

TEST(ElementForms, FlatFollowsAColumnMajorArraysMemory) {
  nd::host_ndarray<int, 2> a({2, 3}, nd::order::column_major);
  nd::copy(a, counting<nd::space::host>({2, 3}));
  EXPECT_EQ(a.flat(1), 3);
  EXPECT_EQ(nd::view(a, nd::all()).flat(1), 1);
}

TEST(ElementForms, ElementBroadcasts) {
  const auto column = counting<nd::space::host>({3, 1});
  const std::array index = {7, 2, 5};
  EXPECT_EQ(column.element(index.begin(), index.end()), 2);
  EXPECT_EQ(column.element(index.begin(), index.begin() + 1), 0);
}

TEST(ElementForms, RefusesWhatHasNoElement) {
  nd::host_ndarray<int> a = {{1, 2}, {3, 4}};
  EXPECT_TRUE(throws<nd::index_error>([&] { a(1); }, {"needs 2 indices, but got 1"}));
  EXPECT_THROW(a(), nd::index_error);
  EXPECT_THROW((a[{0, 0, 0}]), nd::index_error);
  EXPECT_THROW(a.periodic(1), nd::index_error);
  EXPECT_THROW((a + 1)(0), nd::index_error);
  EXPECT_THROW(a.shape(2), nd::index_error);
  a.resize({2, 0});
  EXPECT_THROW(a.front(), nd::index_error);
  EXPECT_THROW(a.back(), nd::index_error);
  EXPECT_THROW(a.periodic(1, 1), nd::index_error);
  nd::host_ndarray<int> none;
  EXPECT_THROW(none(0), nd::error);
  EXPECT_EQ(none.begin(), none.end());
}

TEST(Iterators, VisitInEitherOrderAndDirection) {
  auto a = counting<nd::space::host>({2, 3});
  constexpr auto columns = nd::order::column_major;
  EXPECT_EQ(visited(a.rbegin(), a.rend()), (numbers{5, 4, 3, 2, 1, 0}));
  EXPECT_EQ(visited(a.begin<columns>(), a.end<columns>()), (numbers{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(visited(a.crbegin<columns>(), a.crend<columns>()), (numbers{5, 2, 4, 1, 3, 0}));
  const auto e = nd::view(a, 1) + 1;
  EXPECT_EQ(visited(e.begin({2, 3}), e.end({2, 3})), (numbers{4, 5, 6, 4, 5, 6}));
  EXPECT_THROW(e.begin({2, 2}), nd::shape_error);
  EXPECT_TRUE(a.end() == a.data() + 6 && a.data() != a.end());
  EXPECT_EQ(decltype(a)::const_iterator(a.begin() + 4)[1], 5);
  static_assert(std::random_access_iterator<decltype(a.begin())>);
  static_assert(std::random_access_iterator<decltype(e.begin())>);
}

TEST(Iterators, AgreeWithACopyWhateverTheStrides) {
  std::mt19937 random(18);
  const auto below = [&](std::int64_t n) { return static_cast<std::int64_t>(random()) % n; };
  const nd::host_ndarray<int> whole = counting<nd::space::host>({4, 3, 1, 4});
  for (int trial = 0; trial < 300; ++trial) {
    const auto some = [&](int extent) {
      const std::int64_t step = std::array{1, 1, 1, 2, -1}[static_cast<std::size_t>(below(5))];
      return nd::range(below(2) == 0 ? 0 : below(extent), step > 0 ? extent - below(2) : -9, step);
    };
    std::vector<int> axes = {0, 1, 2, 3};
    if (trial % 2 == 0) std::ranges::shuffle(axes, random);
    const auto part = nd::transpose(nd::view(whole, some(4), some(3), some(1), some(4)), axes);
    const numbers expected = values_of(part);
    ASSERT_EQ(visited(part.begin(), part.end()), expected);
    ASSERT_EQ(visited(part.rbegin(), part.rend()), numbers(expected.rbegin(), expected.rend()));
    auto at = part.end();
    for (std::int64_t jump = 0; jump < part.size(); ++jump) {
      const std::int64_t place = below(part.size());
      at += place - (at - part.begin());
      ASSERT_EQ(number(*at), expected[static_cast<std::size_t>(place)]);
      ASSERT_EQ(part.flat(place), *at);
    }
  }
}

}  // namespace
