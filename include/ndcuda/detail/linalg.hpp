// The boundary between <ndcuda/linalg.hpp> and its compiled library.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ndcuda/ndarray.hpp"

namespace ndcuda::detail::algebra {

/// The two differ only in how they pair up leading axes.
enum class product_rule : std::uint8_t { matmul, dot };

// These check the operands' shapes, and give the result's.
extents<> product_shape(product_rule rule, int_span a, int_span b);
extents<> solution_shape(int_span a, int_span b);

void check_square(const char* operation, int_span shape);
void check_product_destination(const array_ref& destination, int_span wanted);

/// The operands have one type. The destination has that too, or float for a 16-bit one.
void multiply(product_rule rule, const array_ref& destination, const node_ptr& a, const node_ptr& b,
              bool allows_tf32);

// The results of these are new row-major arrays. Their shapes say which parts are wanted.
void solve(const array_ref& x, const node_ptr& a, const node_ptr& b);
void invert(const array_ref& inverse, const node_ptr& a);
void factor_cholesky(const array_ref& lower, const node_ptr& a);
void factor_qr(const array_ref& q, const array_ref& r, const node_ptr& a);
void find_eigenvalues(const array_ref& values, const array_ref* vectors, const node_ptr& a,
                      char triangle);
void find_singular_values(const array_ref& u, const array_ref& values, const array_ref& vh,
                          const node_ptr& a);

template <class... E>
constexpr void check_on_gpu() {
  static_assert(!(cpu_space<space_of<E>> || ...),
                "nd::linalg runs on the GPU: move host and pinned operands with nd::to_device, or "
                "use nd::as_xtensor and xtensor-blas");
}

template <class A, class B = A>
using promoted = promote_t<kernel_t<value_of<A>>, kernel_t<value_of<B>>>;

template <class A, class B>
using product_type = public_t<promoted<A, B>>;

template <class A, class B = A>
using factor_type = public_t<floating_t<promoted<A, B>>>;

template <class A>
using real_factor_type = real_t<kernel_t<factor_type<A>>>;

template <class T, std::size_t N, class... E>
using result_array = ndarray<T, N, home_space<joint_space<space_of<E>...>>>;

template <class A, class B>
constexpr void check_factors() {
  check_on_gpu<A, B>();
  static_assert(A::rank > 0 && B::rank > 0, "an operand has no axes: multiply by it with *");
  static_assert(!is_integer<promoted<A, B>>,
                "a matrix product needs a floating or complex operand: use nd::cast");
}

/// `B` is the right-hand side, if there is one.
template <class A, class B = A>
void check_matrices(const char* operation, const A& a) {
  check_on_gpu<A, B>();
  static_assert(A::rank >= 2, "a matrix needs at least two axes: use nd::reshape_view");
  static_assert(!is_small_float<promoted<A, B>>,
                "16-bit floats cannot be factorised: use nd::cast<float>");
  check_least_rank(operation, a.shape(), 2);
}

constexpr std::size_t product_rank(product_rule rule, std::size_t a, std::size_t b) {
  if (a == 0 || b == 0) return 0;  // only quietens further errors
  return rule == product_rule::dot || a == 1 || b == 1 ? rank_minus(rank_plus(a, b), 2)
                                                       : std::max(a, b);
}

/// A new array with the batch axes of `a`, and then the given extents.
template <class T, class A, class... Extents>
auto batch_like(const A& a, Extents... last) {
  extents<> shape = int_span(a.shape()).first(a.dimension() - 2);
  (shape.push_back(last), ...);
  return result_array<T, rank_plus(rank_minus(A::rank, 2), sizeof...(last)), A>::from_shape(shape);
}

}  // namespace ndcuda::detail::algebra
