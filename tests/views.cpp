// Views as handles: conversions, borrowed memory, and access from the CPU.
#include <algorithm>
#include <complex>
#include <iterator>
#include <memory>
#include <numeric>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using device_array = nd::device_ndarray<int, 2>;
using writable = nd::device_view<int, 2>;
using read_only = nd::device_view<const int, 2>;

static_assert(std::is_convertible_v<device_array&, writable>);
static_assert(std::is_convertible_v<const device_array&, read_only>);
static_assert(std::is_convertible_v<writable, read_only>);
static_assert(std::is_convertible_v<read_only, nd::expr<int, 2>>);
static_assert(std::is_convertible_v<nd::managed_ndarray<int, 2>&, read_only>);
static_assert(std::is_convertible_v<nd::managed_ndarray<int, 2>&, nd::expr<int, 2>>);
static_assert(std::is_convertible_v<nd::pinned_ndarray<int, 2>&, nd::host_view<const int, 2>>);

// An array converts to a view, which must not make assigning it ambiguous.
static_assert(std::is_assignable_v<writable, device_array>);
static_assert(std::is_assignable_v<writable&, device_array&>);

static_assert(!std::is_convertible_v<const device_array&, writable>);
static_assert(!std::is_convertible_v<read_only, writable>);
static_assert(!std::is_convertible_v<nd::expr<int, 2>, read_only>);
static_assert(!std::is_convertible_v<device_array&, nd::device_view<int, 1>>);
static_assert(!std::is_convertible_v<device_array&, nd::device_view<const float, 2>>);
static_assert(!std::is_convertible_v<device_array&, nd::managed_view<int, 2>>);
static_assert(!std::is_convertible_v<device_array&, nd::host_view<int, 2>>);
static_assert(!std::is_convertible_v<nd::host_ndarray<int, 2>&, nd::expr<int, 2>>);
static_assert(!std::is_convertible_v<nd::expr<bool, 0>, bool>);

static_assert(std::is_same_v<decltype(nd::transpose(std::declval<device_array&>())), writable>);
static_assert(
    std::is_same_v<decltype(nd::transpose(std::declval<const device_array&>())), read_only>);

static_assert(nd::operand<const device_array&> && nd::operand<nd::expr<int, 0>>);
static_assert(!nd::operand<int> && !nd::operand<std::vector<int>>);
static_assert(nd::operand_of<read_only, int> && !nd::operand_of<read_only, float>);

static_assert(std::ranges::random_access_range<nd::host_view<int, 2>>);
static_assert(std::sortable<nd::host_view<int, 2>::iterator>);

template <class Space>
using Views = InSpace<Space>;
TYPED_TEST_SUITE(Views, BothProcessors);

TYPED_TEST(Views, ConversionsCopyNothing) {
  auto a = counting<TypeParam>({2, 2});
  const auto cost = cost_of([&] {
    const nd::ndview<const int, 2, TypeParam> window = a;
    const nd::expr<int, 2, TypeParam> lazy = window;
    EXPECT_EQ(window.data(), a.data());
    EXPECT_TRUE(equals(lazy.shape(), {2, 2}));
  });
  EXPECT_EQ(cost.launches, 0);
}

TYPED_TEST(Views, RebindAndSwapWriteNothing) {
  auto a = counting<TypeParam>({3, 2});
  auto first = nd::view(a, 0);
  auto second = nd::view(a, 1);
  swap(first, second);
  second.rebind(nd::view(a, 2));
  EXPECT_TRUE(holds(first, {2, 3}));
  EXPECT_TRUE(holds(second, {4, 5}));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 5}));
}

TYPED_TEST(Views, ContiguityIgnoresAxesOfExtentOne) {
  const auto a = nd::ndarray<int, 2, TypeParam>::from_shape({3, 4});
  EXPECT_TRUE(a.is_contiguous());
  EXPECT_FALSE(a.is_contiguous(nd::order::column_major));
  EXPECT_FALSE(nd::transpose(a).is_contiguous());
  EXPECT_TRUE(nd::transpose(a).is_contiguous(nd::order::column_major));
  EXPECT_FALSE(nd::flip(a).is_contiguous());
  EXPECT_FALSE(nd::view(a, nd::all(), nd::range(0, 2)).is_contiguous());
  EXPECT_TRUE(nd::view(a, nd::range(1, 2), nd::range(0, 2)).is_contiguous());
  EXPECT_TRUE(nd::view(a, nd::all(), nd::newaxis()).is_contiguous());
}

TYPED_TEST(Views, ItemReadsTheOnlyElement) {
  const auto a = counting<TypeParam>({2, 3});
  EXPECT_EQ(nd::view(a, 1, 2).item(), 5);
  EXPECT_EQ(nd::view(a, nd::range(1, 2), nd::range(0, 1)).item(), 3);
  EXPECT_EQ(nd::view(a + 1, 1, 1).item(), 5);
}

TYPED_TEST(Views, AdaptReadsWithAnyStrides) {
  const auto memory = counting<TypeParam>({6});
  const int* first = memory.data();
  EXPECT_TRUE(holds(nd::adapt<TypeParam>(first, {2, 3}), {2, 3}, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(nd::adapt<TypeParam>(first, {2, 3}, {1, 2}), {0, 2, 4, 1, 3, 5}));
  EXPECT_TRUE(holds(nd::adapt<TypeParam>(first + 5, {2, 2}, {-3, -1}), {5, 4, 2, 1}));
  EXPECT_TRUE(holds(nd::adapt<TypeParam>(first + 1, {2, 2}, {0, 1}), {1, 2, 1, 2}));
  EXPECT_TRUE(holds(nd::adapt<TypeParam>(first, {3, 2}, {1, 1}), {0, 1, 1, 2, 2, 3}));
}

TYPED_TEST(Views, AdaptWritesThrough) {
  auto memory = counting<TypeParam>({6});
  nd::adapt<TypeParam>(memory.data() + 1, {2}, {3}) = 9;
  EXPECT_TRUE(holds(memory, {0, 9, 2, 3, 9, 5}));
}

TYPED_TEST(Views, AdaptReleasesItsOwnerAfterTheLastUser) {
  auto owner = std::make_shared<nd::ndarray<int, 1, TypeParam>>(counting<TypeParam>({3}));
  const std::weak_ptr<const void> watcher = owner;
  {
    const auto next = nd::adapt<TypeParam>(owner->data(), {3}, {1}, owner) + 1;
    owner.reset();
    EXPECT_FALSE(watcher.expired());
    EXPECT_TRUE(holds(next, {1, 2, 3}));
  }
  nd::synchronize();
  EXPECT_TRUE(watcher.expired());
}

TYPED_TEST(Views, ComplexPartsAreWritable) {
  using complex = std::complex<float>;
  auto z = array_of<TypeParam, complex>({{1, 2}, {3, 4}});
  EXPECT_TRUE(holds(nd::real(z), {1, 3}));
  EXPECT_TRUE(holds(nd::imag(nd::flip(z)), {4, 2}));
  nd::imag(z) = -nd::real(z);
  EXPECT_TRUE(holds(z, {complex(1, -1), complex(3, -3)}));
}

using CpuReachable = testing::Types<nd::space::host, nd::space::pinned, nd::space::managed>;
template <class Space>
using CpuAccess = InSpace<Space>;
TYPED_TEST_SUITE(CpuAccess, CpuReachable);

TYPED_TEST(CpuAccess, ElementsFollowTheStrides) {
  auto a = counting<TypeParam>({2, 3});
  const auto turned = nd::flip(nd::transpose(a), 0);
  EXPECT_EQ(turned(0, 1), 5);
  EXPECT_EQ(std::as_const(a).at(1, 0), 3);
  turned.at(2, 0) = 7;
  a(0, 1) = 8;
  EXPECT_TRUE(holds(a, {7, 8, 2, 3, 4, 5}));
}

TYPED_TEST(CpuAccess, WaitsForEarlierStatements) {
  auto a = nd::ndarray<int, 1, TypeParam>::from_shape({1 << 20});
  a = 0;
  for (int step = 0; step < 20; ++step) a += 1;
  EXPECT_EQ(a((1 << 20) - 1), 20);
  a += 1;
  EXPECT_EQ(std::count(a.begin(), a.end(), 21), a.size());
}

TYPED_TEST(CpuAccess, IteratorsGoInRowMajorOrder) {
  const auto a = counting<TypeParam>({2, 3});
  const auto turned = nd::transpose(a);
  EXPECT_TRUE(same_numbers("element", {turned.begin(), turned.end()}, {0, 3, 1, 4, 2, 5}));
}

TEST(Iterators, JumpAndStepBothWays) {
  const auto a = counting<nd::space::host>({3, 4, 5});
  const auto window =
      nd::view(a, nd::range(nd::none, nd::none, -1), nd::range(1, 3), nd::range(0, nd::none, 2));
  const numbers expected = values_of(window);
  ASSERT_EQ(window.end() - window.begin(), 18);
  for (int from = 0; from <= 18; ++from) {
    for (int to = 0; to < 18; ++to) ASSERT_EQ((window.begin() + from)[to - from], expected[to]);
  }
  const numbers backwards(std::reverse_iterator(window.end()),
                          std::reverse_iterator(window.begin()));
  EXPECT_TRUE(same_numbers("element", backwards, {expected.rbegin(), expected.rend()}));
}

TEST(Iterators, WorkWithStandardAlgorithms) {
  nd::host_ndarray<int, 2> a = {{3, 0}, {1, 0}, {2, 0}};
  std::ranges::sort(nd::view(a, nd::all(), 0));
  std::iota(nd::view(a, nd::all(), 1).begin(), nd::view(a, nd::all(), 1).end(), 7);
  EXPECT_TRUE(holds(a, {1, 7, 2, 8, 3, 9}));
}

TEST(Iterators, SkipPadding) {
  auto a = nd::host_ndarray<int, 2>::from_shape({3, 2}, nd::order::pitched);
  std::iota(a.begin(), a.end(), 0);
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 5}));
}

TEST(Iterators, CoverRankZeroAndEmptyArrays) {
  const nd::host_ndarray<int, 0> one = 7;
  const auto empty = nd::host_ndarray<int, 2>::from_shape({3, 0});
  const nd::host_ndarray<int, 0> no_storage;
  EXPECT_EQ(std::accumulate(one.begin(), one.end(), 0), 7);
  EXPECT_TRUE(empty.begin() == empty.end());
  EXPECT_TRUE(no_storage.begin() == no_storage.end());
}

using SharedProcessor = OnGpu;

TEST_F(SharedProcessor, ManagedMixesWithDevice) {
  auto managed = counting<nd::space::managed>({3});
  const auto device = counting<nd::space::device>({3});
  static_assert(std::is_same_v<decltype(managed + device), nd::expr<int, 1>>);
  managed += device;
  EXPECT_EQ(managed(2), 4);
}

TEST_F(SharedProcessor, PinnedMixesWithHost) {
  auto pinned = counting<nd::space::pinned>({3});
  const auto host = counting<nd::space::host>({3});
  static_assert(std::is_same_v<decltype(pinned + host), nd::expr<int, 1, nd::space::host>>);
  EXPECT_EQ(cost_of([&] { pinned += host; }).bytes_to_device, 0);
  EXPECT_EQ(pinned(2), 4);
}

}  // namespace
