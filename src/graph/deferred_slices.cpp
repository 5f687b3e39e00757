#include "graph/deferred_slices.hpp"

#include <mutex>
#include <new>
#include <utility>

#include "graph/node_pool.hpp"
#include "layout/strides.hpp"
#include "named/shelves.hpp"

namespace ndcuda::detail {
namespace {

node_ptr apply_slices(const node& root) {
  if (root.what == node::kind::slice) {
    const auto slice = [&](const layout& from) { return seen_through(root, from); };
    return mapped_node(root.inputs[0], layout_map(slice));
  }
  std::array<node_ptr, max_arity> inputs;
  for (std::size_t i = 0; i < max_arity && root.inputs[i]; ++i)
    inputs[i] = with_slices_applied(root.inputs[i]);
  return operation_node(*root.op, inputs);
}

}  // namespace

node_ptr deferred_slice(const node_ptr& root, layout_map map) {
  const bool has_math = root->what == node::kind::operation || root->what == node::kind::slice;
  if (!has_math || !root->is_plain() || root->shape().empty()) return mapped_node(root, map);
  fresh_node result = new_node_inline(node::kind::slice, root->type);
  new (&result->elements) layout(map(dense_layout(root->shape())));  // assigning copies every axis
  result->depth = root->depth + 1;
  result->tree_size = root->tree_size + 1;
  // A slice's offset is part of a statement's key, and a small one, such as a row, tends to move.
  const std::int64_t count = element_count(result->shape());
  if (count == 0 || count <= element_count(root->shape()) / 2 || !result->is_plain())
    return mapped_node(root, map);
  result->inherit(*root);
  result->has_slices = true;
  result->inputs[0] = root;
  return result;
}

node_ptr with_slices_applied(const node_ptr& root) {
  if (!root->has_slices) return root;
  node_ptr& kept = root->named.result;
  if (const std::scoped_lock lock(shelf_of(*root)); kept) return kept;
  const node_ptr made = apply_slices(*root);
  note_rewriting(*root, *made);
  const std::scoped_lock lock(shelf_of(*root));
  if (!kept) kept = made;
  return kept;
}

std::vector<assignment> with_slices_applied(std::span<const assignment> statement) {
  std::vector<assignment> result(statement.begin(), statement.end());
  for (assignment& part : result) part.value = with_slices_applied(part.value);
  return result;
}

// A step along one of the slice's axes is always the same step in its input, so the first will do.
layout seen_through(const node& slice, const layout& elements) {
  const layout& whole = slice.inputs[0]->elements;
  std::int64_t strides[max_rank];
  broadcast_strides(elements, whole.extents(), strides);
  const auto offset_at = [&](std::int64_t position) {
    std::int64_t offset = elements.offset;
    for (int axis = whole.rank - 1; axis >= 0 && position != 0; --axis) {
      offset += position % whole.shape[axis] * strides[axis];
      position /= whole.shape[axis];
    }
    return offset;
  };
  const layout& positions = slice.elements;
  layout result;
  result.offset = offset_at(positions.offset);
  for (int axis = 0; axis < positions.rank; ++axis) {
    const std::int64_t step = positions.shape[axis] > 1 ? positions.strides[axis] : 0;
    result.append(positions.shape[axis], offset_at(positions.offset + step) - result.offset);
  }
  return result;
}

}  // namespace ndcuda::detail
