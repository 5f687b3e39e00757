// New arrays whose elements are left for the caller to set.
#pragma once

#include <cstddef>

#include "ndcuda/ndarray.hpp"

namespace ndcuda::native {

/// A new array of uninitialised elements, on the device unless a space is given.
template <class T, class Space = space::device, detail::integer_range R>
auto empty(const R& shape, order kind = order::row_major) {
  return ndarray<T, detail::length_of<R>, Space>::from_shape(shape, kind);
}

template <class T, class Space = space::device, std::size_t N>
auto empty(const detail::braced<N>& shape, order kind = order::row_major) {
  return ndarray<T, N, Space>::from_shape(detail::to_extents(shape), kind);
}

/// The same with an operand's shape, element type and space, and an array's order.
template <operand E>
auto empty_like(const E& model) {
  order kind = order::row_major;
  if constexpr (detail::is_array<E>) kind = detail::access::order_of(model);
  using where = detail::home_space<typename E::space_type>;
  return ndarray<typename E::value_type, E::rank, where>::from_shape(model.shape(), kind);
}

}  // namespace ndcuda::native
