// Sharing elements with xtensor, in both directions.
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/delays.hpp"
#include "xtensor_support.hpp"

namespace {

using host = nd::space::host;
using matrix = xt::xtensor<int, 2>;

template <class X>
using view_from = decltype(nd::from_xtensor(std::declval<X>()));
static_assert(std::is_same_v<view_from<matrix&>, nd::host_view<int, 2>>);
static_assert(std::is_same_v<view_from<matrix>, nd::host_view<int, 2>>);
static_assert(std::is_same_v<view_from<const matrix&>, nd::host_view<const int, 2>>);
static_assert(std::is_same_v<view_from<decltype(xt::view(std::declval<const matrix&>(), 0))>,
                             nd::host_view<const int, 1>>);

template <class A>
using element_as_xtensor = decltype(nd::as_xtensor(std::declval<A>())(0));
static_assert(std::is_same_v<element_as_xtensor<nd::host_ndarray<int, 1>&>, int&>);
static_assert(std::is_same_v<element_as_xtensor<const nd::host_ndarray<int, 1>&>, const int&>);

TEST(FromXtensor, WritesThroughContainersAndViews) {
  matrix x = xt_counting({2, 3});
  EXPECT_EQ(nd::from_xtensor(x).data(), x.data());
  nd::from_xtensor(x) += 10;
  nd::from_xtensor(xt::view(x, 1, xt::range(2, 0, -1))) = nd::arange(2);
  EXPECT_EQ(xt_values(x), (numbers{10, 11, 12, 13, 1, 0}));

  matrix row = xt_counting({1, 3});
  nd::from_xtensor(row) *= 2;
  EXPECT_EQ(xt_values(row), (numbers{0, 2, 4}));
}

TEST(FromXtensor, TakesOverAnRvalue) {
  matrix x = xt_counting({2, 2});
  const int* const elements = x.data();
  const auto moved = nd::from_xtensor(std::move(x));
  const auto fixed = nd::from_xtensor(xt::xtensor_fixed<int, xt::xshape<2>>{5, 6});
  const auto row = nd::from_xtensor(xt::view(xt_counting({2, 2}), 1));
  x = xt::zeros<int>({2, 2});

  EXPECT_EQ(moved.data(), elements);
  EXPECT_TRUE(holds(moved, {0, 1, 2, 3}));
  EXPECT_TRUE(holds(fixed, {5, 6}));
  EXPECT_TRUE(holds(row, {2, 3}));
}

TEST(FromXtensor, AWrongRankLeavesAnRvalueAlone) {
  xt::xarray<int> x = {1, 2, 3};
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::from_xtensor<2>(std::move(x)); },
                                      {"from_xtensor", "rank 2"}));
  EXPECT_TRUE(holds(nd::from_xtensor<1>(x), {1, 2, 3}));
}

TEST(FromXtensor, ARunTimeRankGoesBothWays) {
  xt::xarray<int> x = xt_counting({2, 3});
  const nd::host_view<int> elements = nd::from_xtensor(x);
  auto column = nd::as_xtensor(nd::flip(nd::view(elements, nd::all(), 1)));
  column = xt::xarray<int>{10, 20};
  EXPECT_TRUE(holds(elements, {2, 3}, {0, 20, 2, 3, 10, 5}));
  EXPECT_EQ(nd::as_xtensor(nd::view(elements, 1, 2))(), 5);
}

TEST(FromXtensor, AConstructorTakesValuesAndNeverAShape) {
  const xt::xarray<std::size_t> sizes = {2, 3};
  EXPECT_TRUE(holds(nd::host_ndarray<std::size_t>(sizes), {2}, {2, 3}));
  EXPECT_TRUE(holds(nd::host_ndarray<float, 1>(sizes * 2U), {2}, {4, 6}));
  EXPECT_THROW((nd::host_ndarray<float, 2>(sizes)), nd::shape_error);
}

TEST(FromXtensor, OverlapIsFoundAcrossImports) {
  matrix x = xt_counting({40, 40});
  const matrix expected = xt::transpose(x);
  nd::copy(x, nd::from_xtensor(xt::transpose(x)));
  EXPECT_TRUE(x == expected);
}

template <class Space>
class AsXtensor : public InSpace<Space> {};
using Reachable = testing::Types<host, nd::space::pinned, nd::space::managed>;
TYPED_TEST_SUITE(AsXtensor, Reachable);

TYPED_TEST(AsXtensor, SeesEarlierWorkAndWritesThrough) {
  auto a = counting<TypeParam>({2, 3});
  a += 10;
  auto x = nd::as_xtensor(a);
  EXPECT_EQ(xt_values(x), (numbers{10, 11, 12, 13, 14, 15}));
  EXPECT_EQ(&x(0, 0), a.data());
  x(1, 2) = -1;
  EXPECT_TRUE(holds(a, {10, 11, 12, 13, 14, -1}));
}

TEST(AsXtensorOnHost, ReadsAnyStrides) {
  const auto a = counting<host>({4, 5});
  const auto check = [](const auto& view) {
    const auto x = nd::as_xtensor(view);
    EXPECT_TRUE(matches(view, x));
    EXPECT_TRUE(matches(view, matrix(x)));
    EXPECT_TRUE(matches(view * 2, matrix(x + x)));
    EXPECT_TRUE(matches(nd::transpose(view), xt::transpose(x)));
    EXPECT_TRUE(matches(nd::view(view, 1), xt::view(x, 1)));
    EXPECT_TRUE(matches(nd::from_xtensor(x), x));
  };
  check(nd::view(a));
  check(nd::transpose(a));
  check(nd::flip(a));
  check(nd::view(a, nd::range(1, 3)));
  check(nd::view(a, nd::range(3, 0, -2), nd::range(1, 4)));
  check(nd::broadcast(nd::view(a, 2), {3, 5}));
}

TEST(AsXtensorOnHost, AssignmentLeavesTheGapsAlone) {
  auto a = counting<host>({2, 4});
  auto x = nd::as_xtensor(nd::view(a, nd::all(), nd::range(3, 0, -2)));
  x = matrix{{10, 20}, {30, 40}};
  EXPECT_TRUE(holds(a, {0, 20, 2, 10, 4, 40, 6, 30}));
  x = x + 1;
  xt::noalias(x) += matrix{{100, 200}};
  EXPECT_TRUE(holds(a, {0, 221, 2, 111, 4, 241, 6, 131}));
  x.fill(9);
  EXPECT_TRUE(holds(a, {0, 9, 2, 9, 4, 9, 6, 9}));
  nd::as_xtensor(nd::view(a, 1)) = xt::xtensor<int, 1>{1, 2, 3, 4};
  EXPECT_TRUE(holds(a, {0, 9, 2, 9, 1, 2, 3, 4}));
}

TEST(AsXtensorOnHost, AnAxisOfExtentOneBroadcasts) {
  const auto column = counting<host>({2, 1});
  const matrix sum = nd::as_xtensor(column) + xt_counting({2, 3});
  EXPECT_EQ(xt_values(sum), (numbers{0, 1, 2, 4, 5, 6}));
}

TEST(AsXtensorOnHost, KeepsTheStorageAlive) {
  auto owner = std::make_shared<std::vector<int>>(3, 7);
  const std::weak_ptr<std::vector<int>> watch = owner;
  {
    const auto x = nd::as_xtensor(nd::adapt<host>(owner->data(), {3}, {1}, owner));
    owner.reset();
    ASSERT_FALSE(watch.expired());
    EXPECT_EQ(xt_values(x), (numbers{7, 7, 7}));
  }
  EXPECT_TRUE(watch.expired());
}

TEST(AsXtensorOnHost, EmptyRankZeroAndNoStorage) {
  const auto empty = nd::as_xtensor(nd::flip(counting<host>({0, 3})));
  EXPECT_EQ(empty.shape(), (std::array<std::size_t, 2>{0, 3}));
  EXPECT_EQ(nd::as_xtensor(nd::view(counting<host>({4}), 2))(), 2);
  EXPECT_TRUE(
      throws<nd::memory_error>([] { nd::as_xtensor(nd::host_ndarray<int, 1>()); }, {"as_xtensor"}));
}

using XtensorAllocators = OnGpu;

TEST_F(XtensorAllocators, GiveViewsThatStreamsOrder) {
  rehearsed([] {
    nd::managed_xtensor<int, 1> shared = {1, 2, 3};
    nd::pinned_xtensor<int, 1> result = {0, 0, 0};
    const nd::managed_view<int, 1> on_gpu = nd::from_xtensor(shared);
    on(nd::stream(), [&] {
      nd::pinned_xtensor<int, 1> source = {10, 20, 30};
      auto staged = nd::device_ndarray<int, 1>::from_shape({3});
      delay();
      nd::copy_async(staged, nd::from_xtensor(source));
      on_gpu += staged;
      nd::copy_async(nd::from_xtensor(result), on_gpu);
    });
    const nd::pinned_xtensor<int, 1> reuser = {-1, -1, -1};
    EXPECT_TRUE(holds(nd::to_device(result), {11, 22, 33}));
    EXPECT_EQ(nd::as_xtensor(on_gpu)(2), 33);
  });
}

}  // namespace
