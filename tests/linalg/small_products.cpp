// The products that cuBLAS does not get: many small matrices, and expressions times vectors.
#include <complex>

#include "jit/compiler.hpp"
#include "linalg/matrices.hpp"
#include "linalg/small_plan.hpp"
#include "ndcuda/dtype.hpp"
#include "plan/tuning.hpp"

namespace {

namespace algebra = nd::detail::algebra;
using std::int64_t;

window dense(const multi_index& shape, const multi_index& from_fastest = {3, 2, 1, 0}) {
  window result{.shape = shape, .buffer_size = 1};
  for (const int64_t axis : from_fastest) {
    result.strides[axis] = result.buffer_size;
    result.buffer_size *= shape[axis];
  }
  return result;
}

/// The same matrices at each index of a batch axis.
window repeated(window matrices, int axis) {
  matrices.strides[axis] = 0;
  return matrices;
}

struct product_case {
  window a;
  window b;
  window c;
};

product_case dense_case(int64_t count, int64_t m, int64_t k, int64_t n,
                        const multi_index& from_fastest = {3, 2, 1, 0}) {
  return {dense({1, count, m, k}, from_fastest), dense({1, count, k, n}, from_fastest),
          dense({1, count, m, n}, from_fastest)};
}

/// One case for each way in which the kernel reaches its matrices.
std::vector<product_case> route_cases() {
  product_case points = dense_case(1, 5001, 3, 4);
  product_case columns = dense_case(1, 4, 3, 5001);
  product_case one_matrix = dense_case(333, 6, 5, 7);
  one_matrix.a = repeated(one_matrix.a, 1);
  product_case clouds = dense_case(3, 2501, 3, 3);
  product_case unaligned = dense_case(1001, 3, 3, 3);
  for (window* each : {&unaligned.a, &unaligned.c}) each->buffer_size += each->offset = 1;
  return {dense_case(1001, 3, 3, 3),
          dense_case(203, 8, 8, 8, {2, 3, 1, 0}),
          points,
          columns,
          dense_case(301, 5, 2, 3, {1, 3, 2, 0}),
          dense_case(7, 700, 2, 2),
          one_matrix,
          clouds,
          unaligned};
}

product_case random_case(random_source& random) {
  const multi_index shape = {random.between(2, 9), random.between(32, 70), random.between(1, 9),
                             random.between(1, 9)};
  const int64_t k = random.between(1, 9);
  return {random.readable({shape[0], shape[1], shape[2], k}),
          random.readable({shape[0], shape[1], k, shape[3]}), random.writable(shape)};
}

/// Small integers, so that every product is exact in every type.
template <class T>
nd::host_ndarray<T, 1> digits_on_host(random_source& random, int64_t count) {
  auto digits = nd::host_ndarray<T, 1>::from_shape({count});
  std::generate_n(digits.data(), count, [&] {
    const auto digit = [&] { return static_cast<float>(random.between(-3, 3)); };
    if constexpr (nd::detail::is_complex<nd::detail::kernel_t<T>>) return T{digit(), digit()};
    return static_cast<T>(digit());
  });
  return digits;
}

template <class T, class Result = T>
void expect_one_exact_kernel(const product_case& given) {
  const auto& [in_a, in_b, in_c] = given;
  SCOPED_TRACE(testing::Message() << in_a << "; " << in_b << "; " << in_c);
  random_source random(1);
  auto a = nd::to_device(digits_on_host<T>(random, in_a.buffer_size));
  auto b = nd::to_device(digits_on_host<T>(random, in_b.buffer_size));
  auto c = nd::to_device(digits_on_host<Result>(random, in_c.buffer_size));
  const numbers of_a = values_of(a);
  const numbers of_b = values_of(b);
  numbers wanted = values_of(c);
  for (const auto& [x, y, i, j] : indices_of(in_c.shape)) {
    precise total = 0;
    for (int64_t k = 0; k < in_a.shape[3]; ++k) {
      const number& left = of_a[in_a.position({x, y, i, k})];
      const number& right = of_b[in_b.position({x, y, k, j})];
      total += precise(left.re, left.im) * precise(right.re, right.im);
    }
    wanted[in_c.position({x, y, i, j})] = number(total);
  }
  la::release_workspaces();
  const auto cost = cost_of([&] { la::matmul_into(in_c.on(c), in_a.on(a), in_b.on(b)); });
  EXPECT_EQ(cost.launches, 1);
  EXPECT_EQ(cost.temporaries, 0);
  EXPECT_EQ(cost.bytes_in_use, 0) << "cuBLAS was given a workspace";
  EXPECT_TRUE(same_numbers("element", values_of(c), wanted));
}

template <class T>
using SmallProductsOf = OnGpuWith<T>;
using ElementTypes = testing::Types<nd::half, nd::bfloat16, float, double, std::complex<float>,
                                    std::complex<double>>;
TYPED_TEST_SUITE(SmallProductsOf, ElementTypes);

TYPED_TEST(SmallProductsOf, EachRoute) {
  for (const product_case& each : route_cases()) expect_one_exact_kernel<TypeParam>(each);
}

TYPED_TEST(SmallProductsOf, AnyStrides) {
  random_source random(sizeof(TypeParam));
  for (int round = 0; round < 4; ++round) expect_one_exact_kernel<TypeParam>(random_case(random));
}

using SmallProducts = OnGpu;

TEST_F(SmallProducts, TakeEachShape) {
  for (const auto [count, m, k, n] : {multi_index{64, 1, 1, 1},
                                      {65, 2, 2, 2},
                                      {777, 4, 4, 1},
                                      {99, 1, 7, 5},
                                      {70, 16, 16, 16},
                                      {64, 32, 32, 32},
                                      {70, 40, 50, 1},
                                      {70, 13, 1, 11},
                                      {67, 2, 32, 3},
                                      {66, 200, 1, 1}}) {
    expect_one_exact_kernel<float>(dense_case(count, m, k, n));
  }
}

TEST_F(SmallProducts, TakeWideIndices) {
  nd::detail::tuning& tuning = nd::detail::current_tuning;
  const int64_t limit = std::exchange(tuning.narrow_index_limit, 0);
  random_source random(3);
  for (const product_case& each : {random_case(random), route_cases()[0], route_cases()[7]})
    expect_one_exact_kernel<float>(each);
  tuning.narrow_index_limit = limit;
}

TEST_F(SmallProducts, AccumulateSixteenBitFloatsInFloat) {
  const nd::device_ndarray<nd::half, 3> signs =
      nd::broadcast(nd::where(nd::arange(4) < 2, 300, -300), {100, 4, 4});
  const nd::device_ndarray<nd::half, 3> large = nd::full({100, 4, 4}, 300);
  EXPECT_TRUE(holds(la::matmul(signs, large), numbers(1600, 0)));
  auto wide = nd::device_ndarray<float, 3>::from_shape({100, 4, 4});
  la::matmul_into(wide, large, large);
  EXPECT_TRUE(holds(wide, numbers(1600, 360'000)));
  expect_one_exact_kernel<nd::bfloat16, float>(dense_case(333, 3, 3, 3));
}

TEST_F(SmallProducts, ReadTheirOperandsBeforeTheyWrite) {
  random_source random(4);
  auto a = random_array<double>(random, {3000, 3, 3});
  const auto before = matrices_of(a);
  la::matmul_into(a, a, nd::flip(a, 0));
  const auto after = matrices_of(a);
  for (std::size_t i = 0; i < 3000; ++i)
    ASSERT_TRUE(is_near(after[i], before[i] * before[2999 - i], 1e-13)) << i;
}

TEST_F(SmallProducts, ReplaceAnOperandWithNoTemporary) {
  nd::device_ndarray<float, 2> points = counting<nd::space::device, float>({5000, 2});
  const nd::device_ndarray<float, 2> before = points;
  const nd::device_ndarray<float, 2> swap = {{0, 1}, {1, 0}};
  EXPECT_TRUE(is_fused([&] { la::matmul_into(points, points, swap); }));
  EXPECT_TRUE(holds(points, values_of(nd::flip(before, 1))));
  // The same elements under other strides are no replacement.
  auto squares = nd::reshape_view(points, {2500, 2, 2});
  la::matmul_into(squares, nd::swapaxes(squares, 1, 2), swap);
  EXPECT_TRUE(holds(nd::view(squares, -1), {9999, 9997, 9998, 9996}));
}

TEST_F(SmallProducts, ReplayInGraphs) {
  nd::device_ndarray<float, 3> a = nd::ones<float>({100, 2, 2});
  const nd::graph squaring = nd::capture([&] { la::matmul_into(a, a, a); });
  squaring.launch();
  squaring.launch();
  EXPECT_TRUE(holds(a, numbers(400, 8)));
}

algebra::small_plan plan_for(const product_case& given, nd::dtype type) {
  alignas(16) static std::byte memory[256];
  const auto layout_of = [](const window& w) { return nd::detail::layout(w.shape, w.strides); };
  const auto start_of = [&](const window& w) {
    return memory + w.offset % 16 * nd::detail::size_of(type);
  };
  const algebra::product_layouts matrices = {layout_of(given.a), layout_of(given.b),
                                             layout_of(given.c)};
  if (!algebra::has_small_products(matrices, type)) return {};
  return algebra::plan_small_products(
      {matrices, type, type, start_of(given.a), start_of(given.b), start_of(given.c)});
}

TEST(SmallPlans, FitEveryGpu) {
  for (const nd::dtype type : {nd::dtype::float16, nd::dtype::float32, nd::dtype::complex128}) {
    for (int64_t m = 1; m < 1100; m += 1 + m / 8) {
      for (int64_t k = 1; k < 40; ++k) {
        for (int64_t n = 1; n < 1100; n += 1 + n / 8) {
          const algebra::small_plan plan = plan_for(dense_case(5000, m, k, n), type);
          ASSERT_TRUE(plan.blocks > 0 || std::max({m, k, n}) > 8);
          ASSERT_LE(plan.shared_bytes, 48 * 1024) << m << ' ' << k << ' ' << n;
          ASSERT_LE(plan.form.threads, 256) << m << ' ' << k << ' ' << n;
        }
      }
    }
  }
}

TEST(SmallPlans, LeaveFewOrLargeMatricesToCublas) {
  for (const auto [count, m, k, n] : {multi_index{8, 3, 3, 3},
                                      {1, 1000, 3, 3},
                                      {5000, 64, 64, 64},
                                      {5000, 2, 100, 2},
                                      {1, 5000, 32, 32}}) {
    EXPECT_EQ(plan_for(dense_case(count, m, k, n), nd::dtype::float32).blocks, 0);
  }
}

TEST(SmallPlans, CompileForOldAndNewGpus) {
  const nd::dtype types[] = {nd::dtype::float16, nd::dtype::complex128, nd::dtype::float32};
  const int architectures[] = {75, 120};
  std::size_t turn = 0;
  for (const product_case& each : route_cases()) {
    const std::string source = kernel_source(plan_for(each, types[turn % 3]));
    EXPECT_TRUE(nd::detail::compile(source, architectures[turn++ % 2]).starts_with("\177ELF"));
  }
}

using FusedProducts = OnGpu;

TEST_F(FusedProducts, StoreNoOperand) {
  random_source random(5);
  const auto a = random_array<double>(random, {37, 53});
  const auto column = random_array<double>(random, {53, 1});
  const auto row = random_array<double>(random, {1, 37});
  const matrix doubled = matrices_of(2 * a)[0];
  const auto expect_fused = [](const matrix& wanted, const auto& product) {
    decltype(product()) result;
    EXPECT_TRUE(is_fused([&] { result = product(); }));
    const matrix found = split_into_matrices(values_of(result), 1, wanted.rows, wanted.columns)[0];
    EXPECT_TRUE(is_near(found, wanted, 1e-14));
  };
  const matrix on_right = doubled * matrices_of(column)[0];
  const matrix on_left = matrices_of(row)[0] * doubled;
  expect_fused(on_right, [&] { return la::matmul(2 * a, column); });
  expect_fused(on_right, [&] { return la::matmul(2 * a, nd::view(column, nd::all(), 0)); });
  expect_fused(on_right, [&] { return la::dot(a, 2 * nd::view(column, nd::all(), 0)); });
  expect_fused(on_left, [&] { return la::dot(row, 2 * a); });
  expect_fused(on_left, [&] { return la::matmul(nd::view(row, 0), 2 * a); });
}

TEST_F(FusedProducts, KeepBatchAxesApart) {
  const auto a = counting<nd::space::device, float>({2, 2, 3});
  const auto columns = counting<nd::space::device, float>({2, 3, 1});
  EXPECT_TRUE(holds(la::matmul(-a, columns), {2, 2, 1}, {-5, -14, -86, -122}));
  EXPECT_TRUE(holds(la::matmul(nd::ones<float>({2}), -a), {2, 3}, {-3, -5, -7, -15, -17, -19}));
  EXPECT_TRUE(
      holds(la::dot(-nd::view(a, nd::range(0, 1)), columns), {1, 2, 2, 1}, {-5, -14, -14, -50}));
}

TEST_F(FusedProducts, ReadTheirOperandsBeforeTheyWrite) {
  nd::device_ndarray<float, 1> x = nd::arange<float>(2000);
  const auto reversal = nd::flip(nd::eye<float>(2000), 0);
  la::matmul_into(x, reversal, x);
  EXPECT_TRUE(nd::all(x == 1999 - nd::arange<float>(2000)).item());
}

TEST_F(FusedProducts, AccumulateSixteenBitFloatsInFloat) {
  const nd::device_ndarray<nd::half, 2> a = nd::full({2, 1000}, 300);
  const nd::device_ndarray<nd::half, 1> signs = nd::where(nd::arange(1000) < 500, 300, -300);
  EXPECT_TRUE(holds(la::matmul(-a, signs), {0, 0}));
  auto wide = nd::device_ndarray<float, 1>::from_shape({2});
  la::matmul_into(wide, -a, nd::view(a, 0));
  EXPECT_TRUE(holds(wide, {-9e7, -9e7}));
}

}  // namespace
