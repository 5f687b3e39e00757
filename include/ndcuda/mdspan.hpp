// Views to and from cuda::std::mdspan, with no copy. The program supplies CCCL's headers.
#pragma once

#include <cuda/std/array>
#include <cuda/std/mdspan>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ndcuda/adapt.hpp"
#include "ndcuda/detail/foreign_layouts.hpp"

namespace ndcuda {

/// The elements of an array or view. Like `data()`, it keeps nothing alive and does not wait for
/// the GPU: launch with it inside `nd::enqueue`.
///
/// Throws `interop_error` for strides that `Layout` cannot hold: `layout_stride` needs positive
/// ones, and `layout_right` and `layout_left` need packed elements.
template <class Layout = cuda::std::layout_stride, detail::stored A>
auto to_mdspan(A&& array) {
  static_assert(std::is_lvalue_reference_v<A> || detail::is_view<std::remove_cvref_t<A>>,
                "the mdspan would outlive this temporary array: name it first");
  static_assert(detail::is_one_of<Layout, cuda::std::layout_stride, cuda::std::layout_right,
                                  cuda::std::layout_left>,
                "the layout must be layout_stride, layout_right or layout_left");
  static_assert(detail::rank_of<A> != dynamic_rank,
                "an mdspan's rank is part of its type: give it, as in nd::to_mdspan<2>(a)");
  constexpr std::size_t rank = detail::rank_of<A> == dynamic_rank ? 0 : detail::rank_of<A>;
  using extents = cuda::std::dextents<std::int64_t, rank>;
  using result = cuda::std::mdspan<std::remove_pointer_t<decltype(array.data())>, extents, Layout>;
  using mapping = typename result::mapping_type;

  detail::check_has_storage("to_mdspan", detail::access::owner(array));
  if constexpr (detail::is_writable<std::remove_reference_t<A>>) {
    detail::before_unseen_writes(detail::access::ref(array));
  }
  const detail::layout elements = detail::with_canonical_strides(detail::layout_of(array));
  return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
    const extents shape(cuda::std::array<std::int64_t, rank>{elements.shape[Axis]...});
    if constexpr (std::is_same_v<Layout, cuda::std::layout_stride>) {
      detail::check_positive_strides("to_mdspan", elements);
      return result(
          detail::access::first_element(array),
          mapping(shape, cuda::std::array<std::int64_t, rank>{elements.strides[Axis]...}));
    } else {
      constexpr bool is_left = std::is_same_v<Layout, cuda::std::layout_left>;
      detail::check_packed("to_mdspan", elements, is_left ? order::column_major : order::row_major);
      return result(detail::access::first_element(array), mapping(shape));
    }
  }(std::make_index_sequence<rank>{});
}

/// The same for a run-time rank. Throws `shape_error` unless it is N.
template <std::size_t N, class Layout = cuda::std::layout_stride, detail::stored A>
auto to_mdspan(A&& array) {
  static_assert(std::is_lvalue_reference_v<A> || detail::is_view<std::remove_cvref_t<A>>,
                "the mdspan would outlive this temporary array: name it first");
  detail::check_rank("to_mdspan", array.shape(), N);
  return to_mdspan<Layout>(ndview<detail::viewed_t<A>, N, detail::space_of<A>>(array));
}

/// A view of a strided mdspan's elements, which are in `Space`. `owner` is as for `adapt`.
template <class Space, class T, class Extents, class Layout>
ndview<T, Extents::rank(), Space> from_mdspan(const cuda::std::mdspan<T, Extents, Layout>& source,
                                              std::shared_ptr<const void> owner = nullptr) {
  static_assert(Layout::template mapping<Extents>::is_always_strided(),
                "this mdspan's layout has no strides: copy it into one that has");
  constexpr std::size_t rank = Extents::rank();
  extents<rank> shape{};
  extents<rank> strides{};
  T* first = source.data_handle();
  if constexpr (rank > 0) {
    for (std::size_t axis = 0; axis != rank; ++axis) {
      shape[axis] = static_cast<std::int64_t>(source.extent(axis));
      strides[axis] = static_cast<std::int64_t>(source.stride(axis));
    }
    // A layout other than the standard ones may start away from the handle.
    if (!source.empty()) first += std::apply(source.mapping(), extents<rank>{});
  }
  return adapt<Space>(first, shape, strides, std::move(owner));
}

}  // namespace ndcuda
