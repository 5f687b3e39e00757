// What each reduction and scan gives: values, types, shapes, edges and errors.
#include <complex>
#include <cstring>
#include <random>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using Reductions = InSpace<Space>;
TYPED_TEST_SUITE(Reductions, BothProcessors);

constexpr auto nan = static_cast<float>(not_a_number);
constexpr auto inf = static_cast<float>(infinite);

template <class E, class T, std::size_t N>
constexpr bool is_a = nd::operand_of<E, T> && E::rank == N;

template <class T>
using matrix_of = const nd::host_ndarray<T, 2>&;
template <class T>
matrix_of<T> some();

static_assert(is_a<decltype(nd::sum(some<bool>())), std::int64_t, 0>);
static_assert(is_a<decltype(nd::sum(some<std::uint8_t>(), 0)), std::uint64_t, 1>);
static_assert(is_a<decltype(nd::sum(some<nd::half>(), {0, 1}, nd::keep_dims)), nd::half, 2>);
static_assert(is_a<decltype(nd::mean(some<int>(), nd::keep_dims)), double, 2>);
static_assert(is_a<decltype(nd::amax(some<std::uint8_t>(), std::array{1})), std::uint8_t, 1>);
static_assert(is_a<decltype(nd::stddev(some<std::complex<float>>(), {0}, 1)), float, 1>);
static_assert(is_a<decltype(nd::argmin(some<float>())), std::int64_t, 0>);
static_assert(is_a<decltype(nd::cumsum(some<int>())), std::int64_t, 1>);

TYPED_TEST(Reductions, TakeAnyAxes) {
  const auto a = counting<TypeParam>({2, 3, 2});
  EXPECT_TRUE(holds(nd::sum(a), {}, {66}));
  EXPECT_TRUE(holds(nd::sum(a, -1), {2, 3}, {1, 5, 9, 13, 17, 21}));
  EXPECT_TRUE(holds(nd::sum(a, {2, 0}), {3}, {14, 22, 30}));
  EXPECT_TRUE(holds(nd::sum(a, {1}, nd::keep_dims), {2, 1, 2}, {6, 9, 24, 27}));
  EXPECT_TRUE(holds(nd::sum(nd::view(a, 0), std::array<int, 0>{}), {3, 2}, {0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(nd::sum(nd::view(a, 1, 1, 1)).item(), 9);
}

TYPED_TEST(Reductions, GiveNumPysValues) {
  const nd::ndarray<int, 2, TypeParam> a = {{3, -4, 0}, {1, 2, 2}};
  EXPECT_TRUE(holds(nd::prod(a, 0), {3, -8, 0}));
  EXPECT_TRUE(holds(nd::amin(a, 1), {-4, 1}));
  EXPECT_TRUE(holds(nd::nanmax(a, 1), {3, 2}));
  EXPECT_TRUE(holds(nd::mean(a, 0), {2, -1, 1}));
  EXPECT_TRUE(holds(nd::variance(a, {0}), {1, 9, 1}));
  EXPECT_TRUE(holds(nd::variance(a, {0}, 1, nd::keep_dims), {1, 3}, {2, 18, 2}));
  EXPECT_TRUE(holds(nd::stddev(a, {0}), {1, 3, 1}));
  EXPECT_TRUE(holds(nd::stddev(a, {0}, 1), {std::sqrt(2.0), 3 * std::sqrt(2.0), std::sqrt(2.0)}));
  EXPECT_TRUE(holds(nd::all(a, 1), {0, 1}));
  EXPECT_TRUE(holds(nd::any(a < 0, 0), {0, 1, 0}));
  EXPECT_TRUE(holds(nd::count_nonzero(a, 1), {2, 3}));
  EXPECT_TRUE(holds(nd::norm_l1(a, 1), {7, 5}));
  EXPECT_TRUE(holds(nd::norm_l2(a, 1), {5, 3}));
  EXPECT_TRUE(holds(nd::norm_linf(a, 1), {4, 2}));
  EXPECT_TRUE(holds(nd::cumsum(a, 1), {2, 3}, {3, -1, -1, 1, 3, 5}));
  EXPECT_TRUE(holds(nd::cumprod(a, -2), {2, 3}, {3, -4, 0, 3, -8, 0}));
  EXPECT_TRUE(holds(nd::cumsum(nd::transpose(a)), {6}, {3, 4, 0, 2, 2, 4}));
  EXPECT_TRUE(static_cast<bool>(nd::allclose(a, a * (1 + 1e-7))));
  EXPECT_FALSE(static_cast<bool>(nd::allclose(a, a + 1e-3)));
}

TYPED_TEST(Reductions, WorkOnComplexNumbers) {
  using z = std::complex<float>;
  const auto a = array_of<TypeParam, z>({z(3, 4), z(-3, -4), z(3, -4), z(-3, 4)});
  EXPECT_TRUE(holds(nd::mean(a + z(1, 2)), {z(1, 2)}));
  EXPECT_TRUE(holds(nd::prod(a), {625}));
  EXPECT_TRUE(holds(nd::variance(a), {25}));
  EXPECT_TRUE(holds(nd::norm_l2(a), {10}));
  EXPECT_TRUE(holds(nd::cumsum(a), {z(3, 4), 0, z(3, -4), 0}));
}

TYPED_TEST(Reductions, NanWinsUnlessItIsSkipped) {
  const nd::ndarray<float, 2, TypeParam> a = {{1, nan, 3}, {nan, nan, nan}, {inf, 2, inf}};
  EXPECT_TRUE(holds(nd::amax(a, 1), {nan, nan, inf}));
  EXPECT_TRUE(holds(nd::amin(a, 1), {nan, nan, 2}));
  EXPECT_TRUE(holds(nd::argmax(a, 1), {1, 0, 0}));
  EXPECT_TRUE(holds(nd::argmin(a, 1), {1, 0, 1}));
  EXPECT_TRUE(holds(nd::variance(a, {1}), {nan, nan, nan}));
  EXPECT_TRUE(holds(nd::logsumexp(a, 1), {nan, nan, inf}));
  EXPECT_TRUE(holds(nd::nansum(a, 1), {4, 0, inf}));
  EXPECT_TRUE(holds(nd::nanmean(a, 1), {2, nan, inf}));
  EXPECT_TRUE(holds(nd::nanmin(a, 1), {1, nan, 2}));
  EXPECT_TRUE(holds(nd::nanmax(a, 1), {3, nan, inf}));
}

TYPED_TEST(Reductions, PositionsAreRowMajorAndTheFirstTieWins) {
  const nd::ndarray<float, 2, TypeParam> a = {{0, 7, 1}, {7, 0, 7}};
  EXPECT_EQ(nd::argmax(a).item(), 1);
  EXPECT_EQ(nd::argmax(nd::transpose(a)).item(), 1);
  EXPECT_EQ(nd::argmin(nd::flip(a)).item(), 1);
  EXPECT_TRUE(holds(nd::argmax(a * 0 - inf, 1), {0, 0}));
}

TYPED_TEST(Reductions, EmptyAxesGiveTheIdentityOrAnError) {
  const auto a = nd::ndarray<float, 2, TypeParam>::from_shape({2, 0});
  EXPECT_TRUE(holds(nd::sum(a, 1), {0, 0}));
  EXPECT_TRUE(holds(nd::prod(a), {1}));
  EXPECT_TRUE(holds(nd::all(a) && !nd::any(a), {1}));
  EXPECT_TRUE(holds(nd::mean(a, 1), {nan, nan}));
  EXPECT_TRUE(holds(nd::variance(a), {nan}));
  EXPECT_TRUE(holds(nd::logsumexp(a), {-inf}));
  EXPECT_TRUE(holds(nd::norm_linf(a), {0}));
  EXPECT_TRUE(holds(nd::amax(a, 0), {0}, {}));
  EXPECT_TRUE(holds(nd::cumsum(a, 1), {2, 0}, {}));
  EXPECT_TRUE(holds(nd::cumsum(a, 0), {2, 0}, {}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::amax(a, 1); }, {"amax", "(2, 0)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::argmin(a); }, {"argmin", "(2, 0)"}));
}

TYPED_TEST(Reductions, AnInitialValueIsOneMoreElement) {
  const auto a = counting<TypeParam>({2, 3});
  EXPECT_TRUE(holds(nd::sum(a, 1, nd::keep_dims | nd::initial(10)), {2, 1}, {13, 22}));
  EXPECT_TRUE(holds(nd::prod(a + 1, nd::initial(2)), {}, {1440}));
  EXPECT_TRUE(holds(nd::amax(a, {0}, nd::initial(4)), {4, 4, 5}));
  EXPECT_TRUE(holds(nd::amin(nd::cast<std::uint8_t>(a + 1), nd::initial(256)), {1}));
  EXPECT_TRUE(holds(nd::amin(counting<TypeParam>({2, 0}), 1, nd::initial(7)), {7, 7}));
  EXPECT_TRUE(holds(nd::nanmax(nd::where(a < 3, not_a_number, a), 1, nd::initial(1)), {1, 5}));
}

TYPED_TEST(Reductions, ComputeInAGivenType) {
  const auto floats = array_of<TypeParam, float>({0x1p24F, 1, 0.5});
  EXPECT_TRUE(holds(nd::sum<double>(floats), {0x1p24 + 1.5}));
  EXPECT_TRUE(holds(nd::cumsum<double>(floats), {0x1p24, 0x1p24 + 1, 0x1p24 + 1.5}));
  static_assert(nd::operand_of<decltype(nd::sum<int>(floats)), float>);
  const auto whole = counting<TypeParam>({4});
  static_assert(nd::operand_of<decltype(nd::sum<int>(whole, {0})), int>);
  static_assert(nd::operand_of<decltype(nd::stddev<int>(whole)), double>);
  static_assert(
      nd::operand_of<decltype(nd::variance<double>(floats * std::complex(0.F, 1.F))), double>);
  const nd::expr<float, 0, TypeParam> middle = nd::mean<float>(whole);
  EXPECT_EQ(middle.item(), 1.5F);
}

TYPED_TEST(Reductions, ABadAxisIsNamedWithTheShape) {
  const auto a = counting<TypeParam>({2, 3});
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::sum(a, 2); }, {"sum", "axis 2", "(2, 3)"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::mean(a, {1, -1}); },
                                      {"mean", "axis -1", "repeated", "(2, 3)"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::cumsum(a, -3); }, {"cumsum", "axis -3", "(2, 3)"}));
}

TYPED_TEST(Reductions, NarrowTypesAccumulateInWideOnes) {
  const auto h =
      array_of<TypeParam, nd::half>({32000, 32000, 32000, 32000, -32000, -32000, -32000, -32000});
  EXPECT_TRUE(holds(nd::sum(h), {0}));
  EXPECT_TRUE(holds(nd::sum(nd::broadcast(h, {2, 8}), 1), {0, 0}));
  const auto ones = nd::eval<TypeParam>(nd::ones<nd::half>({3000, 2}));
  EXPECT_TRUE(holds(nd::sum(ones, 0), {3000, 3000}));
  EXPECT_TRUE(holds(nd::view(nd::cumsum(ones, 0), -1), {3000, 3000}));
  constexpr int least = std::numeric_limits<int>::min();
  EXPECT_TRUE(holds(nd::norm_l1(array_of<TypeParam>({least, least})), {4294967296}));
}

TYPED_TEST(Reductions, SumsAreAccurateAlongEveryAxis) {
  for (const std::int64_t columns : {1, 3, 2048}) {
    const std::int64_t rows = (1 << 22) / columns;
    const auto tenths = nd::eval<TypeParam>(nd::full({rows, columns}, 0.1F));
    const double exact = static_cast<double>(rows) * 0.1F;
    // A running sum in float would be out by more than 1e-5, and by 4% on the longest.
    EXPECT_NEAR(nd::view(nd::sum(tenths, 0), 0).item(), exact, 1e-6 * exact) << columns;
    EXPECT_NEAR(nd::view(nd::sum(nd::eval(nd::transpose(tenths)), 1), 0).item(), exact,
                1e-6 * exact);
  }
}

TYPED_TEST(Reductions, StatisticsMatchLongDoubleOnRandomData) {
  constexpr int rows = 37;
  constexpr int columns = 3001;
  std::mt19937 random(5);
  std::normal_distribution<float> around_a_large_mean(1000, 2);
  std::vector<float> values(std::size_t{rows} * columns);
  for (float& value : values) value = around_a_large_mean(random);
  const auto row_major = nd::reshape_view(array_of<TypeParam>(values), {rows, columns});
  const auto column_major = nd::transpose(nd::eval(nd::transpose(row_major)));

  for (const auto& a : {row_major, column_major}) {
    const auto variances = nd::to_host(nd::variance(a, {1}, 1));
    const auto logs = nd::to_host(nd::logsumexp(a, 1));
    const auto weights = nd::to_host(nd::softmax(a, 1));
    for (int i = 0; i < rows; ++i) {
      const auto row = std::span(values).subspan(std::size_t{columns} * i, columns);
      long double mean = 0;
      long double squares = 0;
      long double total = 0;
      for (const long double x : row) mean += x / columns;
      for (const long double x : row) squares += (x - mean) * (x - mean);
      for (const long double x : row) total += std::exp(x);
      EXPECT_NEAR(variances(i) / (squares / (columns - 1)), 1, 1e-5);
      EXPECT_NEAR(logs(i) / std::log(total), 1, 2e-7);
      EXPECT_NEAR(weights(i, i) / (std::exp(static_cast<long double>(row[i])) / total), 1, 2e-6);
    }
  }
}

TYPED_TEST(Reductions, TheBitsRepeat) {
  const auto a = nd::eval<TypeParam>(nd::sin(nd::arange<float>(3000017)));
  const auto first = nd::eval(nd::cumsum(a));
  const float total = nd::sum(a).item();
  for (int run = 0; run < 10; ++run) {
    EXPECT_TRUE(static_cast<bool>(nd::all(nd::cumsum(a) == first)));
    EXPECT_EQ(nd::sum(a).item(), total);
  }
}

using ReductionsBeyond32Bits = OnGpu;

TEST_F(ReductionsBeyond32Bits, CountAndLocateExactly) {
  constexpr std::int64_t count = (std::int64_t{1} << 32) + 5;
  auto bytes = nd::device_ndarray<std::uint8_t, 1>::from_shape({count});
  bytes = 1;
  nd::view(bytes, 4294967295) = 2;
  EXPECT_EQ(nd::sum(bytes).item(), count + 1);
  EXPECT_EQ(nd::argmax(bytes).item(), 4294967295);
  const auto position = nd::arange(count);
  bytes = nd::cumsum(bytes, 0) == position + 1 + (position >= 4294967295);
  EXPECT_EQ(nd::count_nonzero(bytes).item(), count);
}

}  // namespace
