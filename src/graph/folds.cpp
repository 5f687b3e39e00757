// The nodes of reductions and scans. Users see each through a staged node, which slicing rewrites.
#include <utility>

#include "base/text.hpp"
#include "graph/job.hpp"
#include "layout/strides.hpp"
#include "ndcuda/detail/masks.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

node_ptr fold_node(node::kind what, const operation& op, std::uint32_t axes, const layout& packed,
                   node_ptr value, node_ptr position) {
  auto result = new_node(what, op.result);
  result->op = &op;
  result->axes = axes;
  result->depth = std::max(value->depth, position ? position->depth : 0) + 1;
  result->level = value->level + 1;
  result->inherit(*value);
  for (int axis = 0; axis < packed.rank; ++axis)
    result->elements.append(packed.shape[axis], packed.strides[axis]);
  result->inputs[0] = std::move(value);
  result->inputs[1] = std::move(position);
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
  return fold_node(model.what, op, model.axes, model.elements, std::move(value),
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
  const layout& all = value->elements;
  std::int64_t extents[max_rank];
  bool folds_nothing = false;
  for (int axis = 0; axis < all.rank; ++axis) {
    extents[axis] = has_axis(folded, axis) ? 1 : all.shape[axis];
    folds_nothing = folds_nothing || (has_axis(folded, axis) && all.shape[axis] == 0);
  }
  const layout kept = dense_layout({extents, value->shape().size()});
  layout seen;
  for (int axis = 0; axis < kept.rank; ++axis) {
    if (keeps_axes || !has_axis(folded, axis)) seen.append(kept.shape[axis], kept.strides[axis]);
  }
  if (folds_nothing) return result_of_nothing(op, seen.extents());
  return staged_node(
      fold_node(node::kind::reduction, op, folded, kept, std::move(value), std::move(position)),
      seen);
}

node_ptr scan_node(const char* name, const operation& op, std::int64_t axis, node_ptr value) {
  const layout seen = dense_layout(value->shape());
  const std::uint32_t along = 1U << checked_axis(name, axis, seen.extents());
  return staged_node(fold_node(node::kind::scan, op, along, seen, std::move(value), nullptr), seen);
}

}  // namespace ndcuda::detail
