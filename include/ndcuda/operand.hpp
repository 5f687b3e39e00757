// The kinds of operand, and the concepts for generic code over them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ndcuda/rank.hpp"
#include "ndcuda/space.hpp"

namespace ndcuda {

/// The functions that `port.hpp` has its own versions of. They are called as `nd::sum`, but are out
/// of the reach of argument-dependent lookup, which would make a port's `sum(a)` ambiguous.
namespace native {}
using namespace native;

template <class T, std::size_t N = dynamic_rank, class Space = space::device>
class ndarray;
template <class T, std::size_t N = dynamic_rank, class Space = space::device>
class ndview;
template <class T, std::size_t N, class Space>
class indirect_view;
template <class T, std::size_t N = dynamic_rank, class Space = space::device>
class reshaped_view;
template <class T, std::size_t N = dynamic_rank, class Space = space::device>
class expr;

namespace detail {

enum class handle_kind : std::uint8_t { none, array, view, indirect, reshaped, expression };

/// A class that is derived from a handle is of its kind.
template <class E>
constexpr handle_kind inherited_kind() {
  if constexpr (requires { E::kind_of_handle; }) {
    return E::kind_of_handle;
  } else {
    return handle_kind::none;
  }
}

template <class E>
inline constexpr handle_kind handle_kind_of = inherited_kind<E>();
template <class T, std::size_t N, class Space>
inline constexpr handle_kind handle_kind_of<ndarray<T, N, Space>> = handle_kind::array;
template <class T, std::size_t N, class Space>
inline constexpr handle_kind handle_kind_of<ndview<T, N, Space>> = handle_kind::view;
template <class T, std::size_t N, class Space>
inline constexpr handle_kind handle_kind_of<indirect_view<T, N, Space>> = handle_kind::indirect;
template <class T, std::size_t N, class Space>
inline constexpr handle_kind handle_kind_of<reshaped_view<T, N, Space>> = handle_kind::reshaped;
template <class T, std::size_t N, class Space>
inline constexpr handle_kind handle_kind_of<expr<T, N, Space>> = handle_kind::expression;

template <class E>
inline constexpr bool is_array = handle_kind_of<E> == handle_kind::array;
/// A reshaped view is both a view and indirect. What needs its address throws if it has none.
template <class E>
inline constexpr bool is_reshaped = handle_kind_of<E> == handle_kind::reshaped;
template <class E>
inline constexpr bool is_view = handle_kind_of<E> == handle_kind::view || is_reshaped<E>;
template <class E>
inline constexpr bool is_indirect = handle_kind_of<E> == handle_kind::indirect || is_reshaped<E>;
template <class E>
inline constexpr bool is_expr = handle_kind_of<E> == handle_kind::expression;

/// An array or view: an operand whose elements are at a known address.
template <class E>
concept stored = is_array<std::remove_cvref_t<E>> || is_view<std::remove_cvref_t<E>>;

/// The same, or an indirect view: what a statement can write to.
template <class E>
concept array_or_view = stored<E> || is_indirect<std::remove_cvref_t<E>>;

}  // namespace detail

/// An array, view or expression. It has `value_type`, `space_type`, `rank` and `shape()`.
template <class E>
concept operand = detail::array_or_view<E> || detail::is_expr<std::remove_cvref_t<E>>;

/// An operand whose elements have type T.
template <class E, class T>
concept operand_of = operand<E> && std::same_as<typename std::remove_cvref_t<E>::value_type, T>;

}  // namespace ndcuda
