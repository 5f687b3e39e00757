#include "indexed/selection.hpp"

#include "base/fault_tags.hpp"
#include "base/text.hpp"
#include "indexed/formulas.hpp"
#include "layout/strides.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/indexing.hpp"

namespace ndcuda::detail {
namespace {

/// The shape of the chosen elements, and the indices with their axes placed within it.
struct selection {
  layout shape;
  node_ptr indices;
  int axis = -1;
};

selection select_across(const char* name, int_span shape, const node_ptr& indices, int axis) {
  if (std::ssize(shape) - 1 + indices->elements.rank > max_rank) {
    throw shape_error(text(name, ": indices of shape ", indices->shape(), " into shape ", shape,
                           " would give more than ", max_rank, " axes"));
  }
  selection result = {{}, nullptr, axis};
  for (const int_span part : {shape.first(static_cast<std::size_t>(axis)), indices->shape(),
                              shape.subspan(static_cast<std::size_t>(axis) + 1)}) {
    for (const std::int64_t extent : part) result.shape.append(extent, 0);
  }
  const auto add_later_axes = [&](layout from) {
    for (int later = axis + 1; later < std::ssize(shape); ++later) from.append(1, 0);
    return from;
  };
  const bool is_last = axis + 1 == std::ssize(shape);
  result.indices = is_last ? indices : mapped_node(indices, layout_map(add_later_axes));
  return result;
}

selection select_along(const char* name, int_span shape, const node_ptr& indices, int axis) {
  if (indices->shape().size() != shape.size()) {
    throw shape_error(text(name, ": indices of shape ", indices->shape(),
                           " need as many axes as shape ", shape,
                           "; use nd::keep_dims or nd::expand_dims"));
  }
  selection result = {indices->elements, indices, axis};
  for (int other = 0; other < std::ssize(shape); ++other) {
    const std::int64_t extent = shape.begin()[other];
    if (other == axis || extent == 1) continue;
    if (result.shape.shape[other] != 1 && result.shape.shape[other] != extent) {
      throw shape_error(text(name, ": indices of shape ", indices->shape(), " do not match shape ",
                             shape, " on axis ", other));
    }
    result.shape.shape[other] = extent;
  }
  return result;
}

selection select(int_span shape, const index_choice& chosen) {
  if (!chosen.axis) return {chosen.indices->elements, chosen.indices};
  const char* const name = name_of(chosen.call);
  const int axis = checked_axis(name, *chosen.axis, shape);
  const bool is_along =
      chosen.call == indexer::take_along_axis || chosen.call == indexer::put_along_axis;
  selection result = is_along ? select_along(name, shape, chosen.indices, axis)
                              : select_across(name, shape, chosen.indices, axis);
  check_shape(name, result.shape.extents());
  return result;
}

}  // namespace

index_map map_for(int_span shape, const index_choice& chosen, direction use) {
  const selection picked = select(shape, chosen);
  index_map map(picked.shape.extents());
  const std::int64_t extent = chosen.axis ? shape.begin()[picked.axis] : element_count(shape);
  if (extent == 0 && element_count(map.shape()) != 0) {
    throw index_error(text(name_of(chosen.call), ": shape ", shape, " has no element to index"));
  }
  node_ptr index = map.checks = checked_indices(chosen.call, picked.indices, extent);
  if (use == direction::writing) {
    map.wanted = is_within(index, extent);
  } else {
    index = applied<ops::maximum, i64, i64>({index, constant(i64{0})});
  }
  if (!chosen.axis) {
    map.unravel(index, shape);
    return map;
  }
  map[picked.axis].computed = index;
  for (int later = picked.axis + 1; later < std::ssize(shape); ++later) {
    map[later].follows = later + picked.shape.rank - static_cast<int>(shape.size());
  }
  return map;
}

node_ptr taken_node(const node_ptr& source, const index_choice& chosen) {
  const node_ptr from = chosen.axis ? source : flat_if_free(source);
  return gathered(from, map_for(from->shape(), chosen, direction::reading));
}

}  // namespace ndcuda::detail
