// The checks behind ndcuda/port/shapes.hpp.
#include <algorithm>

#include "base/text.hpp"
#include "layout/strides.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/port/shapes.hpp"

namespace ndcuda::detail {

layout packed_layout(int_span shape, int_span strides) {
  const bool is_packed =
      shape.size() == strides.size() &&
      (element_count(shape) == 0 ||
       same_strides(shape, strides.data(), dense_like(shape, strides.data()).strides));
  if (!is_packed) {
    throw shape_error(text("resize: the strides ", strides, " do not pack the shape ", shape,
                           " without gaps: use strided_view for those"));
  }
  return {shape, strides};
}

void check_fixed(int_span fixed, int_span wanted) {
  if (std::ranges::equal(fixed, wanted)) return;
  throw shape_error(text("an array of the fixed shape ", fixed, " cannot take the shape ", wanted));
}

bool broadcast_into(int_span shape, extents<dynamic_rank>& wanted) {
  const extents<dynamic_rank> given = wanted;
  bool fits = shape.size() <= wanted.size();
  for (std::size_t axis = 0; fits && axis != shape.size(); ++axis) {
    std::int64_t& joint = wanted[wanted.size() - shape.size() + axis];
    if (joint == 1) joint = shape[axis];
    fits = shape[axis] == joint || shape[axis] == 1;
  }
  if (!fits) {
    throw shape_error(
        text("broadcast_shape: ", shape, " does not broadcast with ", int_span(given)));
  }
  return given == shape;
}

}  // namespace ndcuda::detail
