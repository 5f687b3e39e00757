// Whether strided arrays share memory. A doubt counts as yes.
#pragma once

#include <cstdint>

#include "ndcuda/detail/layout.hpp"

namespace ndcuda::detail {

/// The bytes that a non-empty array touches.
struct footprint {
  const void* first;
  int item_size;
  int_span shape;
  const std::int64_t* strides;
};

bool may_overlap(const footprint& a, const footprint& b);

/// Whether two indices may name one element.
bool may_overlap_itself(const footprint& array);

}  // namespace ndcuda::detail
