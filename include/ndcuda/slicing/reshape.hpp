// The same elements under another shape.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/relayout.hpp"
#include "ndcuda/slicing/axes.hpp"

namespace ndcuda {
namespace detail {

/// `shape` has as many elements as the source.
template <class E, std::size_t Rank>
auto with_shape(E& source, const extents<Rank>& shape) {
  constexpr bool is_placed = is_indirect<std::remove_const_t<E>>;
  if constexpr (!array_or_view<E>) {
    return access::make_expr<expr<value_of<E>, Rank, space_of<E>>>(
        reshaped_node(access::node(source), shape));
  } else if constexpr (!is_placed && rank_of<E> <= 1) {
    return relayout<Rank>(source, [&](const layout& from) { return reshaped(from, shape); });
  } else {
    using result = choose_t<stored<E>, reshaped_view<viewed_t<E>, Rank, space_of<E>>,
                            indirect_view<viewed_t<E>, Rank, space_of<E>>>;
    erased_view view = erase_view(source);
    reshape(view, shape);
    return typed_view<result>(access::view(source).data(), std::move(view));
  }
}

}  // namespace detail

/// The same elements under another shape, of which one extent may be -1. They keep their row-major
/// order, or their column-major one in `reshape_view<order::column_major>(a, shape)`.
///
/// An array or view gives a `reshaped_view`, whatever its strides; a vector gives an `ndview`.
/// Where strides cannot reshape an expression, each statement computes it into a temporary.
template <auto Order = order::row_major, operand E, detail::integer_range R>
auto reshape_view(E&& source, const R& shape) {
  auto wanted = detail::to_extents(shape);
  detail::resolve_reshape(source.shape(), wanted);
  if constexpr (Order == decltype(Order)::column_major) {
    const auto turned = ndcuda::transpose(source);
    return ndcuda::transpose(detail::with_shape(turned, detail::reversed(wanted)));
  } else {
    return detail::with_shape(source, wanted);
  }
}

template <auto Order = order::row_major, operand E, std::size_t K>
auto reshape_view(E&& source, const detail::braced<K>& shape) {
  return ndcuda::reshape_view<Order>(source, detail::to_extents(shape));
}

/// `reshape_view(source, {-1})`.
template <auto Order = order::row_major, operand E>
auto flatten(E&& source) {
  return ndcuda::reshape_view<Order>(source, extents<1>(detail::element_count(source.shape())));
}

/// The same.
template <auto Order = order::row_major, operand E>
auto ravel(E&& source) {
  return ndcuda::flatten<Order>(source);
}

}  // namespace ndcuda
