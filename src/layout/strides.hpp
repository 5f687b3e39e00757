// Facts about strides that the library's own code needs.
#pragma once

#include <cstdint>

#include "ndcuda/detail/layout.hpp"

namespace ndcuda::detail {

/// The lowest and highest offsets of a non-empty layout, from its first element.
struct offset_range {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};
offset_range reach_of(int_span shape, const std::int64_t* strides);

/// A packed layout of `shape` whose axes are as fast as in `strides`. Broadcast axes go outermost.
layout dense_like(int_span shape, const std::int64_t* strides);

/// `is_contiguous` for a non-empty array, without the cost of making a layout.
bool is_packed(int_span shape, int_span strides, order kind);

/// Whether the strides agree on every axis that has more than one element.
bool same_strides(int_span shape, const std::int64_t* first, const std::int64_t* second);

bool broadcasts_to(int_span from, int_span shape);

/// Writes the strides of `from` as seen under `shape`, with zero on every axis of extent 1.
void broadcast_strides(const layout& from, int_span shape, std::int64_t* strides);

constexpr bool has_axis(std::uint32_t set, int axis) { return (set >> axis & 1U) != 0; }

/// The product of the extents of a set of axes.
std::int64_t count_along(int_span shape, std::uint32_t set);

/// A set of axes as bits. Throws for an axis that is repeated or out of range.
std::uint32_t axis_set(const char* operation, int_span axes, int_span shape);

}  // namespace ndcuda::detail
