// Moving data to and from std::span and std::vector.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "ndcuda/adapt.hpp"
#include "ndcuda/copy.hpp"
#include "ndcuda/detail/foreign_layouts.hpp"
#include "ndcuda/memory.hpp"

namespace ndcuda {

/// A view of a span's elements, which are in `Space` and which the caller keeps alive.
template <class Space = space::host, class T, std::size_t Extent>
ndview<T, 1, Space> from_span(std::span<T, Extent> elements) {
  return adapt<Space>(elements.data(), {elements.size()});
}

/// A view of a vector's elements: a host view, or a pinned or managed one if the vector has that
/// allocator. An rvalue is moved into the view, which keeps it alive; the caller keeps an lvalue
/// alive, and does not resize it.
template <class Vector>
  requires std::is_same_v<std::remove_cvref_t<Vector>,
                          std::vector<typename std::remove_cvref_t<Vector>::value_type,
                                      typename std::remove_cvref_t<Vector>::allocator_type>>
auto from_vector(Vector&& elements) {
  static_assert(!std::is_same_v<typename std::remove_cvref_t<Vector>::value_type, bool>,
                "std::vector<bool> holds bits, not elements: use std::vector<std::uint8_t>");
  return adapt(std::forward<Vector>(elements));
}

/// The elements of a host, pinned or managed array or view, once the GPU has finished with them.
/// The span keeps nothing alive. Throws `interop_error` unless they are packed in row-major order.
template <detail::stored A>
auto as_span(A&& array) {
  static_assert(std::is_lvalue_reference_v<A> || detail::is_view<std::remove_cvref_t<A>>,
                "the span would outlive this temporary array: name it, or use nd::to_vector");
  static_assert(detail::cpu_reachable<detail::space_of<A>>,
                "the CPU cannot reach device memory: use nd::to_vector, which copies it");
  detail::check_packed("as_span", detail::layout_of(array), order::row_major);
  constexpr bool is_writable = detail::is_writable<std::remove_reference_t<A>>;
  detail::wait_for_cpu(detail::access::ref(array),
                       is_writable ? detail::use::write : detail::use::read);
  return std::span(array.data(), static_cast<std::size_t>(array.size()));
}

/// A new vector with the values of `source` in row-major order, wherever that is.
template <operand E>
std::vector<typename E::value_type> to_vector(const E& source) {
  if constexpr (std::is_same_v<typename E::value_type, bool>) {
    const auto staged = to_host(source);
    return std::vector<bool>(staged.data(), staged.data() + staged.size());
  } else {
    std::vector<typename E::value_type> result(static_cast<std::size_t>(source.size()));
    if (!result.empty()) ndcuda::copy(adapt<space::host>(result.data(), source.shape()), source);
    return result;
  }
}

}  // namespace ndcuda
