// Views that reorder, reverse, add or drop axes.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "ndcuda/detail/relayout.hpp"

namespace ndcuda {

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

/// Drops axes of extent 1.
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

/// Drops all of them, so the result has run-time rank.
template <operand E>
auto squeeze(E&& source) {
  extents<> axes;
  for (std::size_t axis = 0; axis != source.dimension(); ++axis) {
    if (source.shape()[axis] == 1) axes.push_back(axis);
  }
  return squeeze(source, axes);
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

}  // namespace ndcuda
