// What `view` can do to an axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "ndcuda/detail/relayout.hpp"

namespace ndcuda {

/// What `range` and `all` give. Whatever converts to it is a slice too.
struct range_slice {
  detail::slice_item item;
};

/// What `keep` and `drop` give. `Space` is that of an array of indices.
template <class Space = space::any>
struct list_slice {
  detail::index_list indices;
};

namespace detail {

struct open_bound {};
struct new_axis_slice {};
struct ellipsis_slice {};

struct bound {
  constexpr bound(open_bound) {}
  template <whole_number I>
  constexpr bound(I position) : value(integer(position).value) {}

  std::optional<std::int64_t> value;
};

/// `_r` and the first `Parts` of the start, stop and step that follow it.
template <int Parts>
struct written_range {
  constexpr auto operator|(bound next) const {
    static_assert(Parts < 3, "a range has at most a start, a stop and a step: _r | 1 | _ | 2");
    written_range<Parts + 1> longer = {item};
    if constexpr (Parts == 2) {
      longer.item.step = next.value.value_or(1);
    } else {
      (Parts == 0 ? longer.item.start : longer.item.stop) = next.value;
    }
    return longer;
  }

  constexpr operator range_slice() const
    requires(Parts >= 2)
  {
    return {item};
  }

  slice_item item;
};

template <class S>
inline constexpr bool is_list_slice = false;
template <class Space>
inline constexpr bool is_list_slice<list_slice<Space>> = true;

template <class S>
concept index_operand = operand<S> && ranks_may_match(rank_of<S>, 0) && whole_number<value_of<S>>;

/// A slice that drops its axis.
template <class S>
concept index_slice = whole_number<S> || index_operand<S>;

template <class S>
concept range_like = !operand<S> && std::is_convertible_v<const S&, range_slice>;

/// A slice that only changes a layout.
template <class S>
concept basic_slice =
    whole_number<S> || range_like<S> || is_one_of<S, new_axis_slice, ellipsis_slice>;

template <class S>
concept slice = basic_slice<S> || index_operand<S> || is_list_slice<S>;

/// A late index counts as 0, and a list as the whole axis.
template <class S>
slice_item to_item([[maybe_unused]] const S& part) {
  using kind = slice_item::kind;
  if constexpr (whole_number<S>) {
    return {.what = kind::index, .start = integer(part).value};
  } else if constexpr (range_like<S>) {
    const range_slice range = part;
    return range.item;
  } else if constexpr (is_list_slice<S>) {
    return {};
  } else {
    return {index_operand<S>             ? kind::index
            : is_same<S, new_axis_slice> ? kind::new_axis
                                         : kind::ellipsis};
  }
}

/// Integers as the int64 or uint64 that the library checks.
template <operand I>
node_ptr index_values(const I& indices) {
  static_assert(whole_number<value_of<I>>,
                "indices must be integers: use nd::cast, or nd::flatnonzero of a mask");
  return node_as<choose_t<is_same<kernel_t<value_of<I>>, u64>, u64, i64>>(indices);
}

template <integer_range R>
list_slice<> listed_slice(const R& indices, bool is_dropped) {
  list_slice<> result = {{.listed = {}, .is_dropped = is_dropped}};
  for (const auto index : indices) result.indices.listed.push_back(integer(index).value);
  return result;
}

}  // namespace detail

/// An open bound in `range`.
inline constexpr detail::open_bound none{};

/// xtensor's name for it.
constexpr detail::open_bound xnone() { return {}; }

/// NumPy's `start:stop:step`. Negative bounds count from the end, and bounds past an end clamp.
inline range_slice range(detail::bound start, detail::bound stop, detail::bound step = 1) {
  return {{.start = start.value, .stop = stop.value, .step = step.value.value_or(1)}};
}

namespace native {

/// A whole axis.
inline range_slice all() { return {}; }

}  // namespace native

/// Inserts an axis of extent 1.
inline detail::new_axis_slice newaxis() { return {}; }

/// Every axis that the other slices do not name.
inline detail::ellipsis_slice ellipsis() { return {}; }

/// Short names for `none`, `all()`, `newaxis()` and `ellipsis()`. `_r | 1 | _` is `range(1, _)`.
namespace placeholders {
using xtuph = detail::open_bound;
// NOLINTBEGIN(readability-identifier-naming)
inline constexpr xtuph _{};
inline constexpr range_slice _a{};
inline constexpr detail::new_axis_slice _n{};
inline constexpr detail::ellipsis_slice _e{};
inline constexpr detail::written_range<0> _r{};
// NOLINTEND(readability-identifier-naming)
}  // namespace placeholders

/// Keeps these indices of an axis, in this order. They may repeat, or count from the end.
template <detail::integer_range R>
list_slice<> keep(const R& indices) {
  return detail::listed_slice(indices, false);
}

template <detail::whole_number... I>
list_slice<> keep(I... indices) {
  return {{.listed = {detail::integer(indices).value...}}};
}

template <std::size_t K>
list_slice<> keep(const detail::braced<K>& indices) {
  return ndcuda::keep(detail::to_extents(indices));
}

/// The indices may be a vector in any space. Nothing waits for one on the source's processor.
template <operand I>
list_slice<detail::space_of<I>> keep(const I& indices) {
  using namespace detail;
  static_assert(ranks_may_match(rank_of<I>, 1),
                "keep and drop take a vector of indices: use nd::flatten, or nd::take");
  check_rank("keep or drop", indices.shape(), 1);
  return {computed_list(index_values(indices), memory_of<space_of<I>>)};
}

/// Keeps all but these indices of an axis.
template <detail::integer_range R>
list_slice<> drop(const R& indices) {
  return detail::listed_slice(indices, true);
}

template <detail::whole_number... I>
list_slice<> drop(I... indices) {
  return {{.listed = {detail::integer(indices).value...}, .is_dropped = true}};
}

template <std::size_t K>
list_slice<> drop(const detail::braced<K>& indices) {
  return ndcuda::drop(detail::to_extents(indices));
}

/// It waits for the indices, which decide the result's shape.
template <operand I>
list_slice<> drop(const I& indices) {
  return {{.listed = detail::fetched(ndcuda::keep(indices).indices), .is_dropped = true}};
}

}  // namespace ndcuda
