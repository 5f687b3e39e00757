// matmul and dot: values, layouts and refusals.
#include <complex>
#include <type_traits>

#include "linalg/matrices.hpp"

namespace {

template <class T>
using Products = OnGpuWith<T>;
using ProductTypes = testing::Types<nd::half, nd::bfloat16, float, double, std::complex<float>,
                                    std::complex<double>>;
TYPED_TEST_SUITE(Products, ProductTypes);

void expect_products(const std::vector<matrix>& c, const std::vector<matrix>& a,
                     const std::vector<matrix>& b, long double tolerance) {
  ASSERT_EQ(c.size(), std::max(a.size(), b.size()));
  for (std::size_t i = 0; i < c.size(); ++i) {
    ASSERT_TRUE(is_near(c[i], a[i % a.size()] * b[i % b.size()], tolerance)) << "matrix " << i;
  }
}

TYPED_TEST(Products, MatchANaiveProduct) {
  using T = TypeParam;
  random_source random(1);
  for (const auto [count, m, k, n] :
       {multi_index{1, 33, 47, 19}, {3, 16, 32, 24}, {5, 7, 3, 1}, {2, 1, 9, 5}, {3, 1, 1, 1}}) {
    const auto a = random_array<T>(random, {count, m, k});
    const auto b = random_array<T>(random, {count, k, n});
    const nd::device_ndarray<T, 3> c = la::matmul(a, b);
    expect_products(matrices_of(c), matrices_of(a), matrices_of(b), 8 * epsilon_of<T>());
  }
}

/// Small integers, whose products are exact in every type.
template <class T>
nd::device_ndarray<T, 1> random_digits(random_source& random, std::int64_t count) {
  std::vector<T> digits(count);
  for (T& digit : digits) digit = static_cast<T>(random.between(-3, 3));
  return array_of<nd::space::device>(digits);
}

/// Reads through the strides on the CPU, so that no kernel is compiled for them.
std::vector<matrix> matrices_in(const numbers& buffer, const window& part) {
  numbers seen;
  for (const multi_index& index : indices_of(part.shape))
    seen.push_back(buffer[part.position(index)]);
  return split_into_matrices(seen, part.shape[0] * part.shape[1], part.shape[2], part.shape[3]);
}

/// Matrices that cuBLAS can read, but at odd addresses and with odd gaps.
window pitched_window(random_source& random, const multi_index& shape) {
  window result{.shape = shape, .offset = random.between(0, 3)};
  const int inner = random.one_in(2) ? 2 : 3;
  std::int64_t span = 1;
  const multi_index orders[] = {{inner, 5 - inner, 1, 0}, {inner, 1, 5 - inner, 0}};
  for (const std::int64_t axis : orders[random.between(0, 1)]) {
    result.strides[axis] = span + (axis != inner && random.one_in(2) ? random.between(1, 3) : 0);
    span = result.strides[axis] * shape[axis];
  }
  result.buffer_size = result.offset + span;
  return result;
}

template <class T>
void check_random_layouts(int rounds, bool is_direct) {
  random_source random(2);
  for (int round = 0; round < rounds; ++round) {
    const auto extent = [&] {
      return random.one_in(2) ? 8 * random.between(1, 2) : random.between(1, 9);
    };
    const multi_index shape = {random.between(1, 3), random.between(1, 3), extent(), extent()};
    const std::int64_t k = extent();
    const auto draw = [&](std::int64_t rows, std::int64_t columns, bool is_read) {
      const multi_index own = {shape[0], shape[1], rows, columns};
      window drawn = is_direct ? pitched_window(random, own)
                     : is_read ? random.readable(own)
                               : random.writable(own);
      if (is_read && random.one_in(3)) drawn.strides[random.between(0, 1)] = 0;
      return drawn;
    };
    const window in_a = draw(shape[2], k, true);
    const window in_b = draw(k, shape[3], true);
    const window in_c = draw(shape[2], shape[3], false);
    SCOPED_TRACE(testing::Message() << in_a << "; " << in_b << "; " << in_c);
    auto a = random_digits<T>(random, in_a.buffer_size);
    auto b = random_digits<T>(random, in_b.buffer_size);
    auto c = random_digits<T>(random, in_c.buffer_size);
    const numbers before = values_of(c);
    const auto cost = cost_of([&] { la::matmul_into(in_c.on(c), in_a.on(a), in_b.on(b)); });
    ASSERT_TRUE(!is_direct || cost.temporaries == 0);
    numbers after = values_of(c);
    expect_products(matrices_in(after, in_c), matrices_in(values_of(a), in_a),
                    matrices_in(values_of(b), in_b), 0);
    for (const multi_index& index : indices_of(shape)) {
      after[in_c.position(index)] = before[in_c.position(index)];
    }
    ASSERT_TRUE(same_numbers("neighbour", after, before));
  }
}

using Matmul = OnGpu;

TEST_F(Matmul, TakesTransposedPitchedAndBroadcastOperandsWithNoCopy) {
  check_random_layouts<float>(100, true);
  check_random_layouts<nd::half>(200, true);
}

TEST_F(Matmul, TakesAnyStrides) { check_random_layouts<float>(10, false); }

TEST_F(Matmul, IntoAnArrayIsOneCallThatAllocatesNothing) {
  auto a = nd::device_ndarray<float, 2>::from_shape({3, 2}, nd::order::pitched);
  nd::copy(a, counting<nd::space::device, float>({3, 2}));
  auto c = la::matmul(nd::transpose(a), a);
  const nd::expr<float, 2> wrapped = a;
  const auto cost = cost_of([&] { la::matmul_into(c, nd::transpose(a), wrapped); });
  EXPECT_EQ(cost.launches, 1);
  EXPECT_EQ(cost.temporaries, 0);
  EXPECT_EQ(cost.bytes_in_use, 0);
  EXPECT_TRUE(holds(c, {20, 26, 26, 35}));
  EXPECT_LT(cost_of(la::release_workspaces).bytes_in_use, 0);
}

TEST_F(Matmul, TreatsVectorsAsNumPyDoes) {
  const auto a = counting<nd::space::device, float>({2, 2, 3});
  const nd::device_ndarray<float, 1> two = {1, 2};
  const nd::device_ndarray<float, 1> three = {1, 0, -2};
  EXPECT_TRUE(holds(la::matmul(a, three), {2, 2}, {-4, -7, -10, -13}));
  EXPECT_TRUE(holds(la::matmul(two, a), {2, 3}, {6, 9, 12, 24, 27, 30}));
  EXPECT_EQ(la::matmul(three, three).item(), 5);
  EXPECT_EQ(la::dot(nd::flip(three), three + 1).item(), -5);
  const nd::device_ndarray<std::complex<float>, 1> i = {std::complex<float>(0, 1)};
  EXPECT_EQ(la::dot(i, i).item(), std::complex<float>(-1, 0));
}

TEST_F(Matmul, DotPairsEveryMatrixWithEveryOther) {
  const auto a = counting<nd::space::device, float>({2, 1, 2});
  const auto b = counting<nd::space::device, float>({3, 2, 2});
  EXPECT_TRUE(holds(la::dot(a, b), {2, 1, 3, 2}, {2, 3, 6, 7, 10, 11, 6, 11, 26, 31, 46, 51}));
}

TEST_F(Matmul, TakesExpressionsMixedTypesAndManagedArrays) {
  const nd::managed_ndarray<float, 2> a = {{1, 2}, {3, 4}};
  const nd::managed_ndarray<double, 2> doubled = la::matmul(a + 1, 2 * nd::eye<double>(2));
  static_assert(std::is_same_v<decltype(la::matmul(a, nd::eye(2))), nd::managed_ndarray<float, 2>>);
  EXPECT_EQ(doubled(1, 0), 8);
  EXPECT_EQ(la::matmul(a, a)(1, 1), 22);
  EXPECT_TRUE(holds(la::matmul(nd::ones<float>({1, 3}), nd::arange(3)), {1}, {3}));
}

TEST_F(Matmul, StoresAReshapedExpressionOnce) {
  const auto a = counting<nd::space::device, float>({4, 2});
  const auto unit = nd::eval(nd::eye<float>(2));
  const auto reshaped = nd::reshape_view(nd::transpose(a) + 1, {4, 2});
  auto c = nd::device_ndarray<float, 2>::from_shape({3, 2});
  const auto cost = cost_of([&] { la::matmul_into(c, nd::view(reshaped, nd::range(1, 4)), unit); });
  EXPECT_EQ(cost.temporaries, 1);
  EXPECT_TRUE(holds(c, {5, 7, 2, 4, 6, 8}));
}

TEST_F(Matmul, UsesItsOperandsSoThatLaterWritesSaveNothing) {
  auto a = counting<nd::space::device, float>({4, 2});
  const auto reshaped = nd::reshape_view(nd::transpose(a) + 1, {4, 2});
  const auto turned = 2 * nd::transpose(a);
  std::ignore = la::matmul(reshaped, la::matmul(turned, 2 * a));
  EXPECT_EQ(cost_of([&] { a = 0; }).launches, 1);
}

TEST_F(Matmul, AccumulatesSixteenBitFloatsInFloat) {
  // Long enough that cuBLAS splits the sum, whose parts would overflow in half.
  constexpr int k = 1 << 16;
  const nd::device_ndarray<nd::half, 2> signs =
      nd::broadcast(nd::where(nd::arange(k) < k / 2, 100, -100), {8, k});
  const nd::device_ndarray<nd::half, 2> hundreds = nd::full({k, 8}, 100);
  EXPECT_TRUE(holds(la::matmul(signs, hundreds), numbers(64, 0)));
  EXPECT_EQ(la::dot(nd::view(signs, 0), nd::view(hundreds, nd::all(), 0)).item(), 0);

  auto wide = nd::device_ndarray<float, 2>::from_shape({8, 8});
  la::matmul_into(wide, nd::transpose(hundreds), hundreds);
  EXPECT_TRUE(holds(wide, numbers(64, 10000 * k)));
}

TEST_F(Matmul, UsesTf32OnlyWhenAsked) {
  random_source random(3);
  const auto a = random_array<float>(random, {256, 256});
  const nd::device_ndarray<float, 2> unit = nd::eye<float>(256);
  EXPECT_TRUE(holds(la::matmul(a, unit), values_of(a)));
  EXPECT_TRUE(
      is_near(matrices_of(la::matmul(a, unit, la::precision::tf32))[0], matrices_of(a)[0], 1e-3));
  EXPECT_TRUE(holds(la::matmul(a, unit), values_of(a)));
}

TEST_F(Matmul, ReadsItsOperandsBeforeItWrites) {
  random_source random(4);
  auto a = random_array<double>(random, {70, 70});
  const auto before = matrices_of(a);
  la::matmul_into(a, a, a);
  expect_products(matrices_of(a), before, before, 1e-14);

  const auto left = nd::view(a, nd::all(), nd::range(0, 35));
  const auto right = nd::view(a, nd::all(), nd::range(35, 70));
  EXPECT_TRUE(is_fused([&] { la::matmul_into(left, right, nd::view(right, nd::range(0, 35))); }));
}

TEST_F(Matmul, CountsAsAWriteAndRefusesStaleOperands) {
  nd::device_ndarray<float, 2> a = {{1, 2}, {3, 4}};
  nd::device_ndarray<float, 2> c = a;
  const nd::expr<float, 2> old = c;
  const auto unused = c + 1;
  la::matmul(old, a);
  la::matmul_into(c, a, a);
  EXPECT_TRUE(holds(unused, {2, 3, 4, 5}));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::eval(old); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { la::matmul_into(a, old, c); }));
  EXPECT_TRUE(holds(a, {1, 2, 3, 4}));
}

TEST_F(Matmul, HandlesEmptyAxes) {
  const auto none = [](int rows, int columns) { return nd::ones<float>({rows, columns}); };
  EXPECT_TRUE(holds(la::matmul(none(2, 0), none(0, 2)), {2, 2}, {0, 0, 0, 0}));
  EXPECT_TRUE(holds(la::matmul(none(0, 3), none(3, 2)), {0, 2}, {}));
  EXPECT_TRUE(holds(la::matmul(nd::ones<float>({0, 2, 3}), none(3, 2)), {0, 2, 2}, {}));
  EXPECT_EQ(la::dot(nd::ones<float>({0}), nd::ones<float>({0})).item(), 0);
}

TEST_F(Matmul, TakesBatchesBeyondTheGridLimit) {
  random_source random(5);
  const auto a = random_array<float>(random, {70000, 2, 2});
  expect_products(matrices_of(la::matmul(a, a)), matrices_of(a), matrices_of(a), 1e-4);
}

TEST_F(Matmul, HugeExtentsAreRightOrRefused) {
  constexpr std::int64_t k = (std::int64_t{1} << 32) + 3;
  EXPECT_EQ(la::dot(nd::ones<double>({k}), nd::ones<double>({k})).item(), k);
  EXPECT_TRUE(
      throws<nd::shape_error>([&] { la::dot(nd::ones<float>({2, k}), nd::ones<float>({k, 2})); },
                              {"dot", "(2, 4294967299)", "2147483647"}));
}

TEST_F(Matmul, RefusesABadDestination) {
  const auto a = nd::ones<float>({2, 2});
  nd::device_ndarray<float, 2> c;
  EXPECT_TRUE(throws<nd::memory_error>([&] { la::matmul_into(c, a, a); }, {"matmul"}));
  c = nd::zeros<float>({2, 3});
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::matmul_into(c, a, a); }, {"(2, 2)", "(2, 3)"}));
  const auto folded = nd::adapt<nd::space::device>(c.data(), {2, 2}, {1, 1});
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::matmul_into(folded, a, a); }, {"overlaps itself"}));
  EXPECT_TRUE(holds(c, numbers(6, 0)));
}

TEST(LinalgShapes, MismatchesNameTheOperationAndTheShapes) {
  const auto wide = nd::ones<float>({2, 3});
  const auto stack = [](int count) { return nd::ones<float>({count, 3, 3}); };
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::matmul(wide, wide); }, {"matmul", "(2, 3)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::dot(nd::ones<float>({1}), nd::ones<float>({3})); },
                                      {"dot", "(1,) and (3,)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::matmul(stack(2), stack(4)); },
                                      {"(2, 3, 3) and (4, 3, 3)", "broadcast"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::solve(stack(2), wide); }, {"solve", "3 rows"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::solve(wide, wide); }, {"solve", "not square"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::inv(wide); }, {"inv", "(2, 3)", "not square"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::cholesky(wide); }, {"cholesky", "not square"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { la::eigh(wide); }, {"eigh", "not square"}));
}

}  // namespace
