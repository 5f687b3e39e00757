// Convolution with a small window.
#pragma once

#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/detail/ops/windows.hpp"
#include "ndcuda/math.hpp"

namespace ndcuda {
namespace detail {

template <window_mode Mode>
struct window_mode_tag {};

}  // namespace detail

/// Which results `convolve` gives. Elements beyond the ends count as zero.
namespace convolve_mode {
using valid = detail::window_mode_tag<detail::window_mode::valid>;  ///< The window lies inside.
using same = detail::window_mode_tag<detail::window_mode::same>;    ///< The shape is kept.
using full = detail::window_mode_tag<detail::window_mode::full>;    ///< They overlap at all.
}  // namespace convolve_mode

namespace native {

/// Convolves the last axis with a vector, or the last two with a matrix, as in
/// `convolve(image, window, convolve_mode::same())`. The type is that of their product.
///
/// Each element sums its own window, so the time grows with the window's size.
template <operand E, operand W, detail::window_mode Mode = detail::window_mode::full>
auto convolve(const E& source, const W& window, detail::window_mode_tag<Mode> = {}) {
  using namespace detail;
  static_assert(W::rank > 0 && rank_may_fit(W::rank, least<std::size_t>(E::rank, 2)),
                "the window must be a vector or a matrix, with no more axes than the operand");
  check_same_processor<space_of<E>, space_of<W>>();
  using element_type = kernel_t<value_of<E>>;
  using result = promote_t<element_type, kernel_t<value_of<W>>>;
  using total = wide_t<result>;
  const operation& sum =
      operation_for<ops::window_sum<element_type, total>, total, u64, u64, i64, i64, u64, u64, u64>;
  const operation& tap = operation_for<ops::multiply_add, total, element_type, total, total>;
  return cast<public_t<result>>(
      access::make_expr<expr<public_t<total>, E::rank, joint_space<space_of<E>, space_of<W>>>>(
          convolved_node(sum, tap, access::node(source), node_as<public_t<total>>(window), Mode)));
}

}  // namespace native

}  // namespace ndcuda
