// xtensor's adapt, which gives an adaptor. The core's gives a view.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "ndcuda/port/adaptor.hpp"

namespace ndcuda::detail {

/// `how` is a `layout_type`, or strides.
template <layout_type L, class Items, class R, class How>
auto make_adaptor(Items&& items, const R& shape, const How& how,
                  std::shared_ptr<const void> owner = nullptr) {
  constexpr layout_type kind = std::is_enum_v<How> ? L : layout_type::dynamic;
  return port::adaptor<Items, shape_type_for<R>, kind>(std::move(owner), std::forward<Items>(items),
                                                       shape, how);
}

/// A bare pointer is taken to have as many elements as the shape.
template <class T>
std::span<T> buffer_at(T* first, const number_list& shape) {
  check_shape("adapt", shape.values);
  return {first, static_cast<std::size_t>(element_count(shape.values))};
}

template <layout_type L, class Source, class R, class How>
auto adaptor_of(Source&& source, const R& shape, const How& how) {
  if constexpr (std::is_pointer_v<std::remove_cvref_t<Source>>) {
    return make_adaptor<L>(buffer_at(source, shape), shape, how);
  } else if constexpr (std::is_array_v<std::remove_cvref_t<Source>>) {
    const std::span all(+source, std::size(source));
    if constexpr (!std::is_enum_v<How>) {
      check_within_container(adapted_order<dynamic_rank>(how.values).of(shape, 1), all.size());
    }
    return make_adaptor<L>(std::span(all), shape, how);
  } else if constexpr (!std::contiguous_iterator<decltype(std::begin(source))>) {
    return ndcuda::adapt(source, shape);  // for its message
  } else {
    return make_adaptor<L>(std::forward<Source>(source), shape, how);
  }
}

}  // namespace ndcuda::detail

namespace ndcuda::port::common {

// Each takes a layout as its last argument or as the template's, or else strides.
#define NDCUDA_ADAPT(How, usual)                                                                   \
  template <layout_type L = layout_type::row_major, detail::adaptable Source,                      \
            detail::integer_range R>                                                               \
  auto adapt(Source&& source, const R& shape, const How& how usual) {                              \
    return detail::adaptor_of<L>(std::forward<Source>(source), shape, how);                        \
  }                                                                                                \
  template <layout_type L = layout_type::row_major, detail::adaptable Source, std::size_t N>       \
  auto adapt(Source&& source, const detail::braced<N>& shape, const How& how usual) {              \
    return detail::adaptor_of<L>(std::forward<Source>(source), detail::to_extents(shape), how);    \
  }                                                                                                \
  template <layout_type L = layout_type::row_major, class T, detail::ownership Tag,                \
            detail::integer_range R>                                                               \
  auto adapt(T* first, std::size_t size, Tag tag, const R& shape, const How& how usual) {          \
    auto owner = detail::owner_under(tag, first, size);                                            \
    detail::check_enough_elements(detail::dense_layout(detail::to_extents(shape)), size);          \
    return detail::make_adaptor<L>(std::span(first, size), shape, how, std::move(owner));          \
  }                                                                                                \
  template <layout_type L = layout_type::row_major, class T, detail::ownership Tag, std::size_t N> \
  auto adapt(T* first, std::size_t size, Tag tag, const detail::braced<N>& shape,                  \
             const How& how usual) {                                                               \
    return common::adapt<L>(first, size, tag, detail::to_extents(shape), how);                     \
  }

NDCUDA_ADAPT(layout_type, = L)
NDCUDA_ADAPT(detail::number_list, )
#undef NDCUDA_ADAPT

/// With no shape, the elements are a vector.
template <layout_type L = layout_type::row_major, class Container>
  requires detail::plain_range<std::remove_cvref_t<Container>>
auto adapt(Container&& container) {
  return common::adapt<L>(std::forward<Container>(container), {std::size(container)});
}

template <layout_type L = layout_type::row_major, class T, detail::ownership Tag>
auto adapt(T* first, std::size_t size, Tag tag) {
  return common::adapt<L>(first, size, tag, {size});
}

/// Given a space, it is the core's.
template <class Space, class... Arguments>
auto adapt(Arguments&&... arguments) {
  return ndcuda::adapt<Space>(std::forward<Arguments>(arguments)...);
}

template <class Space, class Source, std::size_t N, class... Rest>
auto adapt(Source&& source, const detail::braced<N>& shape, Rest&&... rest) {
  return ndcuda::adapt<Space>(std::forward<Source>(source), shape, std::forward<Rest>(rest)...);
}

/// Views the elements at `first`, and keeps a copy of a `shared_ptr`, or takes a `unique_ptr`.
template <layout_type L = layout_type::row_major, class T, detail::integer_range R, class Owner>
  requires(!std::is_enum_v<std::remove_cvref_t<Owner>>)
auto adapt_smart_ptr(T* first, const R& shape, Owner&& owner, layout_type kind = L) {
  return detail::make_adaptor<L>(
      detail::buffer_at(first, shape), shape, kind,
      std::make_shared<std::remove_cvref_t<Owner>>(std::forward<Owner>(owner)));
}

template <layout_type L = layout_type::row_major, class T, std::size_t N, class Owner>
  requires(!std::is_enum_v<std::remove_cvref_t<Owner>>)
auto adapt_smart_ptr(T* first, const detail::braced<N>& shape, Owner&& owner,
                     layout_type kind = L) {
  return adapt_smart_ptr<L>(first, detail::to_extents(shape), std::forward<Owner>(owner), kind);
}

/// The same for the elements that the smart pointer itself points to.
template <layout_type L = layout_type::row_major, class Owner, detail::integer_range R>
auto adapt_smart_ptr(Owner&& owner, const R& shape, layout_type kind = L) {
  auto* const first = owner.get();
  return adapt_smart_ptr<L>(first, shape, std::forward<Owner>(owner), kind);
}

template <layout_type L = layout_type::row_major, class Owner, std::size_t N>
auto adapt_smart_ptr(Owner&& owner, const detail::braced<N>& shape, layout_type kind = L) {
  return adapt_smart_ptr<L>(std::forward<Owner>(owner), detail::to_extents(shape), kind);
}

}  // namespace ndcuda::port::common
