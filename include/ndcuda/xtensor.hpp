// Moving data to and from xtensor 0.24 to 0.27, with or without a copy.
//
// An `xarray` has run-time rank here too, unless one is given: `to_device<2>(x)`. A wrong one
// throws `shape_error`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/xtensor_bridge.hpp"
#include "ndcuda/ndcuda.hpp"

namespace ndcuda {

/// An xtensor container whose memory transfers at full speed.
template <class T, std::size_t N>
using pinned_xtensor = xt::xtensor<T, N, xt::layout_type::row_major, pinned_allocator<T>>;
/// An xtensor container whose memory is within the GPU's reach.
template <class T, std::size_t N>
using managed_xtensor = xt::xtensor<T, N, xt::layout_type::row_major, managed_allocator<T>>;

/// A view of the elements of an xtensor container, adaptor or strided view. Nothing is copied.
///
/// It is a host view, or a pinned or managed one if the container has that allocator.
/// Const elements give a const view. An rvalue is moved into the view, which keeps it alive. The
/// caller keeps alive, and does not resize, an lvalue and whatever an xtensor view refers to.
template <std::size_t N = dynamic_rank, detail::xt_expression X>
auto from_xtensor(X&& source) {
  constexpr std::size_t rank = detail::chosen_rank<N, X>();
  using where = detail::xt_space<X>;
  static_assert(detail::xt_strided<X>,
                "this xtensor expression has no strided elements to view: use nd::to_host, which "
                "evaluates it");
  if constexpr (!detail::xt_strided<X>) {
    return host_view<detail::xt_value<X>, rank>();  // only quietens further errors
  } else if constexpr (std::is_lvalue_reference_v<X>) {
    return detail::xt_elements<rank, where>("from_xtensor", source);
  } else {
    // A wrong rank must be refused while the caller still has the elements.
    detail::xt_layout<rank>("from_xtensor", source);
    const auto owner = std::make_shared<X>(std::forward<X>(source));
    return detail::xt_elements<rank, where>("from_xtensor", *owner, owner);
  }
}

/// An xtensor view of a host, pinned or managed array or view. Nothing is copied.
///
/// It keeps the storage alive, and assigning to it writes through. The call waits for the GPU's
/// work on the storage, but the view never waits again: call this anew after more work.
template <operand A>
auto as_xtensor(A&& array) {
  static_assert(detail::stored<A>,
                "an expression has no elements to view: use nd::to_xtensor, which evaluates it");
  static_assert(!detail::stored<A> || detail::cpu_reachable<detail::space_of<A>>,
                "xtensor cannot reach device memory: use nd::to_xtensor, which copies it");
  if constexpr (detail::stored<A>) {
    detail::check_has_storage("as_xtensor", detail::access::owner(array));
    detail::wait_for_cpu(detail::access::ref(array),
                         detail::is_writable<A> ? detail::use::write : detail::use::read);
    return detail::xt_view_of(ndview(array));
  }
}

/// Writes an xtensor expression into the elements of `destination`, broadcasting and converting.
template <detail::stored A, detail::xt_expression X>
void copy(A&& destination, const X& source) {
  detail::check_not_temporary<A>();
  const auto& values = detail::xt_in_memory(source);
  detail::copy_into(destination, detail::xt_elements<detail::xt_rank<X>>("copy", values));
}

/// Writes `source` into the elements of an xtensor container, adaptor or view, broadcasting and
/// converting. The destination keeps its shape, and has its values when this returns.
template <detail::xt_expression X, operand E>
void copy(X&& destination, const E& source) {
  constexpr bool is_writable = requires(detail::xt_value<X> value) {
    requires std::is_lvalue_reference_v<decltype(*destination.begin())>;
    *destination.begin() = value;
  };
  static_assert(is_writable,
                "the xtensor destination is read-only: it is const, or an unevaluated expression");
  static_assert(detail::rank_may_fit(E::rank, detail::xt_rank<X>),
                "the value has more axes than the destination: index or reduce it first");
  if constexpr (is_writable && detail::xt_strided<X>) {
    const auto elements = detail::xt_elements("copy", destination);
    detail::copy_into(elements, source);
  } else if constexpr (is_writable) {
    auto staged = detail::xt_container<X>::from_shape(destination.shape());
    ndcuda::copy(staged, source);
    std::copy(staged.begin(), staged.end(), destination.begin());
  }
}

/// A new row-major array in `Space` with the values of any xtensor expression.
template <detail::memory_space Space, std::size_t N = dynamic_rank, detail::xt_expression X>
auto to(const X& source) {
  constexpr std::size_t rank = detail::chosen_rank<N, X>();
  const char* const operation = std::is_same_v<Space, space::device> ? "to_device"
                                : std::is_same_v<Space, space::host> ? "to_host"
                                                                     : "to";
  const auto& values = detail::xt_in_memory(source);
  return to<Space>(detail::xt_elements<rank>(operation, values));
}

template <detail::xt_expression X>
struct detail::foreign_array<X> {
  template <class Space>
  static ndarray<xt_value<X>, xt_rank<X>, Space> copy_to(const X& source) {
    return to<Space>(source);
  }
};

/// `to<space::device, N>(source)`.
template <std::size_t N = dynamic_rank, detail::xt_expression X>
auto to_device(const X& source) {
  return to<space::device, N>(source);
}

/// `to<space::host, N>(source)`.
template <std::size_t N = dynamic_rank, detail::xt_expression X>
auto to_host(const X& source) {
  return to<space::host, N>(source);
}

/// A new `xt::xtensor`, or at run-time rank an `xt::xarray`, with the values of `source`, wherever
/// that is.
template <operand E>
auto to_xtensor(const E& source) {
  using container = typename detail::xt_container_of<typename E::value_type, E::rank>::type;
  auto result = container::from_shape(source.shape());
  ndcuda::copy(result, source);
  return result;
}

// xtensor's operators would take an ndcuda operand for a scalar, and fail far from the cause. These
// have the same parameters and a constraint, so they are chosen instead.
#define NDCUDA_REFUSE_MIXED(function)                                                        \
  template <class A, class B>                                                                \
    requires detail::one_from_each_library<A, B>                                             \
  auto function(A&&, B&&) {                                                                  \
    static_assert(!detail::one_from_each_library<A, B>,                                      \
                  "xtensor and ndcuda operands do not mix: convert one with nd::to_device, " \
                  "nd::from_xtensor, nd::to_xtensor or nd::as_xtensor");                     \
  }

NDCUDA_REFUSE_MIXED(operator+)
NDCUDA_REFUSE_MIXED(operator-)
NDCUDA_REFUSE_MIXED(operator*)
NDCUDA_REFUSE_MIXED(operator/)
NDCUDA_REFUSE_MIXED(operator%)
NDCUDA_REFUSE_MIXED(operator&)
NDCUDA_REFUSE_MIXED(operator|)
NDCUDA_REFUSE_MIXED(operator^)
NDCUDA_REFUSE_MIXED(operator<<)
NDCUDA_REFUSE_MIXED(operator>>)
NDCUDA_REFUSE_MIXED(operator&&)
NDCUDA_REFUSE_MIXED(operator||)
NDCUDA_REFUSE_MIXED(operator==)
NDCUDA_REFUSE_MIXED(operator!=)
NDCUDA_REFUSE_MIXED(operator<)
NDCUDA_REFUSE_MIXED(operator<=)
NDCUDA_REFUSE_MIXED(operator>)
NDCUDA_REFUSE_MIXED(operator>=)

#undef NDCUDA_REFUSE_MIXED

}  // namespace ndcuda
