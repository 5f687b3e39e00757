// The elements that a mask chooses, and their positions, packed into new vectors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ndcuda/assign.hpp"
#include "ndcuda/detail/filter_call.hpp"
#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/masked.hpp"
#include "ndcuda/reductions.hpp"

namespace ndcuda {
namespace detail {

template <operand E, operand Mask>
auto packed_where(const E& source, const Mask& mask) {
  check_mask<E, Mask>();
  check_mask_shape("filter", source.shape(), mask.shape());
  using home = home_space<joint_space<space_of<E>, space_of<Mask>>>;
  ndarray<value_of<E>, 1, home> result;
  if constexpr (runs_on_gpu(kind_of<home>)) {
    auto [block, count] = filtered_on_gpu(access::node(source), node_as<bool>(mask), kind_of<home>);
    auto elements = access::make_view<ndview<value_of<E>, 1, home>>(
        std::move(block.owner), static_cast<value_of<E>*>(block.data), dense_layout({&count, 1}));
    access::exchange(access::view(result), elements);
  } else {
    const expr<bool, 1, home> chosen = flatten(broadcast(cast<bool>(mask), source.shape()));
    result = decltype(result)::from_shape({count_nonzero(chosen).item()});
    scatter_inside(access::ref(result), access::node(where(chosen, cumsum(chosen) - 1, -1)),
                   access::node(flatten(expr(source))), combining::replace, kind_of<home>);
  }
  return result;
}

template <operand E>
auto nonzero_positions(const E& source) {
  const node_ptr positions = index_node(dense_layout(source.shape()));
  return packed_where(access::make_expr<generated<std::int64_t, E::rank>>(positions), source);
}

}  // namespace detail

namespace native {

/// A new vector of the elements where the mask is non-zero, in row-major order. It waits for the
/// GPU, to learn their number. There, the vector may hold up to three times the memory that it
/// needs.
///
/// Assigning to the call itself changes the source: `filter(a, a < 0) = 0`.
template <operand E, operand Mask>
auto filter(E&& source, const Mask& mask, [[maybe_unused]] const detail::filter_call& call = {}) {
  using namespace detail;
  auto result = packed_where(source, mask);
  if constexpr (array_or_view<E> && !is_array<E>) {
    if constexpr (is_writable<E>) {
      using chosen = expr<bool, rank_of<E>, space_of<decltype(result)>>;
      call.link(access::owner(result), erase_view(source), access::view(source).data(),
                node_as<bool>(mask), [](const node_ptr& whole) {
                  return access::node(nonzero_positions(access::make_expr<chosen>(whole)));
                });
    }
  }
  return result;
}

/// The same for a masked view, or math on one.
template <class Values>
auto filter(const masked<Values>& source) {
  return detail::packed_where(source.values(), detail::masking::mask_of(source));
}

/// A new vector of the row-major positions of the non-zero elements. It waits for the GPU.
template <operand E>
auto flatnonzero(const E& source) {
  return detail::nonzero_positions(source);
}

/// The same as one vector of indices for each axis: `auto [rows, columns] = nonzero(a)`. They are
/// in a `std::array`, or at run-time rank a `std::vector`.
template <operand E>
auto nonzero(const E& source) {
  static_assert(E::rank > 0, "a rank-0 operand has no axis to index");
  detail::check_least_rank("nonzero", source.shape(), 1);
  using vector = decltype(ndcuda::flatnonzero(source));
  auto result = detail::one_for_each_axis(source.shape(), [&](std::size_t axis) {
    return axis == 0 ? ndcuda::flatnonzero(source) : vector();
  });
  for (std::size_t axis = result.size() - 1; axis > 0; --axis) {
    const std::int64_t extent = source.shape()[axis];
    assign(outputs(result[0], result[axis]), result[0] / extent, result[0] % extent);
  }
  return result;
}

}  // namespace native

}  // namespace ndcuda
