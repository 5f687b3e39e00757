// Views of elements that are named one by one, or by strides of the user's own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/layout_type.hpp"
#include "ndcuda/slicing/reshape.hpp"
#include "ndcuda/slicing/view.hpp"

namespace ndcuda {
namespace detail {

template <class E, class Space>
auto at_positions(E& source, const list_slice<Space>& positions) {
  const extents<1> size(element_count(source.shape()));
  if constexpr (array_or_view<E>) {
    return ndcuda::view(with_shape(source, size), positions);
  } else {
    return ndcuda::view(access::make_expr<expr<value_of<E>, 1, space_of<E>>>(
                            unravelled_node(access::node(source), size)),
                        positions);
  }
}

template <class E, class Indices>
auto at_indices(E& source, const Indices& indices) {
  list_slice<> positions;
  for (const auto& index : indices)
    positions.indices.listed.push_back(checked_position(extents<>(index), source.shape()));
  return at_positions(source, positions);
}

}  // namespace detail

/// The elements at row-major positions, in the shape of `positions`. It is read as `take` is, and
/// the view of an array is written as `put` is.
template <operand E, operand I>
auto index_view(E&& source, const I& positions) {
  const auto chosen = detail::at_positions(source, ndcuda::keep(ndcuda::flatten(expr(positions))));
  return detail::with_shape(chosen, positions.shape());
}

/// The same for positions in a container or braces.
template <operand E, detail::integer_range R>
auto index_view(E&& source, const R& positions) {
  return detail::at_positions(source, ndcuda::keep(positions));
}

template <operand E, std::size_t K>
auto index_view(E&& source, const detail::braced<K>& positions) {
  return detail::at_positions(source, ndcuda::keep(positions));
}

/// A vector of the elements at whole indices: `index_view(a, {{0, 0}, {1, 2}})`.
template <operand E, detail::plain_range R>
  requires detail::integer_range<detail::item_t<R>>
auto index_view(E&& source, const R& indices) {
  return detail::at_indices(source, indices);
}

template <operand E>
auto index_view(E&& source, std::initializer_list<extents<>> indices) {
  return detail::at_indices(source, indices);
}

/// NumPy's `as_strided`, in elements. The offset counts from the first element of an array or view,
/// and the result must lie in its storage. For an expression or an `indirect_view`, the strides
/// count row-major positions. The last argument is only xtensor's.
template <operand E, detail::integer_range R>
auto strided_view(E&& source, const R& shape,
                  const std::type_identity_t<detail::integer_list<detail::length_of<R>>>& strides,
                  detail::integer offset = 0, detail::layout_type = detail::layout_type::dynamic) {
  using namespace detail;
  const layout elements = made_up_layout(to_extents(shape), strides.values, offset.value);
  if constexpr (stored<E>) {
    check_inside(access::ref(source), elements);
    return access::make_view<ndview<viewed_t<E>, length_of<R>, space_of<E>>>(
        access::owner(source), access::view(source).data(), elements);
  } else {
    check_inside(source.shape(), elements);
    return ndcuda::index_view(
        source,
        access::make_expr<expr<std::int64_t, length_of<R>, space::any>>(index_node(elements)));
  }
}

template <operand E, std::size_t K>
auto strided_view(E&& source, const detail::braced<K>& shape,
                  const std::type_identity_t<detail::integer_list<K>>& strides,
                  detail::integer offset = 0, detail::layout_type = detail::layout_type::dynamic) {
  return ndcuda::strided_view(source, detail::to_extents(shape), strides, offset);
}

}  // namespace ndcuda
