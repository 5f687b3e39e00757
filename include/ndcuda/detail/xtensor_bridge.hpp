// What ndcuda needs to know about an xtensor expression, the same in xtensor 0.24 to 0.27.
#pragma once

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/views/xstrided_view.hpp>
#elif __has_include(<xtensor/xtensor.hpp>)
#include <xtensor/xadapt.hpp>
#include <xtensor/xarray.hpp>
#include <xtensor/xstrided_view.hpp>
#include <xtensor/xtensor.hpp>
#else
#error "<ndcuda/xtensor.hpp> needs xtensor 0.24 or later on the include path"
#endif

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ndcuda/error.hpp"
#include "ndcuda/memory.hpp"
#include "ndcuda/ndview.hpp"

namespace ndcuda::detail {

template <class X>
concept xt_expression = xt::is_xexpression<std::remove_cvref_t<X>>::value;

template <class X>
using xt_value = std::remove_cv_t<typename std::remove_cvref_t<X>::value_type>;

template <class Storage>
inline constexpr bool is_iterator_storage = false;
template <class Iterator, class ConstIterator>
inline constexpr bool is_iterator_storage<xt::xiterator_adaptor<Iterator, ConstIterator>> = true;
template <class Container, class Getter>
inline constexpr bool is_iterator_storage<xt::xiterator_owner_adaptor<Container, Getter>> = true;

/// A flattened view keeps iterators. It declares `data()`, which does not compile.
template <class X>
concept xt_over_iterators = requires { typename X::storage_type; } &&
                            is_iterator_storage<std::remove_cv_t<typename X::storage_type>>;

/// Its elements are in memory, at fixed strides. Some lazy views have strides and no data.
template <class X>
concept xt_strided =
    !xt_over_iterators<std::remove_cvref_t<X>> &&
    xt::has_data_interface<std::remove_cvref_t<X>>::value &&
    xt::has_strides<std::remove_cvref_t<X>>::value && requires(const std::remove_cvref_t<X>& x) {
      { x.data() + x.data_offset() } -> std::convertible_to<const xt_value<X>*>;
    };

template <class X>
struct xt_space_of {
  using type = space::host;
};
template <class X>
  requires requires { typename X::storage_type::allocator_type; }
struct xt_space_of<X> : allocator_space<typename X::storage_type::allocator_type> {};

/// Where the allocator of the container under `X` puts elements.
template <class X>
using xt_space = typename xt_space_of<std::remove_cvref_t<X>>::type;

template <class A, class B>
concept one_from_each_library =
    (operand<A> && xt_expression<B>) || (xt_expression<A> && operand<B>);

/// The rank in the type, or `dynamic_rank`, which is xtensor's -1.
template <class X>
inline constexpr auto xt_rank = static_cast<std::size_t>(
    xt::static_dimension<typename std::remove_cvref_t<X>::shape_type>::value);

/// The rank of the ndcuda handle for `X`, where the caller asked for `Given`.
template <std::size_t Given, class X>
constexpr std::size_t chosen_rank() {
  static_assert(ranks_may_match(Given, xt_rank<X>),
                "the rank given is not the xtensor expression's own: leave it out");
  return least(Given, xt_rank<X>);
}

template <class T, std::size_t N>
struct xt_container_of {
  using type = xt::xtensor<T, N, xt::layout_type::row_major>;
};
template <class T>
struct xt_container_of<T, dynamic_rank> {
  using type = xt::xarray<T, xt::layout_type::row_major>;
};

/// The container into which xtensor evaluates `X`.
template <class X>
using xt_container = typename xt_container_of<xt_value<X>, xt_rank<X>>::type;

/// `x` itself if it is strided, and otherwise its values in a new container.
template <xt_expression X>
decltype(auto) xt_in_memory(const X& x) {
  if constexpr (xt_strided<X>) {
    return (x);
  } else {
    return xt_container<X>(x);
  }
}

/// A view's own `data()` is that of the container under it.
template <xt_strided X>
auto* xt_first_element(X& x) {
  return x.size() == 0 ? x.data() : x.data() + static_cast<std::ptrdiff_t>(x.data_offset());
}

/// Throws unless the rank is N.
template <std::size_t N, xt_strided X>
layout xt_layout(const char* operation, const X& x) {
  if (x.dimension() > std::size_t{max_rank}) {
    throw shape_error(std::string(operation) + ": the xtensor expression has " +
                      std::to_string(x.dimension()) + " axes, and the most is " +
                      std::to_string(max_rank));
  }
  layout elements;
  auto stride = x.strides().begin();
  for (const auto extent : x.shape()) {
    elements.append(integer(extent).value, static_cast<std::int64_t>(*stride++));
  }
  if constexpr (N != dynamic_rank) check_rank(operation, elements.extents(), N);
  return elements;
}

/// A view of a strided xtensor expression's elements.
template <std::size_t N = dynamic_rank, class Space = space::host, xt_strided X>
auto xt_elements(const char* operation, X& x, std::shared_ptr<const void> owner = nullptr) {
  using T = std::remove_pointer_t<decltype(x.data())>;
  static_assert(check_parameters<std::remove_const_t<T>, N, Space>());
  T* const first = xt_first_element(x);
  const layout elements = xt_layout<N>(operation, x);
  return access::make_view<ndview<T, N, Space>>(
      borrow(kind_of<xt_space<X>>, first, elements, dtype_of<T>, std::move(owner)), first,
      elements);
}

/// One number for each axis. xtensor 0.24 would take its own `svector` to have four.
template <class I, std::size_t N>
using xt_list =
    std::conditional_t<N == dynamic_rank, std::vector<I>, std::array<I, N == dynamic_rank ? 0 : N>>;

/// A strided view over a flat adaptor that spans the elements. An adaptor with the strides itself
/// would be simpler, but assigning to one in xtensor 0.24 writes densely, over the gaps.
template <class T, std::size_t N, class Space>
auto xt_view_of(const ndview<T, N, Space>& elements) {
  auto shape = xtl::make_sequence<xt_list<std::size_t, N>>(elements.dimension(), 0);
  auto strides = xtl::make_sequence<xt_list<std::ptrdiff_t, N>>(elements.dimension(), 0);
  std::int64_t before_first = 0;
  std::int64_t span = elements.size() == 0 ? 0 : 1;
  for (std::size_t axis = 0; axis != elements.dimension(); ++axis) {
    const std::int64_t extent = elements.shape()[axis];
    shape[axis] = static_cast<std::size_t>(extent);
    // xtensor broadcasts an axis of extent 1 only if its stride is 0.
    strides[axis] = extent == 1 ? 0 : elements.strides()[axis];
    const std::int64_t reach = span == 0 ? 0 : (extent - 1) * strides[axis];
    before_first += reach < 0 ? -reach : 0;
    span += reach < 0 ? -reach : reach;
  }

  // The storage's own pointer type would bring ndcuda::detail into xtensor's unqualified calls.
  std::shared_ptr<const void> owner = access::owner(elements);
  const std::size_t flat_shape[] = {static_cast<std::size_t>(span)};
  auto flat = xt::adapt_smart_ptr(elements.data() - before_first, flat_shape, std::move(owner));
  return xt::strided_view(
      std::move(flat), std::move(shape), std::move(strides), static_cast<std::size_t>(before_first),
      elements.is_contiguous() ? xt::layout_type::row_major : xt::layout_type::dynamic);
}

}  // namespace ndcuda::detail
