// Slicing an expression, by rewriting its leaves.
#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/node.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

node_ptr with_layout(const node& leaf, const layout& elements) {
  auto result = std::make_shared<node>(leaf.what, leaf.type);
  result->depth = leaf.depth;
  result->level = leaf.level;
  result->memory = leaf.memory;
  result->write_count = leaf.write_count;
  result->data = leaf.data;
  result->value = leaf.value;
  result->inputs = leaf.inputs;
  result->elements = elements;
  return result;
}

/// Rebuilds the graph with each leaf broadcast to the root's shape and then mapped, once for each
/// shared node. Gives null if `map` gives nothing for some leaf.
template <class Map>
node_ptr rewrite_leaves(const node_ptr& root, const Map& map) {
  std::unordered_map<const node*, node_ptr> rewritten;
  std::vector<const node*> pending = {root.get()};
  while (!pending.empty()) {
    const node& next = *pending.back();
    if (rewritten.contains(&next)) {
      pending.pop_back();
    } else if (next.what != node::kind::operation) {
      const std::optional<layout> elements = map(broadcast_to(next.elements, root->shape()));
      if (!elements) return nullptr;
      rewritten[&next] = with_layout(next, *elements);
    } else {
      for (const node_ptr& input : next.inputs) {
        if (input && !rewritten.contains(input.get())) pending.push_back(input.get());
      }
      if (pending.back() != &next) continue;
      std::array<node_ptr, max_arity> inputs;
      for (std::size_t i = 0; i < inputs.size() && next.inputs[i]; ++i) {
        inputs[i] = rewritten.at(next.inputs[i].get());
      }
      rewritten[&next] = operation_node(*next.op, inputs);
    }
  }
  return rewritten.at(root.get());
}

}  // namespace

node_ptr mapped_node(const node_ptr& root, layout_map map) { return rewrite_leaves(root, map); }

node_ptr reshaped_node(const node_ptr& root, int_span shape) {
  node_ptr result =
      rewrite_leaves(root, [shape](const layout& from) { return try_reshape(from, shape); });
  return result ? result : staged_node(root, dense_layout(shape));
}

}  // namespace ndcuda::detail
