// The real and imaginary parts of complex elements.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/apply.hpp"
#include "ndcuda/slicing/view.hpp"

namespace ndcuda {
namespace detail {

/// The real (0) or imaginary (1) parts of complex elements, in place.
template <array_or_view A>
auto component_view(A& source, std::int64_t component) {
  using real_type = typename value_of<A>::value_type;
  using part = std::conditional_t<is_writable<A>, real_type, const real_type>;
  using result = view_like<A, part, A::rank>;
  erased_view parts = erase_view(source);
  take_component(parts, source.size() == 0 ? 0 : component);
  auto* const base = reinterpret_cast<part*>(access::view(source).data());
  if constexpr (is_indirect<result>) {
    return typed_view<result>(base, std::move(parts));
  } else {
    return access::make_view<result>(parts.owner, base, parts.elements);
  }
}

}  // namespace detail

/// The real parts. Those of an array or view are a view.
template <operand E>
auto real(E&& source) {
  using namespace detail;
  if constexpr (!array_or_view<E>) {
    return elementwise<ops::real>(source);
  } else if constexpr (is_complex<kernel_t<value_of<E>>>) {
    return component_view(source, 0);
  } else {
    return view(source);
  }
}

/// The imaginary parts. Those of a complex array or view are a view.
template <operand E>
auto imag(E&& source) {
  using namespace detail;
  if constexpr (array_or_view<E> && is_complex<kernel_t<value_of<E>>>) {
    return component_view(source, 1);
  } else {
    return elementwise<ops::imag>(source);
  }
}

}  // namespace ndcuda
