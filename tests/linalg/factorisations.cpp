// solve, inv, cholesky, qr, eigh and svd, checked by their residuals.
#include <algorithm>
#include <complex>
#include <type_traits>
#include <utility>

#include "linalg/matrices.hpp"

namespace {

template <class T>
using Factorisations = OnGpuWith<T>;
using FactorTypes = testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(Factorisations, FactorTypes);

using matrix_list = std::vector<matrix>;

struct stack_shape {
  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns = rows;
};

// One at a time, batched, batched beyond a warp, and too few for their size to be batched.
constexpr stack_shape square_shapes[] = {{1, 1}, {1, 37}, {5, 3}, {3, 35}, {2, 67}};
constexpr stack_shape other_shapes[] = {{1, 1},    {1, 19, 7}, {1, 7, 19}, {4, 5, 3},
                                        {4, 3, 5}, {2, 35, 9}, {3, 6}};

template <class T>
long double tolerance_for(const stack_shape& shape) {
  return 16 * epsilon_of<T>() * static_cast<long double>(std::max(shape.rows, shape.columns));
}

/// Hermitian, with a diagonal that dominates.
template <class T>
nd::host_ndarray<T, 3> positive_definite(random_source& random, const stack_shape& shape) {
  const std::int64_t n = shape.rows;
  auto a = random_on_host<T>(random, {shape.count, n, n});
  for (T* each = a.data(); each != a.data() + a.size(); each += n * n) {
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t j = 0; j < i; ++j) {
        each[j * n + i] = T(2 * std::real(each[i * n + j])) - each[i * n + j];  // its conjugate
      }
      each[i * n + i] = T(std::real(each[i * n + i]) + 2 * n);
    }
  }
  return a;
}

/// NaN in the triangle that must not count.
template <class T>
nd::device_ndarray<T, 3> with_one_triangle(nd::host_ndarray<T, 3> a, char kept) {
  const std::int64_t n = a.shape(1);
  for (std::int64_t at = 0; at < a.size(); ++at) {
    const std::int64_t above = at % n - at / n % n;
    if (kept == 'L' ? above > 0 : above < 0) a.data()[at] = T(not_a_number);
  }
  return nd::to_device(a);
}

bool is_upper_triangular(const matrix& a) {
  for (std::int64_t i = 0; i < a.rows; ++i) {
    for (std::int64_t j = 0; j < std::min(i, a.columns); ++j) {
      if (a(i, j) != precise{}) return false;
    }
  }
  return true;
}

testing::AssertionResult has_orthonormal_columns(const matrix& a, long double tolerance) {
  return is_near(adjoint(a) * a, identity(a.columns), tolerance);
}

void expect_solutions(const matrix_list& a, const matrix_list& x, const matrix_list& b,
                      long double tolerance) {
  ASSERT_EQ(x.size(), std::max(a.size(), b.size()));
  for (std::size_t i = 0; i < x.size(); ++i) {
    ASSERT_TRUE(is_near(a[i % a.size()] * x[i], b[i % b.size()], tolerance)) << "matrix " << i;
  }
}

void expect_cholesky(const matrix_list& a, const matrix_list& lower, long double tolerance) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(is_upper_triangular(adjoint(lower[i])));
    ASSERT_TRUE(is_near(lower[i] * adjoint(lower[i]), a[i], tolerance)) << "matrix " << i;
  }
}

void expect_qr(const matrix_list& a, const matrix_list& q, const matrix_list& r,
               long double tolerance) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(is_upper_triangular(r[i]));
    ASSERT_TRUE(has_orthonormal_columns(q[i], tolerance)) << "matrix " << i;
    ASSERT_TRUE(is_near(q[i] * r[i], a[i], tolerance)) << "matrix " << i;
  }
}

template <class Real>
matrix_list rows_of(const nd::device_ndarray<Real, 2>& values) {
  return split_into_matrices(values_of(values), values.shape(0), 1, values.shape(1));
}

void expect_eigh(const matrix_list& a, const matrix_list& w, const matrix_list& v,
                 long double tolerance) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(std::ranges::is_sorted(w[i].values, {}, [](precise z) { return z.real(); }));
    ASSERT_TRUE(has_orthonormal_columns(v[i], tolerance)) << "matrix " << i;
    const matrix scales = diagonal_matrix(w[i].values, a[i].rows, a[i].rows);
    ASSERT_TRUE(is_near(v[i] * scales * adjoint(v[i]), a[i], tolerance)) << "matrix " << i;
  }
}

void expect_svd(const matrix_list& a, const matrix_list& u, const matrix_list& s,
                const matrix_list& vh, long double tolerance) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(std::ranges::is_sorted(s[i].values, {}, [](precise z) { return -z.real(); }));
    ASSERT_GE(s[i].values.back().real(), 0);
    ASSERT_TRUE(has_orthonormal_columns(u[i], tolerance)) << "matrix " << i;
    ASSERT_TRUE(has_orthonormal_columns(adjoint(vh[i]), tolerance)) << "matrix " << i;
    const matrix scales = diagonal_matrix(s[i].values, u[i].columns, vh[i].rows);
    ASSERT_TRUE(is_near(u[i] * scales * vh[i], a[i], tolerance)) << "matrix " << i;
  }
}

void expect_all_near(const matrix_list& actual, const matrix_list& expected,
                     long double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_TRUE(is_near(actual[i], expected[i], tolerance)) << "matrix " << i;
  }
}

std::string name_of(const stack_shape& shape) {
  return testing::PrintToString(std::array{shape.count, shape.rows, shape.columns});
}

TYPED_TEST(Factorisations, SolveAndInvert) {
  using T = TypeParam;
  random_source random(1);
  for (const stack_shape& shape : square_shapes) {
    SCOPED_TRACE(name_of(shape));
    const auto stored = nd::to_device(positive_definite<T>(random, shape));
    const auto a = nd::flip(stored, 1);  // which is not symmetric, and needs pivoting
    const auto b = random_array<T>(random, {shape.count, shape.rows, 2});
    const long double tolerance = tolerance_for<T>(shape);
    expect_solutions(matrices_of(a), matrices_of(la::solve(a, b)), matrices_of(b), tolerance);
    expect_solutions(matrices_of(a), matrices_of(la::inv(a)), {identity(shape.rows)}, tolerance);
  }
}

TYPED_TEST(Factorisations, OneLargeMatrixServesABatchOfRightSides) {
  using T = TypeParam;
  random_source random(6);
  const stack_shape shape = {1, 131};
  const auto stored = nd::to_device(positive_definite<T>(random, shape));
  // Unlike a flip, this order of rows is not its own inverse.
  const auto a = nd::eval(nd::roll(stored, 5, 1));
  const auto b = random_array<T>(random, {3, shape.rows, 2});
  const long double tolerance = tolerance_for<T>(shape);
  expect_solutions(matrices_of(a), matrices_of(la::solve(a, b)), matrices_of(b), tolerance);
  expect_solutions(matrices_of(a), matrices_of(la::inv(a)), {identity(shape.rows)}, tolerance);
}

TYPED_TEST(Factorisations, Cholesky) {
  using T = TypeParam;
  random_source random(2);
  for (const stack_shape& shape : square_shapes) {
    SCOPED_TRACE(name_of(shape));
    const auto a = positive_definite<T>(random, shape);
    expect_cholesky(matrices_of(a), matrices_of(la::cholesky(with_one_triangle(a, 'L'))),
                    tolerance_for<T>(shape));
  }
}

TYPED_TEST(Factorisations, Qr) {
  using T = TypeParam;
  random_source random(3);
  for (const stack_shape& shape : other_shapes) {
    SCOPED_TRACE(name_of(shape));
    const auto a = random_array<T>(random, {shape.count, shape.rows, shape.columns});
    for (const la::qrmode mode : {la::qrmode::reduced, la::qrmode::complete}) {
      const auto [q, r] = la::qr(a, mode);
      const bool is_reduced = mode == la::qrmode::reduced;
      ASSERT_EQ(q.shape(2), is_reduced ? std::min(shape.rows, shape.columns) : shape.rows);
      expect_qr(matrices_of(a), matrices_of(q), matrices_of(r), tolerance_for<T>(shape));
      if (!is_reduced) continue;
      const auto [none, alone] = la::qr(a, la::qrmode::r);
      EXPECT_EQ(none.size(), 0);
      expect_all_near(matrices_of(alone), matrices_of(r), tolerance_for<T>(shape));
    }
  }
}

TYPED_TEST(Factorisations, Eigh) {
  using T = TypeParam;
  random_source random(4);
  for (const stack_shape& shape : square_shapes) {
    SCOPED_TRACE(name_of(shape));
    const auto a = positive_definite<T>(random, shape);
    const auto [w, v] = la::eigh(with_one_triangle(a, 'L'));
    expect_eigh(matrices_of(a), rows_of(w), matrices_of(v), tolerance_for<T>(shape));
    const auto [upper_w, upper_v] = la::eigh(with_one_triangle(a, 'U'), 'U');
    expect_all_near(matrices_of(upper_v), matrices_of(v), 0);
    expect_all_near(rows_of(la::eigvalsh(nd::to_device(a))), rows_of(w), tolerance_for<T>(shape));
  }
}

template <class T>
void check_svd(const nd::device_ndarray<T, 3>& a) {
  const stack_shape shape = {a.shape(0), a.shape(1), a.shape(2)};
  SCOPED_TRACE(name_of(shape));
  const auto [no_u, alone, no_vh] = la::svd(a, true, false);
  EXPECT_EQ(no_u.size() + no_vh.size(), 0);
  for (const bool is_full : {true, false}) {
    const auto [u, s, vh] = la::svd(a, is_full);
    ASSERT_EQ(u.shape(2), is_full ? shape.rows : s.shape(1));
    ASSERT_EQ(vh.shape(1), is_full ? shape.columns : s.shape(1));
    expect_svd(matrices_of(a), matrices_of(u), rows_of(s), matrices_of(vh),
               tolerance_for<T>(shape));
    expect_all_near(rows_of(alone), rows_of(s), tolerance_for<T>(shape));
  }
}

TYPED_TEST(Factorisations, Svd) {
  random_source random(5);
  for (const auto [count, rows, columns] : other_shapes) {
    check_svd(random_array<TypeParam>(random, {count, rows, columns}));
  }
}

using Factorising = OnGpu;
using float_stack = nd::device_ndarray<float, 3>;

TEST_F(Factorising, SurvivesZeroRankOneHugeAndTinyMatrices) {
  const nd::device_ndarray<float, 3> scales = {{{0}}, {{1}}, {{1e30F}}, {{1e-30F}}, {{1e-4F}}};
  const nd::device_ndarray<float, 2> full_rank = {{2, 1, 0}, {1, -3, 1}, {0, 1, 5}};
  for (const float_stack& all :
       {float_stack(scales * full_rank), float_stack(scales * nd::ones<float>({3, 3}))}) {
    for (const auto [first, last] : {std::array{0, 5}, {0, 1}, {2, 3}, {3, 4}}) {
      const float_stack a = nd::view(all, nd::range(first, last));
      check_svd(a);
      const auto [w, v] = la::eigh(a);
      expect_eigh(matrices_of(a), rows_of(w), matrices_of(v), 1e-5);
    }
  }
}

TEST_F(Factorising, TakesMoreMatricesThanOneBatchedCall) {
  random_source random(6);
  const float_stack a = nd::to_device(positive_definite<float>(random, {33000, 2}));
  const matrix_list given = matrices_of(a);
  expect_solutions(given, matrices_of(la::inv(a)), {identity(2)}, 1e-5);
  expect_cholesky(given, matrices_of(la::cholesky(a)), 1e-5);
  const auto [w, v] = la::eigh(a);
  expect_eigh(given, rows_of(w), matrices_of(v), 1e-5);
  const auto [u, s, vh] = la::svd(a);
  expect_svd(given, matrices_of(u), rows_of(s), matrices_of(vh), 1e-5);
}

TEST_F(Factorising, SolveBroadcastsAsNumPyDoes) {
  const nd::device_ndarray<float, 2> a = {{0, 2}, {4, 0}};
  const float_stack both = {{{0, 2}, {4, 0}}, {{1, 0}, {0, 1}}};
  const nd::device_ndarray<float, 1> b = {2, 8};
  EXPECT_TRUE(holds(la::solve(a, b), {2}, {2, 1}));
  EXPECT_TRUE(holds(la::solve(both, b), {2, 2}, {2, 1, 2, 8}));
  EXPECT_TRUE(holds(la::solve(a, both), {2, 2, 2}, {1, 0, 0, 1, 0, 0.25, 0.5, 0}));
  EXPECT_TRUE(holds(la::solve(nd::expand_dims(both, 1), both), {2, 2, 2, 2},
                    {1, 0, 0, 1, 0, 0.25, 0.5, 0, 0, 2, 4, 0, 1, 0, 0, 1}));
  EXPECT_EQ(nd::amin(la::solve(a, nd::full<float>({2, 600000}, 4))).item(), 1);
}

TEST_F(Factorising, TakesExpressionsIntegersAndManagedArrays) {
  const nd::device_ndarray<double, 2> inverse = la::inv(2 * nd::eye<int>(2));
  static_assert(std::is_same_v<decltype(la::inv(nd::eye<int>(2))), nd::device_ndarray<double, 2>>);
  EXPECT_TRUE(holds(inverse, {0.5, 0, 0, 0.5}));
  const nd::managed_ndarray<float, 2> a = {{3, 0}, {0, 8}};
  EXPECT_EQ(la::cholesky(a + nd::eye(2))(1, 1), 3);
  EXPECT_FLOAT_EQ(la::eigvalsh(a)(1), 8);
  EXPECT_FLOAT_EQ(std::get<1>(la::svd(a))(1), 3);
}

TEST_F(Factorising, HandlesEmptyAxes) {
  for (const auto& a : {nd::ones<float>({0, 3, 3}), nd::ones<float>({2, 0, 0})}) {
    EXPECT_EQ(la::inv(a).shape(), a.shape());
    EXPECT_EQ(la::solve(a, a).shape(), a.shape());
    EXPECT_EQ(la::cholesky(a).shape(), a.shape());
    EXPECT_EQ(std::get<0>(la::qr(a)).shape(), a.shape());
    EXPECT_EQ(std::get<1>(la::eigh(a)).shape(), a.shape());
    EXPECT_EQ(std::get<2>(la::svd(a)).shape(), a.shape());
  }
  const auto flat = nd::ones<float>({2, 0});
  EXPECT_TRUE(holds(std::get<0>(la::qr(flat, la::qrmode::complete)), {2, 2}, {1, 0, 0, 1}));
  EXPECT_TRUE(holds(std::get<0>(la::svd(flat)), {2, 2}, {1, 0, 0, 1}));
}

template <class Action>
void expect_fault(const Action& action, std::string_view message, std::int64_t batch_index,
                  std::int64_t pivot) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown for: " << message;
  } catch (const nd::linalg_error& fault) {
    EXPECT_TRUE(mentions(fault.what(), {message}));
    EXPECT_EQ(fault.batch_index(), batch_index);
    EXPECT_EQ(fault.pivot(), pivot);
  }
}

TEST_F(Factorising, NamesTheBadMatrixAndKeepsTheInput) {
  for (const int n : {3, 200}) {
    SCOPED_TRACE(n);
    nd::device_ndarray<float, 4> a = nd::broadcast(nd::eye<float>(n), {2, 3, n, n});
    const auto bad = nd::view(a, 1, 1);
    nd::view(bad, 2, 2) = 0;
    const numbers before = values_of(a);
    expect_fault([&] { la::inv(a); },
                 "inv: the matrix at batch index (1, 1) is singular: pivot 2 is zero", 4, 2);
    expect_fault([&] { la::solve(bad, nd::ones<float>({n})); }, "solve: the matrix is singular", 0,
                 2);
    expect_fault([&] { la::cholesky(a); }, "(1, 1) is not positive definite: pivot 2", 4, 2);
    expect_fault([&] { la::cholesky(-bad); }, "cholesky: the matrix is not positive", 0, 0);
    EXPECT_TRUE(holds(a, before));

    nd::view(bad, 2, 1) = not_a_number;
    expect_fault([&] { la::cholesky(a); }, "(1, 1) has a NaN or infinite element", 4, -1);
    expect_fault([&] { la::eigh(a); }, "eigh: the matrix at batch index (1, 1) has a NaN", 4, -1);
    nd::view(bad, 2, 1) = infinite;
    expect_fault([&] { la::svd(bad); }, "svd: the matrix has a NaN or infinite", 0, -1);
  }
  EXPECT_TRUE(throws<nd::error>([] { la::eigh(nd::eye<float>(2), 'x'); }, {"eigh", "'x'"}));
}

}  // namespace
