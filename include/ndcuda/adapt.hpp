// Views of memory that someone else allocated.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/ndview.hpp"

namespace ndcuda {

/// Views the elements at `pointer`, which is the address of element (0, ..., 0).
///
/// Strides count elements and default to row-major. `owner` is released after the last view and
/// its queued work; without one, the caller keeps the memory alive. Throws `interop_error` if the
/// pointer is null, misaligned or not in `Space`. A `bool` byte other than 0 is true.
template <class Space, class T, detail::whole_number I, std::size_t N>
ndview<T, N, Space> adapt(T* pointer, const std::array<I, N>& shape,
                          const std::type_identity_t<detail::integer_list<N>>& strides,
                          std::shared_ptr<const void> owner = nullptr) {
  const detail::layout elements(detail::integer_list<N>(shape).values, strides.values);
  return detail::access::make_view<ndview<T, N, Space>>(
      detail::borrow(detail::kind_of<Space>, pointer, elements, detail::dtype_of<T>,
                     std::move(owner)),
      pointer, elements);
}

template <class Space, class T, detail::whole_number I, std::size_t N>
ndview<T, N, Space> adapt(T* pointer, const std::array<I, N>& shape) {
  const extents<N> lengths = detail::integer_list<N>(shape).values;
  detail::check_shape("adapt", lengths);
  extents<N> strides{};
  detail::copy_axes(detail::dense_layout(lengths).steps(), strides);
  return adapt<Space>(pointer, lengths, strides);
}

template <class Space, class T, std::size_t N>
ndview<T, N, Space> adapt(T* pointer, const detail::braced<N>& shape,
                          const std::type_identity_t<detail::integer_list<N>>& strides,
                          std::shared_ptr<const void> owner = nullptr) {
  return adapt<Space>(pointer, detail::to_extents(shape), strides, std::move(owner));
}

template <class Space, class T, std::size_t N>
ndview<T, N, Space> adapt(T* pointer, const detail::braced<N>& shape) {
  return adapt<Space>(pointer, detail::to_extents(shape));
}

}  // namespace ndcuda
