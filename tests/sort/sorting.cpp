// sort, argsort and topk.
#include <utility>

#include "cuda/managed_access.hpp"
#include "samples.hpp"
#include "support/delays.hpp"

namespace {

using std::int64_t;

template <class Space, class T>
void expect_stable_orders(int64_t rows, int64_t length) {
  SCOPED_TRACE(testing::Message() << nd::name_of(nd::dtype_of<T>) << ' ' << rows << " x "
                                  << length);
  const auto input = nd::to<Space>(samples<T>(rows, length));
  const numbers values = values_of(input);
  const auto order = stable_order(values, length, length);
  ASSERT_TRUE(holds(nd::argsort(input), as_numbers(order)));
  ASSERT_TRUE(are_taken(values_of(nd::sort(input)), values, length, length, order));
  const int64_t k = length / (rows % 2 == 0 ? 100 : 3) + 1;
  const auto largest = stable_order(values, length, k, true);
  const auto top = nd::topk(input, k);
  ASSERT_TRUE(holds(top.indices, as_numbers(largest)));
  ASSERT_TRUE(are_taken(values_of(top.values), values, length, k, largest));
}

template <class Space, class... T>
void expect_stable_for_types() {
  for (const auto& [rows, length] : {std::pair{40, 7}, {3, 300}, {2, 5000}}) {
    (expect_stable_orders<Space, T>(rows, length), ...);
  }
  // On the GPU, this length takes a radix sort.
  if (nd::detail::gpu_space<Space>) (expect_stable_orders<Space, T>(1, 70'001), ...);
}

template <class Space>
using Sorting = SortingIn<Space>;
TYPED_TEST_SUITE(Sorting, BothProcessors);

TYPED_TEST(Sorting, UnsignedTypes) {
  expect_stable_for_types<TypeParam, bool, std::uint8_t, std::uint16_t, unsigned, std::uint64_t>();
}

TYPED_TEST(Sorting, SignedTypes) {
  expect_stable_for_types<TypeParam, std::int8_t, std::int16_t, int, int64_t>();
}

TYPED_TEST(Sorting, FloatingTypes) {
  expect_stable_for_types<TypeParam, nd::half, nd::bfloat16, float, double>();
}

TYPED_TEST(Sorting, ShortRowsOfEveryLength) {
  const int64_t elements = nd::detail::gpu_space<TypeParam> ? 9000 : 500;
  for (int64_t length = 1; length <= 100; ++length) {
    expect_stable_orders<TypeParam, float>(elements / length, length);
  }
}

TYPED_TEST(Sorting, LengthsAroundTilesAndThreads) {
  for (const int64_t length : {255, 1024, 2177, 4351, 4352, 4353, 8704, 8705, 13'057}) {
    for (const int64_t rows : {2, 3}) expect_stable_orders<TypeParam, float>(rows, length);
  }
  expect_stable_orders<TypeParam, double>(1, 40'000);
  expect_stable_orders<TypeParam, int>(2, 33'000);
}

template <class Space, class T>
void expect_best_few(int64_t rows, int64_t length) {
  const auto input = nd::to<Space>(samples<T>(rows, length));
  const numbers values = values_of(input);
  for (const int64_t k : {int64_t{1}, length / 128}) {
    for (const nd::extreme end : {nd::extreme::largest, nd::extreme::smallest}) {
      const auto order = stable_order(values, length, k, end == nd::extreme::largest);
      const auto best = nd::topk(input, k, 1, end);
      ASSERT_TRUE(holds(best.indices, as_numbers(order))) << k << " of " << length;
      ASSERT_TRUE(are_taken(values_of(best.values), values, length, k, order));
    }
  }
}

TYPED_TEST(Sorting, FewOfMany) {
  expect_best_few<TypeParam, std::int8_t>(3, 4097);
  expect_best_few<TypeParam, nd::half>(2, 5001);
  expect_best_few<TypeParam, float>(1, 40'003);
  expect_best_few<TypeParam, double>(3, 5001);
  // Without ties, the best are spread out, and some are in the last, partial group.
  const nd::ndarray<int, 1, TypeParam> spread = nd::arange<int>(1, 10'008) * 5003 % 10'007;
  EXPECT_TRUE(holds(nd::topk(spread, 70, 0, nd::extreme::smallest).indices,
                    as_numbers(stable_order(values_of(spread), 10'007, 70))));
  const auto highest = nd::eval<TypeParam>(nd::full({5001}, std::numeric_limits<int>::max()));
  EXPECT_TRUE(holds(nd::topk(highest, 3, 0, nd::extreme::smallest).indices, {0, 1, 2}));
}

TYPED_TEST(Sorting, OrdersNansLastAndKeepsZerosInPlace) {
  const auto a =
      array_of<TypeParam, double>({-not_a_number, 0.0, infinite, -0.0, not_a_number, -1});
  EXPECT_TRUE(holds(nd::argsort(a), {5, 1, 3, 2, 0, 4}));
  EXPECT_TRUE(holds(1 / nd::sort(a), {-1, infinite, -infinite, 0, not_a_number, not_a_number}));
  EXPECT_TRUE(holds(nd::topk(a, 5).indices, {0, 4, 2, 1, 3}));
  const auto [values, indices] = nd::topk(a, 3, 0, nd::extreme::smallest);
  EXPECT_TRUE(holds(values, {-1, 0, 0}));
  EXPECT_TRUE(holds(indices, {5, 1, 3}));
}

TYPED_TEST(Sorting, EqualSortedAndReversedRows) {
  constexpr int length = 70'000;
  const auto rising = nd::eval<TypeParam>(nd::arange<int>(length));
  EXPECT_TRUE(nd::all(nd::argsort(rising * 0) == rising).item());
  EXPECT_TRUE(nd::all(nd::sort(rising) == rising).item());
  EXPECT_TRUE(nd::all(nd::sort(nd::flip(rising)) == rising).item());
  EXPECT_TRUE(holds(nd::topk(rising, 2).indices, {length - 1, length - 2}));
  const auto nans = nd::eval<TypeParam>(nd::full({length}, -not_a_number));
  EXPECT_TRUE(nd::all(nd::isnan(nd::sort(nans))).item());
}

TYPED_TEST(Sorting, AnyAxisOfViewsAndExpressions) {
  const auto flat = nd::to<TypeParam>(samples<float>(6 * 5, 14));
  const auto cube = nd::reshape_view(flat, {6, 5, 14});
  const auto strided = nd::view(nd::transpose(cube), nd::range(nd::none, nd::none, -2));
  const auto check = [](const auto& input) {
    for (int axis = -3; axis < 3; ++axis) {
      const auto rows_of = [&](const auto& e) { return values_of(nd::moveaxis(e, axis, -1)); };
      const numbers values = rows_of(input);
      const int64_t length = input.shape(axis);
      const auto order = stable_order(values, length, length);
      const auto sorted = nd::sort(input, axis);
      EXPECT_TRUE(sorted.is_contiguous() && sorted.shape() == input.shape());
      EXPECT_TRUE(are_taken(rows_of(sorted), values, length, length, order));
      EXPECT_EQ(rows_of(nd::argsort(input, axis)), as_numbers(order));
      const auto least = nd::topk(input, 2, axis, nd::extreme::smallest);
      EXPECT_EQ(rows_of(least.indices), as_numbers(stable_order(values, length, 2)));
      EXPECT_TRUE(
          are_taken(rows_of(least.values), values, length, 2, stable_order(values, length, 2)));
    }
    const auto order = stable_order(values_of(input), input.size(), input.size());
    EXPECT_TRUE(holds(nd::argsort(input, nd::none), as_numbers(order)));
  };
  check(strided);
  check(-cube);
}

TYPED_TEST(Sorting, EmptyAndRankZero) {
  using matrix = nd::ndarray<int, 2, TypeParam>;
  for (const int axis : {0, 1}) {
    EXPECT_TRUE(holds(nd::sort(matrix::from_shape({0, 3}), axis), {0, 3}, {}));
    EXPECT_TRUE(holds(nd::argsort(matrix::from_shape({2, 0}), axis), {2, 0}, {}));
  }
  EXPECT_TRUE(holds(nd::sort(matrix::from_shape({2, 0}), nd::none), {0}, {}));
  EXPECT_TRUE(holds(nd::topk(matrix{{1, 2}}, 0).values, {1, 0}, {}));
  const nd::ndarray<int, 0, TypeParam> one = 7;
  EXPECT_TRUE(holds(nd::sort(one), {1}, {7}));
  EXPECT_TRUE(holds(nd::argsort(one), {1}, {0}));
}

TYPED_TEST(Sorting, RefusesBadArguments) {
  nd::ndarray<int, 2, TypeParam> a = {{3, 1, 2}, {0, 5, 4}};
  EXPECT_TRUE(
      throws<nd::index_error>([&] { return nd::sort(a, 2); }, {"sort", "axis 2", "(2, 3)"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { return nd::argsort(a, -3); }, {"argsort", "-3"}));
  EXPECT_TRUE(
      throws<nd::index_error>([&] { return nd::topk(a, 3, 0); }, {"topk", "k is 3", "0 to 2"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { return nd::topk(a, -1); }, {"topk", "k is -1"}));
  EXPECT_TRUE(
      throws<nd::memory_error>([] { return nd::sort(decltype(a)()); }, {"sort", "no storage"}));
  const auto stale = -a;
  a = stale;
  EXPECT_TRUE(throws<nd::stale_error>([&] { return nd::sort(stale); }));
}

template <class Space>
using SortingEverywhere = SortingIn<Space>;
TYPED_TEST_SUITE(SortingEverywhere, AllSpaces);

TYPED_TEST(SortingEverywhere, ResultsStayInTheOperandsSpace) {
  const nd::ndarray<int, 2, TypeParam> a = {{3, 1, 2}, {0, 5, 2}};
  static_assert(std::is_same_v<decltype(nd::sort(a)), nd::ndarray<int, 2, TypeParam>>);
  EXPECT_TRUE(holds(nd::sort(a), {1, 2, 3, 0, 2, 5}));
  EXPECT_TRUE(holds(nd::argsort(a, 0), {1, 0, 0, 0, 1, 1}));
  EXPECT_TRUE(holds(nd::unique(a), {0, 1, 2, 3, 5}));
  EXPECT_TRUE(holds(a, {3, 1, 2, 0, 5, 2}));
}

using SortingOnGpu = SortingIn<nd::space::device>;

TEST_F(SortingOnGpu, GeneratorsMeanDevice) {
  const nd::device_ndarray<int, 1> sorted = nd::sort(nd::arange<int>(3, 0, -1));
  EXPECT_TRUE(holds(sorted, {1, 2, 3}));
}

TEST_F(SortingOnGpu, LongRowsAgreeWithTheCpu) {
  for (const int64_t length : {300'000, (1 << 22) + 3}) {
    const auto on_cpu = samples<float>(3, length);
    const auto on_gpu = nd::to_device(on_cpu);
    EXPECT_TRUE(nd::all(nd::to_host(nd::argsort(on_gpu)) == nd::argsort(on_cpu)).item());
    const auto found = nd::to_host(nd::sort(on_gpu));
    const auto wanted = nd::sort(on_cpu);
    EXPECT_TRUE(nd::all(nd::where(nd::isnan(wanted), nd::isnan(found), found == wanted)).item());
    for (const int64_t k : {int64_t{1}, int64_t{2000}, length / 60, length}) {
      EXPECT_TRUE(
          nd::all(nd::to_host(nd::topk(on_gpu, k).indices) == nd::topk(on_cpu, k).indices).item());
    }
  }
}

TEST_F(SortingOnGpu, FewOfManyShortRowsAgreeWithTheCpu) {
  const auto on_cpu = samples<int>(15'000, 300);
  const auto found = nd::topk(nd::to_device(on_cpu), 2).indices;
  EXPECT_TRUE(nd::all(nd::to_host(found) == nd::topk(on_cpu, 2).indices).item());
}

using WholeGpuSorting = SortingOnGpu;

TEST_F(WholeGpuSorting, MoreElementsThanInt32Counts) {
  constexpr int64_t period = 251;
  constexpr int64_t repeats = (int64_t{1} << 31) / period + 1000;
  constexpr int64_t count = period * repeats;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  ASSERT_EQ(cudaMemGetInfo(&free_bytes, &total_bytes), cudaSuccess);
  if (free_bytes < std::size_t{30} * count) GTEST_SKIP() << "needs 65 GB of GPU memory";
  const auto i = nd::arange<int64_t>(count);
  nd::device_ndarray<std::uint8_t, 1> a = period - 1 - i % period;
  EXPECT_TRUE(nd::all(nd::sort(a) == i / repeats).item());
  EXPECT_TRUE(nd::all(nd::argsort(a) == i % repeats * period + period - 1 - i / repeats).item());
  const auto rows = nd::reshape_view(a, {repeats, period});
  EXPECT_TRUE(nd::all(nd::sort(rows) == nd::arange<int>(period)).item());
  nd::view(a, -1) = 255;
  EXPECT_TRUE(holds(nd::topk(a, 2).indices, {count - 1, 0}));
  EXPECT_TRUE(holds(nd::searchsorted(nd::sort(a), 255), {count - 1}));
  EXPECT_EQ(nd::unique(a).size(), period + 1);
}

TEST_F(SortingOnGpu, FollowsTheCurrentStream) {
  const nd::stream first;
  const nd::stream second;
  rehearsed([&] {
    auto a = filled(0, 70'000);
    nd::device_ndarray<int, 1> sorted;
    on(first, [&] {
      delay();
      a = 70'000 - nd::arange<int>(70'000);
    });
    on(second, [&] { sorted = nd::sort(a); });
    a.fill(-1);
    EXPECT_TRUE(holds(nd::view(sorted, nd::range(0, 3)), {1, 2, 3}));
  });
}

TEST_F(SortingOnGpu, GraphsReplayOnNewValues) {
  for (const int length : {101, 10'001, 70'001}) {
    nd::device_ndarray<float, 1> a = nd::zeros<float>({length});
    nd::device_ndarray<float, 0> middle;
    nd::device_ndarray<float, 1> best;
    nd::device_ndarray<int64_t, 1> order;
    nd::device_ndarray<int64_t, 0> position;
    const nd::graph step = nd::capture([&] {
      middle = nd::median(a);
      order = nd::argsort(a);
      best = nd::topk(a, 1).values;
      position = nd::searchsorted(nd::sort(a), 10);
    });
    for (const int lowest : {0, 4}) {
      a = lowest + nd::arange<int>(length - 1, -1, -1);
      step.launch();
      EXPECT_TRUE(holds(middle, {lowest + length / 2}));
      EXPECT_EQ(nd::view(order, 0).item(), length - 1);
      EXPECT_EQ(best.item(), lowest + length - 1);
      EXPECT_EQ(position.item(), 10 - lowest);
    }
    EXPECT_TRUE(throws<nd::capture_error>([&] { return nd::capture([&] { a = nd::unique(a); }); },
                                          {"unique", "waits"}));
  }
}

// A replay counts the kernels that CUDA recorded.
TEST_F(SortingOnGpu, CountsEachKernel) {
  for (const int length : {101, 10'001, 1'000'001}) {
    const nd::device_ndarray<float, 1> a = nd::arange<float>(length);
    const auto calls = [&] { return std::tuple(nd::sort(a), nd::argsort(a), nd::topk(a, 3)); };
    const nd::graph recorded = nd::capture(calls);
    EXPECT_EQ(cost_of(calls).launches, cost_of([&] { recorded.launch(); }).launches) << length;
  }
}

using SortingBuild = OnGpu;

TEST_F(SortingBuild, TakesGpuArraysOnlyWithNvcc) {
  const auto order = [] { return nd::argsort(array_of<nd::space::device>({3, 1, 2})); };
  EXPECT_TRUE(nd::detail::can_sort_on_gpu() ? holds(order(), {1, 2, 0})
                                            : throws<nd::cuda_error>(order, {"argsort", "nvcc"}));
}

using SortingManaged = OnGpu;

TEST_F(SortingManaged, AFewElementsNeedNoGpu) {
  if (!nd::detail::shares_managed_memory(0)) GTEST_SKIP() << "needs migration on demand";
  const nd::managed_ndarray<int, 2> a = {{3, 1}, {2, 2}, {3, 1}};
  rehearsed([&] {
    const gate closed(nd::stream::current());
    EXPECT_TRUE(holds(nd::sort(a, 0), {2, 1, 3, 1, 3, 2}));
    EXPECT_TRUE(holds(nd::argsort(a + 1), {1, 0, 0, 1, 1, 0}));
    EXPECT_TRUE(holds(nd::unique(a), {1, 2, 3}));
    EXPECT_TRUE(holds(nd::unique(a, 0), {2, 2, 3, 1}));
    EXPECT_TRUE(closed.is_holding());
  });
}

}  // namespace
