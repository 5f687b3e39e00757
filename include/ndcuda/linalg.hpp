// Matrix products and factorisations on the GPU. Link ndcuda::linalg. See docs/linalg.md.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/linalg.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/reductions.hpp"

namespace ndcuda {

/// A matrix is singular, indefinite or not finite, or an iteration on it did not converge.
class linalg_error : public error {
 public:
  linalg_error(const std::string& message, std::int64_t batch_index, std::int64_t pivot)
      : error(message), batch_index_(batch_index), pivot_(pivot) {}

  /// The row-major position of the first such matrix among the batch axes; 0 if there are none.
  std::int64_t batch_index() const noexcept { return batch_index_; }

  /// The diagonal position at which factorising failed, from 0; or -1 if the fault has none.
  std::int64_t pivot() const noexcept { return pivot_; }

 private:
  std::int64_t batch_index_;
  std::int64_t pivot_;
};

namespace linalg {

/// How a product treats `float` and `std::complex<float>` operands.
enum class precision : std::uint8_t {
  full,  ///< Every bit counts.
  tf32,  ///< They may be rounded to 11 significant bits, so that tensor cores can multiply them.
};

/// What `qr` returns for an (m, n) matrix, where k is min(m, n).
enum class qrmode : std::uint8_t {
  reduced,   ///< Q is (m, k) and R is (k, n).
  complete,  ///< Q is (m, m) and R is (m, n).
  r,         ///< Q is empty and R is (k, n).
};

}  // namespace linalg

namespace detail::algebra {

template <product_rule Rule, class D, class A, class B>
void write_product(D& destination, const A& a, const B& b, linalg::precision mode) {
  using T = product_type<A, B>;
  multiply(Rule, access::ref(destination), node_as<T>(a), node_as<T>(b),
           mode == linalg::precision::tf32);
}

template <product_rule Rule, class A, class B>
auto new_product(const A& a, const B& b, linalg::precision mode) {
  using array = result_array<product_type<A, B>, product_rank(Rule, A::rank, B::rank), A, B>;
  check_factors<A, B>();
  auto result = array::from_shape(product_shape(Rule, a.shape(), b.shape()));
  write_product<Rule>(result, a, b, mode);
  return result;
}

}  // namespace detail::algebra

namespace linalg {

/// NumPy's `a @ b`, in a new array: the last two axes hold matrices, and the others broadcast. A
/// rank-1 operand is a row on the left and a column on the right. It does not wait for the GPU.
template <operand A, operand B>
auto matmul(const A& a, const B& b, precision mode = precision::full) {
  return detail::algebra::new_product<detail::algebra::product_rule::matmul>(a, b, mode);
}

/// As `matmul`, into an array or view of the product's shape, which may overlap `a` and `b`. Its
/// elements have the product's type, or `float` for a product of 16-bit floats.
template <detail::stored D, operand A, operand B>
void matmul_into(D&& destination, const A& a, const B& b, precision mode = precision::full) {
  namespace algebra = detail::algebra;
  constexpr auto rule = algebra::product_rule::matmul;
  using product = algebra::promoted<A, B>;
  detail::check_not_temporary<D>();
  algebra::check_on_gpu<D>();
  algebra::check_factors<A, B>();
  static_assert(detail::is_writable<D>,
                "the destination is read-only: it is a const array, a view of one, or a broadcast");
  static_assert(
      detail::ranks_may_match(detail::rank_of<D>, algebra::product_rank(rule, A::rank, B::rank)),
      "the destination must have the product's rank: use nd::view or nd::expand_dims");
  static_assert(
      detail::is_one_of<detail::kernel_t<detail::value_of<D>>, product, detail::wide_t<product>>,
      "the destination must have the product's element type: nd::cast the operands, or nd::copy "
      "the result of matmul");
  algebra::check_product_destination(detail::access::ref(destination),
                                     algebra::product_shape(rule, a.shape(), b.shape()));
  algebra::write_product<rule>(destination, a, b, mode);
}

/// NumPy's `dot`: sums over the last axis of `a` and the last but one of `b`, or its only one. Up
/// to rank 2 it is `matmul`. Nothing is conjugated. It does not wait for the GPU.
template <operand A, operand B>
auto dot(const A& a, const B& b, precision mode = precision::full) {
  return detail::algebra::new_product<detail::algebra::product_rule::dot>(a, b, mode);
}

/// Frees the scratch memory that products keep between calls on the current GPU.
void release_workspaces();

// The rest take matrices in the last two axes, wait for the GPU, and never change an operand.

/// The x for which `matmul(a, x)` is `b`. `b` is one vector if its rank is 1, and otherwise holds
/// matrices whose batch axes broadcast with `a`'s. Throws `linalg_error` if `a` is singular.
template <operand A, operand B>
auto solve(const A& a, const B& b) {
  namespace algebra = detail::algebra;
  algebra::check_matrices<A, B>("solve", a);
  static_assert(B::rank > 0, "the right-hand side has no axes: use nd::broadcast or nd::full");
  using T = algebra::factor_type<A, B>;
  constexpr auto rank = algebra::product_rank(algebra::product_rule::matmul, A::rank, B::rank);
  auto x = algebra::result_array<T, rank, A, B>::from_shape(
      algebra::solution_shape(a.shape(), b.shape()));
  algebra::solve(detail::access::ref(x), detail::node_as<T>(a), detail::node_as<T>(b));
  return x;
}

/// The inverse. Throws `linalg_error` if `a` is singular.
template <operand A>
auto inv(const A& a) {
  namespace algebra = detail::algebra;
  algebra::check_matrices("inv", a);
  using T = algebra::factor_type<A>;
  algebra::check_square("inv", a.shape());
  auto inverse = algebra::batch_like<T>(a, a.shape(-1), a.shape(-1));
  algebra::invert(detail::access::ref(inverse), detail::node_as<T>(a));
  return inverse;
}

/// The lower triangular L for which L Lᴴ is `a`. Only the lower triangle of `a` counts. Throws
/// `linalg_error` unless `a` is finite and positive definite.
template <operand A>
auto cholesky(const A& a) {
  namespace algebra = detail::algebra;
  algebra::check_matrices("cholesky", a);
  using T = algebra::factor_type<A>;
  algebra::check_square("cholesky", a.shape());
  auto lower = algebra::batch_like<T>(a, a.shape(-1), a.shape(-1));
  algebra::factor_cholesky(detail::access::ref(lower), detail::node_as<T>(a));
  return lower;
}

/// `auto [q, r] = qr(a)`: orthonormal columns, and an upper triangle, whose product is `a`.
template <operand A>
auto qr(const A& a, qrmode mode = qrmode::reduced) {
  namespace algebra = detail::algebra;
  algebra::check_matrices("qr", a);
  using T = algebra::factor_type<A>;
  const std::int64_t rows = a.shape(-2);
  const std::int64_t inner = mode == qrmode::complete ? rows : std::min(rows, a.shape(-1));
  auto q = algebra::batch_like<T>(a, rows, mode == qrmode::r ? 0 : inner);
  auto r = algebra::batch_like<T>(a, inner, a.shape(-1));
  algebra::factor_qr(detail::access::ref(q), detail::access::ref(r), detail::node_as<T>(a));
  return std::tuple(std::move(q), std::move(r));
}

/// `auto [w, v] = eigh(a)`: the ascending eigenvalues of a symmetric or Hermitian matrix, and its
/// eigenvectors as columns. Only the lower ('L') or upper ('U') triangle counts. Throws
/// `linalg_error` if that is not finite, or if the iteration does not converge.
template <operand A>
auto eigh(const A& a, char triangle = 'L') {
  namespace algebra = detail::algebra;
  algebra::check_matrices("eigh", a);
  using T = algebra::factor_type<A>;
  algebra::check_square("eigh", a.shape());
  auto values = algebra::batch_like<algebra::real_factor_type<A>>(a, a.shape(-1));
  auto vectors = algebra::batch_like<T>(a, a.shape(-1), a.shape(-1));
  const detail::array_ref wanted = detail::access::ref(vectors);
  algebra::find_eigenvalues(detail::access::ref(values), &wanted, detail::node_as<T>(a), triangle);
  return std::tuple(std::move(values), std::move(vectors));
}

/// The eigenvalues of `eigh` alone.
template <operand A>
auto eigvalsh(const A& a, char triangle = 'L') {
  namespace algebra = detail::algebra;
  algebra::check_matrices("eigvalsh", a);
  algebra::check_square("eigvalsh", a.shape());
  auto values = algebra::batch_like<algebra::real_factor_type<A>>(a, a.shape(-1));
  algebra::find_eigenvalues(detail::access::ref(values), nullptr,
                            detail::node_as<algebra::factor_type<A>>(a), triangle);
  return values;
}

/// `auto [u, s, vh] = svd(a)`: `a` is u diag(s) vh, and `s` descends. `u` and `vh` are square with
/// `full_matrices`, and empty without `compute_uv`. Throws `linalg_error` if `a` is not finite, or
/// if the iteration does not converge.
template <operand A>
auto svd(const A& a, bool full_matrices = true, bool compute_uv = true) {
  namespace algebra = detail::algebra;
  algebra::check_matrices("svd", a);
  using T = algebra::factor_type<A>;
  const std::int64_t rows = a.shape(-2);
  const std::int64_t columns = a.shape(-1);
  const std::int64_t least = std::min(rows, columns);
  const auto kept = [&](std::int64_t all) { return !compute_uv ? 0 : full_matrices ? all : least; };
  auto u = algebra::batch_like<T>(a, rows, kept(rows));
  auto s = algebra::batch_like<algebra::real_factor_type<A>>(a, least);
  auto vh = algebra::batch_like<T>(a, kept(columns), columns);
  algebra::find_singular_values(detail::access::ref(u), detail::access::ref(s),
                                detail::access::ref(vh), detail::node_as<T>(a));
  return std::tuple(std::move(u), std::move(s), std::move(vh));
}

}  // namespace linalg
}  // namespace ndcuda
