// Whether strided arrays share memory. A doubt counts as yes.
#pragma once

#include <cstdint>
#include <vector>

#include "layout/strides.hpp"

namespace ndcuda::detail {

/// An index that is an unknown plus `shift`. It counts from the end if it is negative.
struct moving_index {
  std::uint64_t unknown;  ///< Equal where the unknowns are.
  offset_range bounds;    ///< Of the unknown.
  std::int64_t shift;
  std::int64_t extent;
  std::int64_t step;  ///< In bytes.
};

/// The bytes that a non-empty array touches.
struct footprint {
  const void* first;
  int item_size;
  int_span shape;
  const std::int64_t* strides;
  std::vector<moving_index> moves = {};  ///< `first` is where it starts if these are 0.
};

/// Whether they do for some values of their unknowns.
bool may_overlap(const footprint& a, const footprint& b);

/// Whether they are sure to have the same elements, in the same order.
bool is_same_footprint(const footprint& a, const footprint& b);

/// Whether two indices may name one element.
bool may_overlap_itself(const footprint& array);

}  // namespace ndcuda::detail
