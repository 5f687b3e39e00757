// Moving elements between spaces and layouts.
#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "support/effects.hpp"
#include "support/random_layouts.hpp"
#include "support/values.hpp"

namespace {

using nd::space::device, nd::space::host, nd::space::managed, nd::space::pinned;

template <class To, class From>
struct route {
  using to = To;
  using from = From;
};

template <class... S>
using routes_from_everywhere = testing::Types<route<S, host>..., route<S, pinned>...,
                                              route<S, device>..., route<S, managed>...>;
using Routes = routes_from_everywhere<host, pinned, device, managed>;

template <class Route>
using Copy = std::conditional_t<std::is_same_v<Route, route<host, host>>, testing::Test, OnGpu>;
TYPED_TEST_SUITE(Copy, Routes);

TYPED_TEST(Copy, AnyLayoutReachesAnyOtherAndNothingElse) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    random_source random(seed);
    const window to = random.writable(random.shape());
    const window from = random.one_in(4) ? to : random.readable(to.shape);
    const auto values = random.values<int>(from.buffer_size);
    std::vector<int> expected(to.buffer_size, -1);
    const auto source = array_of<typename TypeParam::from>(values);
    auto destination = array_of<typename TypeParam::to>(expected);

    nd::copy(to.on(destination), from.on(source));
    for (const auto& index : indices_of(to.shape)) {
      expected[to.position(index)] = values[from.position(index)];
    }
    ASSERT_TRUE(holds(destination, as_numbers(expected))) << "to " << to << ", from " << from;
  }
}

TYPED_TEST(Copy, EveryOrderReachesEveryOther) {
  using shape = std::array<std::int64_t, 2>;
  constexpr std::array orders = {nd::order::row_major, nd::order::column_major, nd::order::pitched};
  for (const shape extents : {shape{1, 1}, {1, 5}, {5, 1}, {37, 129}}) {
    const auto values = counting<host>({extents[0], extents[1]});
    for (int pair = 0; pair < 9; ++pair) {
      auto source =
          nd::ndarray<int, 2, typename TypeParam::from>::from_shape(extents, orders[pair / 3]);
      auto destination =
          nd::ndarray<int, 2, typename TypeParam::to>::from_shape(extents, orders[pair % 3]);
      nd::copy(source, values + pair);
      nd::copy(destination, source);
      ASSERT_TRUE(holds(destination, values_of(values + pair))) << "pair " << pair;
    }
  }
}

TYPED_TEST(Copy, ComputesConvertsAndBroadcasts) {
  const auto row = counting<typename TypeParam::from>({3});
  auto destination = counting<typename TypeParam::to, double>({2, 3});
  nd::copy(destination, nd::flip(row) + 1);
  EXPECT_TRUE(holds(destination, {2, 3}, {3, 2, 1, 3, 2, 1}));
  nd::copy(nd::view(destination, nd::all(), 1), nd::view(row, 0));
  EXPECT_TRUE(holds(destination, {3, 0, 1, 3, 0, 1}));
}

template <class Space>
using Transfer = OnGpu;
using CpuSpaces = testing::Types<host, pinned>;
TYPED_TEST_SUITE(Transfer, CpuSpaces);

// Large enough that a transfer still in flight would lose the race.
constexpr int many = 1 << 24;

TYPED_TEST(Transfer, TheSourceMayBeOverwrittenAsSoonAsAnUploadReturns) {
  auto source = nd::ndarray<int, 1, TypeParam>::from_shape({many});
  auto uploaded = nd::device_ndarray<int, 1>::from_shape({many});
  int* elements = source.data();
  for (const int step : {1, 2}) {
    const auto part = nd::range(0, many, step);
    std::fill_n(elements, many, step);
    for (int queued = 0; queued < 50; ++queued) uploaded.fill(0);
    nd::copy(nd::view(uploaded, part), nd::view(source, part));
    for (int i = many - 1; i >= 0; --i) elements[i] = -1;
    const auto returned = nd::to_host(uploaded);
    EXPECT_EQ(std::count(returned.data(), returned.data() + many, step), many / step);
  }
}

TYPED_TEST(Transfer, ADownloadHasArrivedWhenItReturns) {
  auto destination = nd::ndarray<int, 1, TypeParam>::from_shape({many});
  const int* elements = destination.data();
  nd::device_ndarray<int, 1> source = nd::zeros<int>({many});
  for (int step = 0; step < 50; ++step) source += 1;
  nd::copy(destination, source);
  EXPECT_EQ(elements[many - 1], 50);
  EXPECT_EQ(std::count(elements, elements + many, 50), many);
}

TYPED_TEST(Transfer, DenseArraysMoveTheirBytesAndLaunchNothing) {
  auto local = counting<TypeParam>({10, 25});
  nd::device_ndarray<int, 2> remote;
  const auto up = cost_of([&] { remote = nd::to_device(local); });
  const auto down = cost_of([&] { nd::copy(local, remote); });
  EXPECT_EQ(up.bytes_to_device, 1000);
  EXPECT_EQ(down.bytes_to_host, 1000);
  EXPECT_EQ(up.bytes_to_host + down.bytes_to_device, 0);
  EXPECT_EQ(up.launches + down.launches, 0);
}

TYPED_TEST(Transfer, ANarrowViewDoesNotDragItsArrayAlong) {
  const auto remote = counting<device>({100, 100});
  nd::ndarray<int, 1, TypeParam> column;
  EXPECT_EQ(
      cost_of([&] { column = nd::to<TypeParam>(nd::view(remote, nd::all(), 7)); }).bytes_to_host,
      400);
  EXPECT_EQ(column(99), 9907);
}

}  // namespace
