// Read-only views in which several indices name one element.
#pragma once

#include <array>
#include <cstddef>

#include "ndcuda/detail/relayout.hpp"

namespace ndcuda {
namespace detail {

template <operand E>
auto read_only(const E& result) {
  if constexpr (is_indirect<E>) {
    return typed_view<view_like<E, const value_of<E>, E::rank>>(access::view(result).data(),
                                                                erase_view(result));
  } else if constexpr (stored<E>) {
    return ndview<const value_of<E>, E::rank, space_of<E>>(result);
  } else {
    return result;
  }
}

}  // namespace detail

/// Repeats the elements to fill `shape`. The result is read-only.
template <operand E, detail::integer_range R>
auto broadcast(const E& source, const R& shape) {
  constexpr std::size_t rank = detail::length_of<R>;
  static_assert(detail::rank_may_fit(E::rank, rank),
                "the new shape has fewer axes than the operand");
  return detail::read_only(detail::relayout<rank>(source, [&](const detail::layout& from) {
    return detail::broadcast_to(from, detail::to_extents(shape));
  }));
}

/// A scalar gives an expression with no arrays, as `full` does.
template <detail::scalar S, detail::integer_range R>
auto broadcast(S value, const R& shape) {
  using namespace detail;
  return broadcast(access::make_expr<expr<S, 0, space::any>>(access::node(value)), shape);
}

template <detail::argument E, std::size_t K>
auto broadcast(const E& source, const detail::braced<K>& shape) {
  return broadcast(source, detail::to_extents(shape));
}

/// Every window of a shape that fits, as in NumPy. Each of `axes` shrinks to the number of places
/// for its window, and the windows' own axes come last. The result is read-only.
template <operand E, detail::integer_range R, detail::integer_range Axes>
auto sliding_window_view(const E& source, const R& window, const Axes& axes) {
  using namespace detail;
  static_assert(ranks_may_match(length_of<R>, length_of<Axes>),
                "the window needs one extent for each axis that it slides along");
  constexpr std::size_t rank = rank_plus(E::rank, length_of<R>);
  static_assert(rank_may_fit(rank, max_rank), "the windows would have more than 16 axes in all");
  return read_only(relayout<rank>(source, [&](const layout& from) {
    return windows_of(from, to_extents(window), to_extents(axes));
  }));
}

template <operand E, std::size_t K, std::size_t A>
auto sliding_window_view(const E& source, const detail::braced<K>& window,
                         const detail::braced<A>& axes) {
  return sliding_window_view(source, detail::to_extents(window), detail::to_extents(axes));
}

template <operand E, detail::integer_range R, std::size_t A>
auto sliding_window_view(const E& source, const R& window, const detail::braced<A>& axes) {
  return sliding_window_view(source, window, detail::to_extents(axes));
}

template <operand E, std::size_t K, detail::integer_range Axes>
auto sliding_window_view(const E& source, const detail::braced<K>& window, const Axes& axes) {
  return sliding_window_view(source, detail::to_extents(window), axes);
}

template <operand E, detail::whole_number I, detail::whole_number J>
auto sliding_window_view(const E& source, I window, J axis) {
  return sliding_window_view(source, std::array{window}, std::array{axis});
}

/// With no axes, the window slides along all of them.
template <operand E, detail::integer_range R>
auto sliding_window_view(const E& source, const R& window) {
  return sliding_window_view(source, window, detail::every_axis(source.shape()));
}

template <operand E, std::size_t K>
auto sliding_window_view(const E& source, const detail::braced<K>& window) {
  return sliding_window_view(source, detail::to_extents(window));
}

template <operand E, detail::whole_number I>
auto sliding_window_view(const E& source, I window) {
  return sliding_window_view(source, std::array{window});
}

}  // namespace ndcuda
