// Views of containers and pointers, in xtensor's forms.
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

TEST(AdaptContainers, ViewsEachKindInPlace) {
  std::vector<int> list = {0, 1, 2, 3, 4, 5};
  std::array<int, 3> fixed = {1, 2, 3};
  const int plain[] = {10, 20};
  nd::adapt(list, {2, 3}) += nd::adapt(fixed) + nd::adapt(plain, {2, 1});
  EXPECT_EQ(list, (std::vector{11, 13, 15, 24, 26, 28}));
  EXPECT_TRUE(holds(nd::adapt(std::span(list).last(2)), {2}, {26, 28}));
  EXPECT_TRUE(holds(nd::adapt(&list[1], std::vector<std::size_t>{2, 1}), {2, 1}, {13, 15}));
  static_assert(std::is_same_v<decltype(nd::adapt(std::as_const(list), std::vector{6})),
                               nd::host_view<const int>>);
  static_assert(std::is_same_v<decltype(nd::adapt(std::vector<int, nd::managed_allocator<int>>())),
                               nd::managed_view<int, 1>>);
}

TEST(AdaptContainers, TakesStridesOrAnOrder) {
  const std::vector<int> list = {0, 1, 2, 3, 4, 5};
  EXPECT_TRUE(holds(nd::adapt(list, {2, 3}, nd::order::column_major), {0, 2, 4, 1, 3, 5}));
  EXPECT_TRUE(holds(nd::adapt(list, {2, 2}, {1, 4}), {0, 4, 1, 5}));
  EXPECT_TRUE(holds(nd::adapt(list, std::vector{3}, std::array{2}), {0, 2, 4}));
  EXPECT_TRUE(holds(nd::adapt(list.data(), 3, nd::no_ownership(), {3}, {2}), {0, 2, 4}));
}

TEST(AdaptContainers, RefusesWhatReachesOutside) {
  std::vector<int> list(6);
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::adapt(list, {7}); }, {"(7", "6 elements"}));
  EXPECT_THROW(nd::adapt(list, {2}, {6}), nd::shape_error);
  EXPECT_THROW(nd::adapt(list, {2}, {-1}), nd::shape_error);
  EXPECT_THROW(nd::adapt(list, std::vector{2, 3}, std::vector{1}), nd::shape_error);
  EXPECT_THROW(nd::adapt(list.data(), 6, nd::no_ownership(), {7}), nd::shape_error);
  EXPECT_THROW(nd::adapt(std::move(list), {7}), nd::shape_error);
  EXPECT_EQ(list.size(), 6U);  // NOLINT(bugprone-use-after-move): it was refused
}

TEST(AdaptContainers, OwnsWhatItIsGiven) {
  std::vector<int> list = {1, 2, 3, 4};
  const int* const first = list.data();
  const auto row = nd::view(nd::adapt(std::move(list), {2, 2}), 1);
  EXPECT_EQ(row.data(), first + 2);
  EXPECT_TRUE(holds(row + nd::adapt(std::array{10, 20}), {13, 24}));

  const auto owned = nd::adapt(std::allocator<int>().allocate(2), 2, nd::acquire_ownership());
  nd::copy(owned, row);
  EXPECT_TRUE(holds(owned, {3, 4}));
}

}  // namespace
