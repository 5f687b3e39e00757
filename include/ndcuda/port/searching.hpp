// Sorting and finding elements, with xtensor's signatures. Positions are `size_t`.
// Those that sort need ndcuda::sort to be linked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ndcuda/indexing.hpp"
#include "ndcuda/port/reductions.hpp"
#include "ndcuda/sort.hpp"

namespace ndcuda::detail {

template <class E>
std::vector<std::size_t> fetched_positions(const E& positions) {
  const auto fetched = ndcuda::to_host(positions);
  return {fetched.data(), fetched.data() + fetched.size()};
}

}  // namespace ndcuda::detail

namespace ndcuda::port::common {

/// Either way, the sort is stable.
enum class sorting_method : std::uint8_t { quick, stable };

/// The axis may be `xnone()`, for all the elements as one vector.
template <operand E, class Axis = int>
[[nodiscard]] auto sort(const E& e, Axis axis = -1) {
  return detail::at_once_like<E>(ndcuda::sort(e, axis));
}

template <operand E, class Axis = int>
[[nodiscard]] auto argsort(const E& e, Axis axis = -1, sorting_method = sorting_method::quick) {
  return detail::at_once_like<E>(cast<std::size_t>(ndcuda::argsort(e, axis)));
}

template <operand E, detail::whole_number... Axis>
[[nodiscard]] auto unique(const E& e, Axis... axis) {
  return detail::at_once(ndcuda::unique(e, axis...));
}

/// Of all the elements it waits, and gives a number.
template <operand E>
[[nodiscard]] auto median(const E& e) {
  return ndcuda::median(e).item();
}

template <operand E, class... Options>
[[nodiscard]] auto median(const E& e, detail::integer axis, const Options&... options) {
  return detail::at_once(ndcuda::median(e, axis, options...));
}

/// As in xtensor, `right` puts a value before equal elements, which is NumPy's "left".
template <operand S, detail::argument V>
[[nodiscard]] auto searchsorted(const S& sorted, const V& values, bool right = true) {
  const search_side side = right ? search_side::left : search_side::right;
  return detail::at_once(cast<std::size_t>(ndcuda::searchsorted(sorted, values, side)));
}

/// These wait, and give `std::vector`s.
template <layout_type L = layout_type::row_major, operand E>
auto flatnonzero(const E& source) {
  return detail::fetched_positions(ndcuda::flatnonzero(detail::in_traversal_order<L>(source)));
}

template <operand E>
auto nonzero(const E& source) {
  std::vector<std::vector<std::size_t>> result;
  for (const auto& along_axis : ndcuda::nonzero(source)) {
    result.push_back(detail::fetched_positions(along_axis));
  }
  return result;
}

template <operand E>
auto where(const E& condition) {
  return common::nonzero(condition);
}

/// A view of the elements where the mask is non-zero now. It waits, to learn their number.
template <layout_type L = layout_type::row_major, operand E, operand Mask>
auto filter(E&& source, const Mask& mask) {
  detail::check_mask<E, Mask>();
  detail::check_mask_shape("filter", source.shape(), mask.shape());
  const auto positions =
      ndcuda::flatnonzero(detail::in_traversal_order<L>(ndcuda::broadcast(mask, source.shape())));
  if constexpr (L == layout_type::column_major) {
    return ndcuda::index_view(ndcuda::transpose(source), positions);
  } else {
    return ndcuda::index_view(source, positions);
  }
}

}  // namespace ndcuda::port::common
