// The nodes of reductions and scans. Users see each through a staged node, which slicing rewrites.
#include <utility>

#include "base/text.hpp"
#include "graph/job.hpp"
#include "layout/strides.hpp"
#include "ndcuda/detail/masks.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

node_ptr fold_node(node::kind what, const operation& op, std::uint32_t axes, int_span shape,
                   node_ptr value, node_ptr position) {
  auto result = new_node(what, op.result);
  result->op = &op;
  result->axes = axes;
  result->depth = std::max(value->depth, position ? position->depth : 0) + 1;
  result->level = value->level + 1;
  result->inherit(*value);
  result->elements = dense_layout(shape);
  result->inputs = {std::move(value), std::move(position), nullptr};
  return result;
}

}  // namespace

node_ptr result_of_nothing(const operation& op, int_span shape) {
  if (op.custom != nullptr) return scalar_node(op.result, op.custom->identity.data(), shape);
  alignas(16) std::array<std::byte, max_state_bytes> state{};
  scalar_bits result{};
  op.fold->clear(state.data());
  op.fold->finish(result.data(), state.data(), 1, 0);
  return scalar_node(op.result, result.data(), shape);
}

node_ptr fold_like(const node& model, const operation& op, node_ptr value, node_ptr position) {
  return fold_node(model.what, op, model.axes, model.shape(), std::move(value),
                   std::move(position));
}

std::int64_t folded_count(const char* operation, int_span shape, int_span axes) {
  return count_along(shape, axis_set(operation, axes, shape));
}

void check_has_elements(const char* operation, int_span shape, int_span axes) {
  if (folded_count(operation, shape, axes) != 0) return;
  throw shape_error(text(operation, ": shape ", shape, " has no elements along axes ", axes));
}

node_ptr position_node(const char* operation, int_span shape, int_span axes) {
  const std::uint32_t folded = axis_set(operation, axes, shape);
  layout positions(shape, shape);
  std::int64_t stride = 1;
  for (int axis = positions.rank - 1; axis >= 0; --axis) {
    positions.strides[axis] = has_axis(folded, axis) ? stride : 0;
    if (has_axis(folded, axis)) stride *= positions.shape[axis];
  }
  return index_node(positions);
}

node_ptr reduction_node(const char* name, const operation& op, int_span axes, bool keeps_axes,
                        node_ptr value, node_ptr position) {
  const std::uint32_t folded = axis_set(name, axes, value->shape());
  layout kept = value->elements;
  for (int axis = 0; axis < kept.rank; ++axis) {
    if (has_axis(folded, axis)) kept.shape[axis] = 1;
  }
  kept = dense_layout(kept.extents());
  const layout seen = keeps_axes ? kept : squeezed(kept, axes);
  if (count_along(value->shape(), folded) == 0) return result_of_nothing(op, seen.extents());
  return staged_node(fold_node(node::kind::reduction, op, folded, kept.extents(), std::move(value),
                               std::move(position)),
                     seen);
}

node_ptr scan_node(const char* name, const operation& op, std::int64_t axis, node_ptr value) {
  const layout seen = dense_layout(value->shape());
  const std::uint32_t along = 1U << checked_axis(name, axis, seen.extents());
  return staged_node(
      fold_node(node::kind::scan, op, along, seen.extents(), std::move(value), nullptr), seen);
}

}  // namespace ndcuda::detail
