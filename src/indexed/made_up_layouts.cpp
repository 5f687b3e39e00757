// Checks the layouts and indices that a user makes up.
#include <algorithm>

#include "base/text.hpp"
#include "memory/storage.hpp"
#include "ndcuda/detail/placement.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

void check_offsets(const layout& elements, std::int64_t begin, std::int64_t end) {
  if (element_count(elements.extents()) == 0) return;
  std::int64_t lowest = elements.offset;
  std::int64_t highest = elements.offset;
  bool overflows = false;
  for (int axis = 0; axis < elements.rank && !overflows; ++axis) {
    std::int64_t reach = 0;
    std::int64_t& bound = elements.strides[axis] < 0 ? lowest : highest;
    overflows = __builtin_mul_overflow(elements.shape[axis] - 1, elements.strides[axis], &reach) ||
                __builtin_add_overflow(bound, reach, &bound);
  }
  if (!overflows && lowest >= begin && highest < end) return;
  throw index_error(text("strided_view: shape ", elements.extents(), " with strides ",
                         elements.steps(), " and offset ", elements.offset,
                         " reaches outside the source's offsets, from ", begin, " up to ", end));
}

}  // namespace

std::int64_t checked_position(int_span index, int_span shape) {
  const auto is_within = [](std::int64_t i, std::int64_t extent) {
    return i >= -extent && i < extent;
  };
  if (!std::ranges::equal(index, shape, is_within))
    throw index_error(text("index_view: index ", index, " names no element of shape ", shape));
  std::int64_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + index[axis] + (index[axis] < 0 ? shape[axis] : 0);
  return position;
}

layout made_up_layout(int_span shape, int_span strides, std::int64_t offset) {
  check_shape("strided_view", shape);
  if (strides.size() != shape.size())
    throw shape_error(text("strided_view: strides ", strides, " do not match shape ", shape));
  layout result(shape, strides);
  result.offset = offset;
  // A stride that is never used may be too large for later sums.
  for (int axis = 0; axis < result.rank; ++axis) {
    if (result.shape[axis] == 1 || element_count(shape) == 0) result.strides[axis] = 0;
  }
  return result;
}

void check_inside(const array_ref& first, const layout& elements) {
  if (!*first.owner) return check_offsets(elements, 0, 0);
  const std::span<std::byte> bytes = (*first.owner)->bytes();
  const std::int64_t before = static_cast<std::byte*>(first.data) - bytes.data();
  const int item_size = size_of(first.type);
  check_offsets(elements, -(before / item_size), (std::ssize(bytes) - before) / item_size);
}

void check_inside(int_span shape, const layout& elements) {
  check_offsets(elements, 0, element_count(shape));
}

}  // namespace ndcuda::detail
