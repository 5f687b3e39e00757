// Gives any operand another layout, as the handle that suits it.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include "ndcuda/indirect_view.hpp"

namespace ndcuda::detail {

template <array_or_view E>
erased_view erase_view(const E& source) {
  erased_view view = {access::owner(source),
                      dtype_of<value_of<E>>,
                      kind_of<space_of<E>>,
                      layout_of(access::view(source)),
                      {}};
  if constexpr (is_indirect<E>) view.place = access::placement_of(source);
  return view;
}

/// The opposite, for a layout that counts from `base`.
template <class View, class T>
View typed_view(T* base, erased_view&& view) {
  using first = std::remove_cvref_t<decltype(access::view(std::declval<View&>()))>;
  return access::make_indirect<View>(access::make_view<first>(view.owner, base, view.elements),
                                     std::move(view.place));
}

/// The kind of view that `E` is or gives, with other parameters.
template <class E, class T, std::size_t Rank>
using view_like = choose_t<
    !is_indirect<std::remove_cvref_t<E>>, ndview<T, Rank, space_of<E>>,
    choose_t<stored<E>, reshaped_view<T, Rank, space_of<E>>, indirect_view<T, Rank, space_of<E>>>>;

/// Where an expression runs, if it has any arrays to say so.
template <class Space>
inline constexpr auto memory_of =
    is_same<Space, space::any> ? std::nullopt : std::optional(kind_of<Space>);

/// Applies a layout function, whose result has rank `Rank`, to any operand.
template <std::size_t Rank, class E, class Map>
auto relayout(E& source, const Map& map) {
  if constexpr (is_indirect<std::remove_const_t<E>>) {
    erased_view view = erase_view(source);
    remap(view, layout_map(map));
    return typed_view<view_like<E, viewed_t<E>, Rank>>(access::view(source).data(),
                                                       std::move(view));
  } else if constexpr (stored<E>) {
    const layout elements = map(layout_of(source));
    // With an axis, it would pass for an array that has elements.
    if (source.shape().empty() && elements.rank > 0)
      check_has_storage("view", access::owner(source));
    return access::make_view<ndview<viewed_t<E>, Rank, space_of<E>>>(
        access::owner(source), access::view(source).data(), elements);
  } else {
    constexpr auto mapped = runs_on_gpu(kind_of<space_of<E>>) ? deferred_slice : mapped_node;
    return access::make_expr<expr<value_of<E>, Rank, space_of<E>>>(
        mapped(access::node<slicing::deferred>(source), layout_map(map)));
  }
}

}  // namespace ndcuda::detail
