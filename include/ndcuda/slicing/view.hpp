// Views through one slice for each axis.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "ndcuda/slicing/slices.hpp"

namespace ndcuda {
namespace detail {

template <class S>
node_ptr late_value([[maybe_unused]] const S& part) {
  if constexpr (index_operand<S>) {
    if constexpr (S::rank == dynamic_rank) check_rank("view: an index", part.shape(), 0);
    return index_values(part);
  } else {
    return nullptr;
  }
}

template <class S>
const index_list* list_in([[maybe_unused]] const S& part) {
  if constexpr (is_list_slice<S>) {
    return &part.indices;
  } else {
    return nullptr;
  }
}

/// The space that a slice adds to its source's. A list on the other processor is copied over.
template <class Source, class S>
struct slice_space {
  using type = space::any;
};
template <class Source, same_side<Source> Space>
struct slice_space<Source, list_slice<Space>> {
  using type = Space;
};

/// Slices of any kind. An array or view gives an indirect view.
template <std::size_t Rank, class Space, class E>
auto view_by(E& source, const slice_list& slices) {
  if constexpr (array_or_view<E>) {
    erased_view view = erase_view(source);
    apply_slices(view, slices);
    return typed_view<indirect_view<viewed_t<E>, Rank, Space>>(access::view(source).data(),
                                                               std::move(view));
  } else {
    return access::make_expr<expr<value_of<E>, Rank, Space>>(
        sliced_node(access::node(source), slices, memory_of<Space>));
  }
}

template <std::size_t Rank, class E, class... S>
auto view_at_rank(E& source, const S&... slices) {
  std::array<slice_item, sizeof...(S)> items = {to_item(slices)...};
  if constexpr (((index_operand<S> || is_list_slice<S>) || ...)) {
    using own = space_of<E>;
    check_same_processor<own, space_of<S>...>();
    using listed = joint_space<own, typename slice_space<own, S>::type...>;
    std::array values = {late_value(slices)...};
    const std::array lists = {list_in(slices)...};
    return view_by<Rank, choose_t<array_or_view<E>, listed, joint_space<listed, space_of<S>...>>>(
        source, {items, values, lists});
  } else {
    return relayout<Rank>(source, [&](const layout& from) { return sliced(from, items); });
  }
}

template <class E>
void check_is_matrix(const char* operation, const E& source) {
  static_assert(ranks_may_match(E::rank, 2), "nd::row and nd::col take a matrix: use nd::view");
  if constexpr (E::rank == dynamic_rank) check_rank(operation, source.shape(), 2);
}

/// Any slice but an array, chosen at run time. It starts as index 0.
template <bool MayBeList>
struct any_slice {
  any_slice() = default;

  template <slice S>
  any_slice(const S& part) : item(to_item(part)) {
    static_assert(!index_operand<S>, "a list of slices takes plain integers: use index.item()");
    static_assert(MayBeList || !is_list_slice<S>, "keep and drop need nd::dynamic_view");
    if constexpr (is_list_slice<S>) list = {fetched(part.indices), part.indices.is_dropped};
  }

  slice_item item = {.what = slice_item::kind::index, .start = 0};
  std::optional<index_list> list;
};

template <class Slice>
auto items_of(const std::vector<Slice>& slices) {
  std::vector<decltype(Slice::item)> items;
  items.reserve(slices.size());
  for (const Slice& each : slices) items.push_back(each.item);
  return items;
}

}  // namespace detail

/// NumPy's basic indexing. An integer drops its axis, and counts from the end if negative.
///
/// With `keep`, `drop`, or an index that is a rank-0 array or expression such as a loop's `k`, the
/// view of an array is an `indirect_view`.
template <operand E, class... S>
auto view(E&& source, const S&... slices) {
  using namespace detail;
  static_assert((slice<S> && ...),
                "a slice is an integer, nd::range, nd::all, nd::newaxis or nd::ellipsis, or a "
                "rank-0 integer array or expression: use nd::keep or nd::take for several indices");
  constexpr auto dropped = (std::size_t{0} + ... + std::size_t{index_slice<S>});
  constexpr auto kept = (std::size_t{0} + ... + std::size_t{range_like<S> || is_list_slice<S>});
  constexpr auto added = (std::size_t{0} + ... + std::size_t{is_same<S, new_axis_slice>});
  static_assert(dropped + kept <= rank_of<E>, "there are more slices than the operand has axes");
  static_assert((0 + ... + int{is_same<S, ellipsis_slice>}) <= 1,
                "nd::ellipsis may appear only once");
  return view_at_rank<rank_plus(rank_minus(rank_of<E>, dropped), added)>(source, slices...);
}

namespace native {

/// One row of a matrix, as a vector.
template <operand E, detail::index_slice I>
auto row(E&& matrix, const I& index) {
  detail::check_is_matrix("row", matrix);
  return detail::view_at_rank<1>(matrix, index);
}

/// One column of a matrix, as a vector.
template <operand E, detail::index_slice I>
auto col(E&& matrix, const I& index) {
  detail::check_is_matrix("col", matrix);
  return detail::view_at_rank<1>(matrix, range_slice{}, index);
}

}  // namespace native

/// An integer, `range`, `all`, `newaxis` or `ellipsis`. The parameter is only xtensor's.
template <class = std::ptrdiff_t>
using xstrided_slice = detail::any_slice<false>;
using xstrided_slice_vector = std::vector<xstrided_slice<>>;

/// The same, or a `keep` or `drop`.
template <class = std::ptrdiff_t>
using xdynamic_slice = detail::any_slice<true>;
using xdynamic_slice_vector = std::vector<xdynamic_slice<>>;

/// As `view`, with slices that are chosen at run time, so the result has run-time rank.
template <operand E>
auto strided_view(E&& source, const detail::when_used<xstrided_slice_vector, E>& slices) {
  const auto items = detail::items_of(slices);
  return detail::relayout<dynamic_rank>(
      source, [&](const detail::layout& from) { return detail::sliced(from, items); });
}

/// The same with `keep` and `drop` too, so an array or view gives an `indirect_view`.
template <operand E>
auto dynamic_view(E&& source, const detail::when_used<xdynamic_slice_vector, E>& slices) {
  auto items = detail::items_of(slices);
  detail::when_used<std::vector<const detail::index_list*>, E> lists;
  lists.reserve(slices.size());
  for (const auto& each : slices) lists.push_back(each.list ? &*each.list : nullptr);
  return detail::view_by<dynamic_rank, detail::space_of<E>>(source, {items, {}, lists});
}

}  // namespace ndcuda
