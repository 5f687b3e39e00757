// Arrays are values, and views and expressions share their storage.
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using int_matrix = nd::ndarray<int, 2, Space>;

static_assert(std::is_nothrow_move_constructible_v<int_matrix<nd::space::device>>);
static_assert(std::is_nothrow_swappable_v<int_matrix<nd::space::device>>);

// So that functions can be overloaded on rank.
static_assert(std::is_convertible_v<nd::expr<int, 2>, int_matrix<nd::space::device>>);
static_assert(!std::is_convertible_v<nd::expr<int, 1>, int_matrix<nd::space::device>>);

template <class Space>
using Storage = InSpace<Space>;
TYPED_TEST_SUITE(Storage, AllSpaces);

TYPED_TEST(Storage, BracesHoldValues) {
  const int_matrix<TypeParam> a = {{1, 2, 3}, {4, 5, 6}};
  const nd::ndarray<int, 1, TypeParam> not_a_shape = {2, 3};
  EXPECT_TRUE(holds(a, {2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(holds(not_a_shape, {2}, {2, 3}));
}

TYPED_TEST(Storage, EachOrderHasItsStridesAndTheSameValues) {
  const auto made_in = [](nd::order kind) {
    auto a = int_matrix<TypeParam>::from_shape({2, 3}, kind);
    a = {{1, 2, 3}, {4, 5, 6}};
    EXPECT_TRUE(holds(a, {1, 2, 3, 4, 5, 6}));
    return a;
  };
  EXPECT_TRUE(equals(made_in(nd::order::row_major).strides(), {3, 1}));
  EXPECT_TRUE(equals(made_in(nd::order::column_major).strides(), {1, 2}));
  const auto pitched = made_in(nd::order::pitched);
  EXPECT_TRUE(equals(pitched.strides(), {512 / sizeof(int), 1}));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pitched.data()) % 512, 0U);
}

TYPED_TEST(Storage, IsCountedUntilItsLastUserGoes) {
  const std::int64_t before = nd::stats().bytes_in_use;
  {
    nd::ndview<int, 1, TypeParam> row;
    row.rebind(nd::view(int_matrix<TypeParam>::from_shape({100, 100}), 3));
    EXPECT_GE(nd::stats().bytes_in_use - before, 40000);
  }
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

template <class Space>
using Ownership = InSpace<Space>;
TYPED_TEST_SUITE(Ownership, BothProcessors);

TYPED_TEST(Ownership, ShapesMixIntegerTypes) {
  const std::size_t rows = 2;
  const short columns = 3;
  const auto a = int_matrix<TypeParam>::from_shape({rows, columns});
  EXPECT_TRUE(equals(a.shape(), {2, 3}));
  EXPECT_EQ(a.shape(-1), 3);
  EXPECT_EQ(a.size(), 6);
  static_assert(int_matrix<TypeParam>::dimension() == 2);
}

TYPED_TEST(Ownership, CopiesAreIndependent) {
  auto original = counting<TypeParam>({2, 2});
  const auto constructed = original;
  int_matrix<TypeParam> assigned;
  assigned = original;
  original.fill(9);
  EXPECT_TRUE(holds(constructed, {0, 1, 2, 3}));
  EXPECT_TRUE(holds(assigned, {0, 1, 2, 3}));
}

TYPED_TEST(Ownership, MovesHandOverTheStorage) {
  auto first = counting<TypeParam>({2, 2});
  const int* storage = first.data();
  auto second = std::move(first);
  auto third = counting<TypeParam>({2, 2});
  third = std::move(second);
  EXPECT_EQ(third.data(), storage);

  EXPECT_EQ(first.data(), nullptr);
  EXPECT_EQ(second.size(), 0);
  first = third + 1;
  EXPECT_TRUE(holds(first, {2, 2}, {1, 2, 3, 4}));
}

TYPED_TEST(Ownership, ViewsFollowTheStorageThroughSwap) {
  auto a = counting<TypeParam>({2, 2});
  int_matrix<TypeParam> b = {{7}};
  const auto row = nd::view(a, 1);
  EXPECT_EQ(cost_of([&] { std::swap(a, b); }).launches, 0);
  row = 5;
  EXPECT_TRUE(holds(a, {1, 1}, {7}));
  EXPECT_TRUE(holds(b, {2, 2}, {0, 1, 5, 5}));
}

TYPED_TEST(Ownership, AssigningTheSameShapeKeepsTheStorage) {
  auto a = counting<TypeParam>({2, 2});
  const int_matrix<TypeParam> other = {{5, 6}, {7, 8}};
  const auto row = nd::view(a, 0);
  a = other;
  EXPECT_TRUE(holds(row, {5, 6}));
  a = nd::transpose(a);
  EXPECT_TRUE(holds(row, {5, 7}));
  a = {{1, 2}, {3, 4}};
  EXPECT_TRUE(holds(row, {1, 2}));
}

TYPED_TEST(Ownership, AnotherShapeLeavesViewsAndExpressionsWithTheOldStorage) {
  auto a = counting<TypeParam>({2, 3});
  const auto row = nd::view(a, 1);
  const auto next = a + 1;
  a = nd::transpose(a);
  EXPECT_TRUE(holds(a, {3, 2}, {0, 3, 1, 4, 2, 5}));
  a.fill(0);
  EXPECT_TRUE(holds(row, {3, 4, 5}));
  EXPECT_TRUE(holds(next, {1, 2, 3, 4, 5, 6}));
}

TYPED_TEST(Ownership, AnArrayKeepsItsOrderUnderAnotherShape) {
  auto a = int_matrix<TypeParam>::from_shape({5, 5}, nd::order::column_major);
  a = counting<TypeParam>({2, 3}) + 1;
  EXPECT_TRUE(equals(a.strides(), {1, 2}));
  EXPECT_TRUE(holds(a, {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(equals(int_matrix<TypeParam>(a).strides(), {1, 2}));
}

TYPED_TEST(Ownership, SelfAssignmentChangesNothing) {
  auto a = counting<TypeParam>({2, 2});
  auto& alias = a;
  a = alias;
  a = std::move(alias);
  EXPECT_TRUE(holds(a, {0, 1, 2, 3}));
}

TYPED_TEST(Ownership, ViewsAndExpressionsOutliveTheirArrays) {
  const auto row = nd::view(counting<TypeParam>({2, 2}), 1);
  const auto next = counting<TypeParam>({2, 2}) + 1;
  const int_matrix<TypeParam> would_reuse_the_memory = {{9, 9}, {9, 9}};
  EXPECT_TRUE(holds(row, {2, 3}));
  EXPECT_TRUE(holds(next, {1, 2, 3, 4}));
}

TYPED_TEST(Ownership, CopyingAnArrayWithNoStorageGivesNone) {
  const int_matrix<TypeParam> nothing;
  auto a = counting<TypeParam>({2, 2});
  a = nothing;
  EXPECT_EQ(a.data(), nullptr);
  EXPECT_EQ(a.size(), 0);
}

TYPED_TEST(Ownership, ContainersMoveArraysWithoutCopying) {
  std::vector<int_matrix<TypeParam>> arrays(1);
  arrays.push_back(counting<TypeParam>({1, 2}));
  const int* storage = arrays.back().data();
  arrays.resize(100);
  arrays.erase(arrays.begin());
  EXPECT_EQ(arrays.front().data(), storage);
}

TYPED_TEST(Ownership, EvalAlwaysGivesANewRowMajorArray) {
  auto a = counting<TypeParam>({2, 3});
  const auto same = nd::eval(a);
  const auto turned = nd::eval(nd::transpose(a));
  a.fill(0);
  EXPECT_TRUE(holds(same, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(turned, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(equals(turned.strides(), {2, 1}));
}

}  // namespace
