// The forms of adapt that only xtensor has. Each gives a host view, as the core's do.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/adapt.hpp"

namespace ndcuda::port::common {

template <class T, detail::layout_type = detail::layout_type::row_major>
using xarray_pointer = host_view<T>;
template <class T, std::size_t N, detail::layout_type = detail::layout_type::row_major>
using xtensor_pointer = host_view<T, N>;

// The order is the template's argument, unless the call has one too.

template <detail::layout_type L, detail::adaptable Source>
auto adapt(Source&& source) {
  return ndcuda::adapt(std::forward<Source>(source));
}

template <detail::layout_type L, detail::adaptable Source, detail::integer_range R>
auto adapt(Source&& source, const R& shape, detail::layout_type kind = L) {
  return ndcuda::adapt(std::forward<Source>(source), shape, kind);
}

template <detail::layout_type L, detail::adaptable Source, std::size_t N>
auto adapt(Source&& source, const detail::braced<N>& shape, detail::layout_type kind = L) {
  return ndcuda::adapt(std::forward<Source>(source), shape, kind);
}

template <detail::layout_type L, class T, detail::ownership Tag, detail::integer_range R>
auto adapt(T* pointer, std::size_t size, Tag tag, const R& shape, detail::layout_type kind = L) {
  return ndcuda::adapt(pointer, size, tag, shape, kind);
}

/// Views the elements at `pointer`, and keeps a copy of a `shared_ptr`, or takes a `unique_ptr`.
template <detail::layout_type L = detail::layout_type::row_major, class T, detail::integer_range R,
          class Owner>
  requires(!std::is_enum_v<std::remove_cvref_t<Owner>>)
auto adapt_smart_ptr(T* pointer, const R& shape, Owner&& owner, detail::layout_type kind = L) {
  return ndcuda::adapt(pointer, shape, kind,
                       std::make_shared<std::remove_cvref_t<Owner>>(std::forward<Owner>(owner)));
}

template <detail::layout_type L = detail::layout_type::row_major, class T, std::size_t N,
          class Owner>
  requires(!std::is_enum_v<std::remove_cvref_t<Owner>>)
auto adapt_smart_ptr(T* pointer, const detail::braced<N>& shape, Owner&& owner,
                     detail::layout_type kind = L) {
  return adapt_smart_ptr(pointer, detail::to_extents(shape), std::forward<Owner>(owner), kind);
}

/// The same for the elements that the smart pointer itself points to.
template <detail::layout_type L = detail::layout_type::row_major, class Owner,
          detail::integer_range R>
auto adapt_smart_ptr(Owner&& owner, const R& shape, detail::layout_type kind = L) {
  auto* const first = owner.get();
  return adapt_smart_ptr(first, shape, std::forward<Owner>(owner), kind);
}

template <detail::layout_type L = detail::layout_type::row_major, class Owner, std::size_t N>
auto adapt_smart_ptr(Owner&& owner, const detail::braced<N>& shape, detail::layout_type kind = L) {
  return adapt_smart_ptr(std::forward<Owner>(owner), detail::to_extents(shape), kind);
}

}  // namespace ndcuda::port::common
