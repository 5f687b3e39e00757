// take, put, scatter_add, masks and their index errors, against naive loops.
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/formulas.hpp"
#include "support/offline_kernels.hpp"

namespace {

template <class Space>
class Indexing : public InSpace<Space> {
 protected:
  /// Whether the action, or the wait after it, reports a bad index.
  template <class Action>
  static testing::AssertionResult reports(const Action& action,
                                          std::initializer_list<std::string_view> words) {
    return throws<nd::index_error>(
        [&] {
          action();
          nd::synchronize();
        },
        words);
  }

  /// `i * 7919 % extent`, which visits indices out of order and repeats them.
  static nd::ndarray<int, 1, Space> scattered(int count, int extent) {
    return nd::arange<std::int64_t>(count) * 7919 % extent;
  }
};
TYPED_TEST_SUITE(Indexing, BothProcessors);

TYPED_TEST(Indexing, TakeAlongEachAxis) {
  const auto a = counting<TypeParam>({2, 3});
  const auto picks = array_of<TypeParam>({-1, 0, 1});
  EXPECT_TRUE(holds(nd::take(a, picks, 0), {3, 3}, {3, 4, 5, 0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(nd::take(a, picks, -1), {2, 3}, {2, 0, 1, 5, 3, 4}));
  EXPECT_TRUE(holds(nd::take(a, 1, 1), {2}, {1, 4}));
  EXPECT_TRUE(holds(nd::take(a, nd::expand_dims(picks, 1), 1), {2, 3, 1}, {2, 0, 1, 5, 3, 4}));
  EXPECT_TRUE(holds(nd::take(a, nd::argmax(a)), {}, {5}));
}

TYPED_TEST(Indexing, TakeWithNoAxisCountsInRowMajorOrder) {
  const auto a = counting<TypeParam>({2, 3});
  const auto picks = array_of<TypeParam, std::int8_t>({1, -2, 4, 3});
  EXPECT_TRUE(holds(nd::take(a, picks), {1, 4, 4, 3}));
  auto result = nd::eval(nd::take(a, picks));
  EXPECT_TRUE(is_fused([&] { result = nd::take(nd::transpose(a), picks); }));
  EXPECT_TRUE(holds(result, {3, 2, 2, 4}));
  EXPECT_TRUE(holds(nd::take(nd::sum(a), nd::zeros<int>({2})), {15, 15}));
}

TYPED_TEST(Indexing, IndicesInBraces) {
  auto a = counting<TypeParam>({2, 3});
  EXPECT_TRUE(holds(nd::take(a, {4, std::size_t{0}, -1}), {3}, {4, 0, 5}));
  EXPECT_TRUE(holds(nd::take(a, {1}, 0), {1, 3}, {3, 4, 5}));
  EXPECT_TRUE(is_fused([&] { nd::put(a, {0, -1}, 9); }));
  nd::put(a, {1}, 7, 1);
  nd::scatter_add(a, {2, 2}, 10);
  nd::scatter_add(a, {1, 1}, 100, 0);
  EXPECT_TRUE(holds(a, {9, 7, 22, 203, 207, 209}));
  EXPECT_TRUE(this->reports([&] { nd::eval(nd::take(a, {0, 6})); }, {"index 6 "}));
}

TYPED_TEST(Indexing, TakeOnLargeStridedOperands) {
  const auto a = counting<TypeParam>({37, 90, 51});
  const auto source =
      nd::transpose(nd::view(a, nd::range(nd::none, nd::none, -1), nd::range(1, -1, 2)));
  const auto at = [](std::int64_t i, std::int64_t j, std::int64_t k) {
    return ((36 - k) * 90 + 1 + 2 * j) * 51 + i;
  };
  EXPECT_TRUE(follows(nd::take(source, this->scattered(67, 44), 1), {51, 67, 37},
                      [&](auto i, auto j, auto k) { return at(i, j * 7919 % 44, k); }));
  EXPECT_TRUE(follows(nd::take(source * 2 + 1, this->scattered(101, 37), 2), {51, 44, 101},
                      [&](auto i, auto j, auto k) { return 2 * at(i, j, k * 7919 % 37) + 1; }));
}

TYPED_TEST(Indexing, TakeMovesEveryItemSize) {
  const auto check = [&]<class T>(T) {
    const nd::ndarray<T, 1, TypeParam> table = nd::arange(100);
    EXPECT_TRUE(follows(nd::take(table, this->scattered(40001, 100)), {40001},
                        [](auto i) { return i * 7919 % 100; }));
  };
  check(std::uint8_t{});
  check(nd::half{});
  check(double{});
  check(std::complex<float>{});
  check(std::complex<double>{});
}

TYPED_TEST(Indexing, TakeFusesWithTheMathOnBothSides) {
  const auto a = counting<TypeParam>({4, 3});
  const auto row = array_of<TypeParam>({10, 20, 30});
  const auto picks = array_of<TypeParam>({3, 0});
  auto result = counting<TypeParam>({2, 3});
  EXPECT_TRUE(is_fused([&] { result = nd::take(a + row, picks - 4, 0) * 2; }));
  EXPECT_TRUE(holds(result, {38, 60, 82, 20, 42, 64}));
  EXPECT_TRUE(holds(nd::transpose(nd::view(nd::take(a, picks, 0), nd::all(), nd::range(1, 3))),
                    {10, 1, 11, 2}));
  EXPECT_TRUE(holds(nd::take(nd::cumsum(a, 0), picks, 0), {18, 22, 26, 0, 1, 2}));
  EXPECT_TRUE(holds(nd::take(nd::take(a, picks, 0), picks / 3, 0), {0, 1, 2, 9, 10, 11}));
}

TYPED_TEST(Indexing, TakeAlongAxisBroadcasts) {
  const nd::ndarray<int, 2, TypeParam> a = {{3, 9, 4}, {8, 1, 7}};
  EXPECT_TRUE(holds(nd::take_along_axis(a, nd::argmax(a, 1, nd::keep_dims), 1), {2, 1}, {9, 8}));
  const nd::ndarray<unsigned, 2, TypeParam> order = {{2, 2, 0, 1}};
  EXPECT_TRUE(holds(nd::take_along_axis(a, order, -1), {2, 4}, {4, 4, 3, 9, 7, 7, 8, 1}));
  EXPECT_TRUE(holds(nd::take_along_axis(nd::view(a, nd::range(0, 1)), a % 3, 1), {2, 3},
                    {3, 3, 9, 4, 9, 9}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::take_along_axis(a, order, 0); },
                                      {"take_along_axis", "(1, 4)", "(2, 3)"}));
}

TYPED_TEST(Indexing, TakeIntoItsOwnSource) {
  auto a = counting<TypeParam>({50000});
  a = nd::take(a, 49999 - nd::arange(50000));
  EXPECT_TRUE(follows(a, {50000}, [](auto i) { return 49999 - i; }));
  const auto old = nd::take(a, nd::arange(2));
  a = 0;
  EXPECT_TRUE(holds(old, {49999, 49998}));
}

TYPED_TEST(Indexing, ManyTakesInOneStatementAreSplit) {
  const auto a = counting<TypeParam>({300});
  nd::expr<int, 1, TypeParam> total = nd::zeros<int>({3});
  for (int i = 0; i < 100; ++i) total = total + nd::take(a, nd::arange(3) + i);
  EXPECT_TRUE(holds(total, {4950, 5050, 5150}));
}

TYPED_TEST(Indexing, EmptyOperands) {
  auto a = counting<TypeParam>({0, 3});
  const auto no_picks = counting<TypeParam>({0});
  EXPECT_TRUE(holds(nd::take(a, no_picks, 0), {0, 3}, {}));
  EXPECT_TRUE(holds(nd::take(a, nd::arange(2), 1), {0, 2}, {}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::take(a, 0, 0); }, {"take", "(0, 3)"}));
  nd::put(a, no_picks, 1);
  nd::scatter_add(a, nd::arange(2), 1, 1);
  EXPECT_TRUE(holds(nd::filter(a, a > 0), {0}, {}));
  EXPECT_TRUE(holds(nd::nonzero(a)[1], {0}, {}));
}

TYPED_TEST(Indexing, ABadIndexIsReportedOnce) {
  const auto a = array_of<TypeParam>({10, 11, 12});
  auto result = counting<TypeParam>({2});
  EXPECT_TRUE(this->reports([&] { result = nd::take(a, array_of<TypeParam>({2, 3})); },
                            {"take: index 3 ", "extent 3"}));
  EXPECT_TRUE(holds(result, {12, 10}));
  EXPECT_TRUE(this->reports([&] { nd::eval(nd::take(a, -4)); }, {"index -4 "}));
  EXPECT_TRUE(this->reports([&] { nd::eval(nd::take(a, ~std::uint64_t{0})); },
                            {"index 18446744073709551615 "}));
  EXPECT_TRUE(this->reports(
      [&] { nd::eval(nd::take(a, std::numeric_limits<std::int64_t>::min())); }, {"take"}));
  EXPECT_TRUE(this->reports([&] { nd::eval(nd::take(nd::ones_like(a), 3)); }, {"index 3 "}));
  EXPECT_TRUE(this->reports([&] { nd::eval(nd::take(nd::view(a, nd::range(0, 1)), 1)); },
                            {"index 1 ", "extent 1"}));
  EXPECT_TRUE(this->reports([&] { nd::sum(nd::take(a, nd::arange(5))).item(); }, {"take"}));
}

TEST(IndexingOnTheCpu, ABadIndexLeavesAnArrayThatWouldBeResized) {
  auto a = counting<nd::space::host>({3});
  EXPECT_THROW(a = nd::take(a, {2, 9}), nd::index_error);
  EXPECT_TRUE(holds(a, {0, 1, 2}));
}

// The indices are a window on an array of bad ones, which a GPU's idle lanes load too.
TYPED_TEST(Indexing, IndicesBesideAViewAreNotChecked) {
  const auto table = counting<TypeParam, float>({10});
  nd::ndarray<int, 2, TypeParam> all = nd::full({303, 216}, 1000);
  const auto picks = nd::view(all, nd::range(1, -1), nd::range(1, -2));
  picks = 3;
  const auto threes = nd::take(table, picks);
  const auto is_all = [](const auto& value, float expected) {
    return nd::all(nd::eval(value) == expected).item();
  };
  EXPECT_TRUE(is_all(threes, 3));
  EXPECT_TRUE(is_all(nd::transpose(threes), 3));
  EXPECT_TRUE(is_all(nd::sum(threes, 0), 903));
  EXPECT_TRUE(is_all(nd::sum(threes, 1), 639));
  EXPECT_TRUE(is_all(threes - nd::amax(threes, 1, nd::keep_dims), 0));
  EXPECT_TRUE(is_all(nd::view(nd::cumsum(threes, 1), nd::all(), -1), 639));
  EXPECT_TRUE(is_all(nd::take(table, nd::amax(picks, 1)), 3));
  EXPECT_TRUE(is_all(nd::take(table, nd::cumprod(picks - 2, 0)), 1));
  EXPECT_TRUE(is_all(nd::amax(nd::pad(nd::take(table, picks * 100 - 297), 1)), 3));
  auto counts = counting<TypeParam>({4});
  nd::scatter_add(counts, picks, 1);
  nd::scatter_add(counts, nd::transpose(picks) - 3, 1);
  EXPECT_TRUE(holds(counts, {301 * 213, 1, 2, 3 + 301 * 213}));
}

TYPED_TEST(Indexing, PutWritesThroughViews) {
  auto a = counting<TypeParam>({2, 3});
  const auto picks = array_of<TypeParam>({-1, 1});
  nd::put(nd::transpose(a), picks, array_of<TypeParam, double>({7.5, 8.5}));
  EXPECT_TRUE(holds(a, {0, 1, 2, 8, 4, 7}));
  nd::put(nd::flip(a, 1), picks, nd::arange(10, 12), 1);
  EXPECT_TRUE(holds(a, {10, 11, 2, 10, 11, 7}));
  nd::put(a, 0, -1, 0);
  nd::put_along_axis(a, nd::argmax(a, 1, nd::keep_dims), 0, 1);
  EXPECT_TRUE(holds(a, {0, -1, -1, 10, 0, 7}));
}

TYPED_TEST(Indexing, PutReadsItsInputsFirst) {
  auto a = counting<TypeParam>({50000});
  nd::put(a, 49999 - a, a);
  EXPECT_TRUE(follows(a, {50000}, [](auto i) { return 49999 - i; }));
  const auto old = a + 1;
  nd::put(a, 0, 0);
  EXPECT_TRUE(follows(old, {50000}, [](auto i) { return 50000 - i; }));
}

TYPED_TEST(Indexing, ABadIndexWritesNothing) {
  auto a = counting<TypeParam>({2, 4});
  const auto inner = nd::view(a, nd::all(), nd::range(1, 3));
  const auto picks = array_of<TypeParam>({0, 2, -3});
  EXPECT_TRUE(this->reports([&] { nd::put(inner, picks, 9, 1); }, {"put: index", "extent 2"}));
  EXPECT_TRUE(this->reports([&] { nd::scatter_add(inner, picks * 2, 1); }, {"scatter_add"}));
  EXPECT_TRUE(holds(a, {0, 10, 2, 3, 4, 9, 6, 7}));
  EXPECT_TRUE(
      throws<nd::shape_error>([&] { nd::put(a, picks, nd::arange(2)); }, {"put", "(2,)", "(3,)"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::put(a, picks, 1, 2); }, {"put", "axis 2"}));
  const auto repeats = nd::adapt<TypeParam>(a.data(), {2, 2}, {0, 1});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::put(repeats, 0, 1); }, {"overlaps itself"}));
}

TYPED_TEST(Indexing, ScatterAddCountsEveryRepeat) {
  const auto check = [&]<class T>(T, int count, int extent) {
    nd::ndarray<T, 1, TypeParam> all = nd::ones<T>({extent + 2});
    nd::scatter_add(nd::view(all, nd::range(1, -1)), this->scattered(count, extent), 1);
    std::vector<int> expected(extent + 2, 1);
    for (std::int64_t i = 0; i < count; ++i) ++expected[1 + i * 7919 % extent];
    EXPECT_TRUE(holds(all, as_numbers(expected))) << count << " into " << extent;
  };
  check(std::uint8_t{}, 2000, 11);
  check(nd::half{}, 2000, 11);
  check(std::complex<float>{}, 2000, 11);
  for (const int extent : {1, 13, 70001}) {
    check(int{}, 300007, extent);
    check(std::int64_t{}, 300007, extent);
    check(double{}, 300007, extent);
  }
}

TYPED_TEST(Indexing, ScatterAddOfRows) {
  const auto rows = counting<TypeParam>({50000, 5});
  nd::ndarray<std::int64_t, 2, TypeParam> sums = nd::zeros<int>({5, 7});
  nd::scatter_add(nd::transpose(sums), this->scattered(50000, 7), rows, 0);
  std::vector<std::int64_t> expected(35);
  for (std::int64_t i = 0; i < 250000; ++i) expected[i % 5 * 7 + i / 5 * 7919 % 7] += i;
  EXPECT_TRUE(holds(sums, as_numbers(expected)));
}

TYPED_TEST(Indexing, MaskedAssignment) {
  auto a = counting<TypeParam>({2, 3});
  EXPECT_TRUE(is_fused([&] { nd::masked_view(a, a > 3) = -1.5; }));
  nd::masked_view(nd::transpose(a), nd::transpose(a) % 2) += nd::expand_dims(nd::arange(10, 12), 0);
  EXPECT_TRUE(holds(a, {0, 11, 2, 14, 10, 10}));
  nd::masked_view(a, nd::view(a, nd::range(0, 1)) < 5) *= 2;
  EXPECT_TRUE(holds(a, {0, 11, 4, 28, 10, 20}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::masked_view(a, nd::transpose(a)) = 0; },
                                      {"masked_view", "(3, 2)", "(2, 3)"}));
}

TYPED_TEST(Indexing, MaskedUpdatesOfIntegers) {
  auto a = array_of<TypeParam>({29, 29});
  const auto second = nd::masked_view(a, nd::arange(2));
  int expected = 29;
  const auto agrees = [&](const auto& update) {
    update(second);
    update(expected);
    return holds(a, {29, expected});
  };
  EXPECT_TRUE(agrees([](auto& x) { x %= 8; }));
  EXPECT_TRUE(agrees([](auto& x) { x <<= 3; }));
  EXPECT_TRUE(agrees([](auto& x) { x |= 9; }));
  EXPECT_TRUE(agrees([](auto& x) { x ^= 3; }));
  EXPECT_TRUE(agrees([](auto& x) { x &= 15; }));
  EXPECT_TRUE(agrees([](auto& x) { x >>= 1; }));
  EXPECT_TRUE(agrees([](auto& x) { x -= 20; }));
  EXPECT_TRUE(agrees([](auto& x) { x /= 4; }));
}

TYPED_TEST(Indexing, FilterKeepsRowMajorOrder) {
  const auto a = counting<TypeParam>({301, 457});
  const auto turned = nd::transpose(a);
  std::vector<int> expected;
  for (int i = 0; i < 301 * 457; ++i) {
    if (const int value = i % 301 * 457 + i / 301; value % 7 < 2) expected.push_back(value);
  }
  EXPECT_TRUE(holds(nd::filter(turned, turned % 7 < 2), as_numbers(expected)));
  EXPECT_TRUE(follows(nd::filter(a, a % 3 == 0), {45853}, [](auto i) { return 3 * i; }));
  EXPECT_TRUE(holds(nd::filter(a, a < 0), {0}, {}));
}

TYPED_TEST(Indexing, Nonzero) {
  const nd::ndarray<double, 3, TypeParam> a = {{{0, 1, 0}, {0, -0.0, not_a_number}},
                                               {{2, 0, 0}, {0, 0, 3}}};
  EXPECT_TRUE(holds(nd::flatnonzero(a), {1, 5, 6, 11}));
  const auto [i, j, k] = nd::nonzero(a);
  EXPECT_TRUE(holds(i, {0, 0, 1, 1}));
  EXPECT_TRUE(holds(j, {0, 1, 0, 1}));
  EXPECT_TRUE(holds(k, {1, 2, 0, 2}));
}

TEST(IndexingOffline, EveryFamilyCompilesWithIndexedLoads) {
  const auto table = counting<nd::space::host, std::complex<float>>({10});
  const auto picks = counting<nd::space::host>({300, 301});
  const auto taken = nd::abs(nd::take(table, picks));
  EXPECT_EQ(compile_offline(taken, 75), 1);
  EXPECT_EQ(compile_offline(nd::transpose(taken)), 1);
  EXPECT_EQ(compile_offline(nd::take(table, nd::cumsum(nd::cast<int>(taken), 1))), 1);
  EXPECT_EQ(compile_offline(nd::sum(taken, 0)), 1);
  EXPECT_EQ(compile_offline(nd::softmax(taken, 1)), 1);
}

class LargeIndexing : public OnGpu {};

TEST_F(LargeIndexing, OffsetsPassThirtyTwoBits) {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 10;
  nd::device_ndarray<std::uint8_t, 1> a = nd::zeros<std::uint8_t>({size});
  const auto picks = array_of<nd::space::device, std::int64_t>({size - 1, 9, size - 10});
  nd::put(a, picks, nd::arange(1, 4));
  EXPECT_TRUE(holds(nd::take(a, picks), {1, 2, 3}));
  EXPECT_TRUE(holds(nd::flatnonzero(a), {9, size - 10, size - 1}));
  EXPECT_EQ(nd::argmax(nd::roll(a, 5)).item(), size - 5);
}

}  // namespace
