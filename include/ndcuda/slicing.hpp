// Slicing. None of it copies: an array or view gives a view, and an expression an expression.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "ndcuda/detail/apply.hpp"
#include "ndcuda/indirect_view.hpp"
#include "ndcuda/ndview.hpp"

namespace ndcuda {
namespace detail {

struct open_bound {};
struct new_axis_slice {};
struct ellipsis_slice {};
struct range_slice {
  slice_item item;
};

struct bound {
  bound(open_bound) {}
  template <whole_number I>
  bound(I position) : value(integer(position).value) {}

  std::optional<std::int64_t> value;
};

template <class S>
concept index_operand = operand<S> && ranks_may_match(rank_of<S>, 0) && whole_number<value_of<S>>;

template <class S>
concept index_slice = whole_number<S> || index_operand<S>;

template <class S>
concept slice = index_slice<S> || is_one_of<S, range_slice, new_axis_slice, ellipsis_slice>;

template <class S>
slice_item to_item([[maybe_unused]] const S& part) {
  if constexpr (whole_number<S>) {
    return {.what = slice_item::kind::index, .start = integer(part).value};
  } else if constexpr (index_operand<S>) {
    return {.what = slice_item::kind::index};
  } else if constexpr (is_same<S, range_slice>) {
    return part.item;
  } else {
    return {is_same<S, new_axis_slice> ? slice_item::kind::new_axis : slice_item::kind::ellipsis};
  }
}

/// Applies a layout function, whose result has rank `Rank`, to any operand.
template <std::size_t Rank, class E, class Map>
auto relayout(E& source, const Map& map) {
  if constexpr (stored<E>) {
    // With an axis, it would pass for an array that has elements.
    const layout elements = map(layout_of(source));
    if (source.shape().empty() && elements.rank > 0)
      check_has_storage("view", access::owner(source));
    return access::make_view<ndview<viewed_t<E>, Rank, space_of<E>>>(access::owner(source),
                                                                     source.data(), elements);
  } else if constexpr (array_or_view<E>) {
    return access::make_indirect(relayout<Rank>(access::view(source), map),
                                 access::indices(source));
  } else {
    constexpr auto mapped = runs_on_gpu(kind_of<space_of<E>>) ? deferred_slice : mapped_node;
    return access::make_expr<expr<value_of<E>, Rank, space_of<E>>>(
        mapped(access::node<slicing::deferred>(source), layout_map(map)));
  }
}

template <class S>
node_ptr index_value([[maybe_unused]] const S& part) {
  if constexpr (index_operand<S>) {
    if constexpr (S::rank == dynamic_rank) check_rank("view: an index", part.shape(), 0);
    return node_as<choose_t<is_same<kernel_t<value_of<S>>, u64>, u64, i64>>(part);
  } else {
    return nullptr;
  }
}

/// Slices where some indices are operands. `items` stand for `slices`.
template <std::size_t Rank, class E, class... S>
auto view_late(E& source, std::array<slice_item, sizeof...(S)> items, const S&... slices) {
  check_same_processor<space_of<E>, space_of<S>...>();
  std::array<node_ptr, sizeof...(S)> values = {index_value(slices)...};
  if constexpr (array_or_view<E>) {
    std::vector<late_index> indices;
    if constexpr (!stored<E>) indices = access::indices(source);
    const auto& whole = access::view(source);
    const layout elements =
        sliced_late(access::ref(whole), kind_of<space_of<E>>, items, values, indices);
    return access::make_indirect(access::make_view<ndview<viewed_t<E>, Rank, space_of<E>>>(
                                     access::owner(whole), whole.data(), elements),
                                 std::move(indices));
  } else {
    return access::make_expr<expr<value_of<E>, Rank, joint_space<space_of<E>, space_of<S>...>>>(
        sliced_node(access::node(source), items, values));
  }
}

/// For a view in which several indices name one element.
template <operand E>
auto read_only(const E& result) {
  if constexpr (stored<E>) {
    return ndview<const typename E::value_type, E::rank, typename E::space_type>(result);
  } else if constexpr (array_or_view<E>) {
    return access::make_indirect(read_only(access::view(result)), access::indices(result));
  } else {
    return result;
  }
}

/// The real (0) or imaginary (1) parts of complex elements, in place.
template <stored A>
auto component_view(A& source, std::int64_t component) {
  using real_type = typename value_of<A>::value_type;
  using part = std::conditional_t<is_writable<A>, real_type, const real_type>;
  layout elements = layout_of(source);
  for (int axis = 0; axis < elements.rank; ++axis) elements.strides[axis] *= 2;
  elements.offset = source.size() == 0 ? 0 : component;
  return access::make_view<ndview<part, A::rank, space_of<A>>>(
      access::owner(source), reinterpret_cast<part*>(source.data()), elements);
}

template <class T, std::size_t N, class Space>
auto component_view(const indirect_view<T, N, Space>& source, std::int64_t component) {
  return access::make_indirect(component_view(access::view(source), component),
                               access::indices(source));
}

}  // namespace detail

/// An open bound in `range`.
inline constexpr detail::open_bound none{};

/// NumPy's `start:stop:step`. Negative bounds count from the end, and bounds past an end clamp.
inline detail::range_slice range(detail::bound start, detail::bound stop,
                                 detail::integer step = 1) {
  return {{.start = start.value, .stop = stop.value, .step = step.value}};
}

namespace native {

/// A whole axis.
inline detail::range_slice all() { return {}; }

}  // namespace native

/// Inserts an axis of extent 1.
inline detail::new_axis_slice newaxis() { return {}; }

/// Every axis that the other slices do not name.
inline detail::ellipsis_slice ellipsis() { return {}; }

/// NumPy's basic indexing. An integer drops its axis, and counts from the end if negative.
///
/// An index may also be a rank-0 integer array or expression, such as a loop's `k`. That does not
/// wait for the GPU, and makes the view of an array an `indirect_view`.
template <operand E, class... S>
auto view(E&& source, const S&... slices) {
  using namespace detail;
  static_assert((slice<S> && ...),
                "a slice is an integer, nd::range, nd::all, nd::newaxis or nd::ellipsis, or a "
                "rank-0 integer array or expression: use nd::take for several indices");
  constexpr auto dropped = (std::size_t{0} + ... + std::size_t{index_slice<S>});
  constexpr auto kept = (std::size_t{0} + ... + std::size_t{is_same<S, range_slice>});
  constexpr auto added = (std::size_t{0} + ... + std::size_t{is_same<S, new_axis_slice>});
  static_assert(dropped + kept <= rank_of<E>, "there are more slices than the operand has axes");
  static_assert((0 + ... + int{is_same<S, ellipsis_slice>}) <= 1,
                "nd::ellipsis may appear only once");
  const std::array<slice_item, sizeof...(S)> items = {to_item(slices)...};
  constexpr std::size_t rank = rank_plus(rank_minus(rank_of<E>, dropped), added);
  if constexpr ((index_operand<S> || ...)) {
    return view_late<rank>(source, items, slices...);
  } else {
    return relayout<rank>(source, [&](const layout& from) { return sliced(from, items); });
  }
}

/// Reverses the order of the axes.
template <operand E>
auto transpose(E&& source) {
  return detail::relayout<detail::rank_of<E>>(
      source, [](const detail::layout& from) { return detail::transposed(from); });
}

/// Axis i of the result is axis `axes[i]` of the source.
template <operand E>
auto transpose(E&& source,
               const std::type_identity_t<detail::integer_list<detail::rank_of<E>>>& axes) {
  return detail::relayout<detail::rank_of<E>>(
      source, [&](const detail::layout& from) { return detail::permuted(from, axes.values); });
}

/// Exchanges two axes.
template <operand E>
auto swapaxes(E&& source, detail::integer first, detail::integer second) {
  return detail::relayout<detail::rank_of<E>>(source, [&](const detail::layout& from) {
    return detail::with_axes_swapped(from, first.value, second.value);
  });
}

/// Makes `axis` axis `destination` of the result. The others keep their order.
template <operand E>
auto moveaxis(E&& source, detail::integer axis, detail::integer destination) {
  return detail::relayout<detail::rank_of<E>>(source, [&](const detail::layout& from) {
    return detail::with_axis_moved(from, axis.value, destination.value);
  });
}

/// Reverses the elements along some axes.
template <operand E, detail::integer_range R>
auto flip(E&& source, const R& axes) {
  return detail::relayout<detail::rank_of<E>>(source, [&](const detail::layout& from) {
    return detail::flipped(from, detail::to_extents(axes));
  });
}

template <operand E, std::size_t K>
auto flip(E&& source, const detail::braced<K>& axes) {
  return flip(source, detail::to_extents(axes));
}

template <operand E, detail::whole_number I>
auto flip(E&& source, I axis) {
  return flip(source, std::array{axis});
}

/// Reverses every axis.
template <operand E>
auto flip(E&& source) {
  return flip(source, detail::every_axis(source.shape()));
}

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

template <operand E, std::size_t K>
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

/// The same elements, in row-major order, under another shape. One extent may be -1.
///
/// Where strides cannot express that, an array or view throws `shape_error`, and an expression is
/// computed into a temporary by each statement that uses it.
template <operand E, detail::integer_range R>
auto reshape_view(E&& source, const R& shape) {
  using namespace detail;
  constexpr std::size_t rank = length_of<R>;
  extents<rank> wanted = to_extents(shape);
  resolve_reshape(source.shape(), wanted);
  if constexpr (array_or_view<E>) {
    return relayout<rank>(source, [&](const layout& from) { return reshaped(from, wanted); });
  } else {
    return access::make_expr<expr<value_of<E>, rank, space_of<E>>>(
        reshaped_node(access::node(source), wanted));
  }
}

template <operand E, std::size_t K>
auto reshape_view(E&& source, const detail::braced<K>& shape) {
  return reshape_view(source, detail::to_extents(shape));
}

/// `reshape_view(source, {-1})`.
template <operand E>
auto flatten(E&& source) {
  return reshape_view(source, std::array{detail::element_count(source.shape())});
}

/// Drops axes of extent 1. They must be named, because the rank is part of the type.
template <operand E, detail::integer_range R>
auto squeeze(E&& source, const R& axes) {
  static_assert(detail::rank_may_fit(detail::length_of<R>, detail::rank_of<E>),
                "there are more axes in the list than the operand has");
  constexpr std::size_t rank = detail::rank_minus(detail::rank_of<E>, detail::length_of<R>);
  return detail::relayout<rank>(source, [&](const detail::layout& from) {
    return detail::squeezed(from, detail::to_extents(axes));
  });
}

template <operand E, std::size_t K>
auto squeeze(E&& source, const detail::braced<K>& axes) {
  return squeeze(source, detail::to_extents(axes));
}

template <operand E, detail::whole_number I>
auto squeeze(E&& source, I axis) {
  return squeeze(source, std::array{axis});
}

// Only here for its message.
template <operand E>
auto squeeze(E&& source) {
  static_assert(!operand<E>, "the rank is part of the type, so name the axes: nd::squeeze(a, {0})");
  return view(source);
}

/// Inserts an axis of extent 1, which becomes axis `axis` of the result.
template <operand E>
auto expand_dims(E&& source, detail::integer axis) {
  return detail::relayout<detail::rank_plus(detail::rank_of<E>, 1)>(
      source, [&](const detail::layout& from) { return detail::expanded(from, axis.value); });
}

/// Replaces two axes by their diagonal, which comes last. A positive offset is above the main one.
template <operand E>
auto diagonal(E&& source, detail::integer offset = 0, detail::integer first = 0,
              detail::integer second = 1) {
  constexpr std::size_t rank = detail::rank_of<E>;
  static_assert(rank >= 2, "nd::diagonal needs at least two axes");
  return detail::relayout<detail::rank_minus(rank, 1)>(source, [&](const detail::layout& from) {
    return detail::diagonal_of(from, offset.value, first.value, second.value);
  });
}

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
