// Slicing an expression, by rewriting its leaves.
#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/integers.hpp"
#include "graph/node.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

struct value_hash {
  std::size_t operator()(const node_ptr& value) const {
    std::uint64_t hash = mix_hash(reinterpret_cast<std::uintptr_t>(value->data), value->value[0]);
    hash = mix_hash(hash, reinterpret_cast<std::uintptr_t>(value->op));
    hash = mix_hash(hash, static_cast<std::uint64_t>(value->elements.offset));
    for (const std::int64_t stride : value->elements.steps()) {
      hash = mix_hash(hash, static_cast<std::uint64_t>(stride));
    }
    for (const node_ptr& input : value->inputs) {
      if (input) hash = mix_hash(hash, reinterpret_cast<std::uintptr_t>(input.get()));
    }
    return hash;
  }
};

struct same_value {
  bool operator()(const node_ptr& a, const node_ptr& b) const {
    return a->what == b->what && a->type == b->type && a->op == b->op && a->inputs == b->inputs &&
           a->memory == b->memory && a->lost == b->lost && a->data == b->data &&
           a->value == b->value && a->elements.offset == b->elements.offset &&
           std::ranges::equal(a->shape(), b->shape()) &&
           std::ranges::equal(a->elements.steps(), b->elements.steps());
  }
};

}  // namespace

node_ptr with_layout(const node& leaf, const layout& elements) {
  const std::shared_ptr<node> result = copy_of(leaf);
  result->elements = elements;
  return result;
}

node_ptr with_displacement(const node& leaf, const layout& elements, node_ptr bytes) {
  const std::shared_ptr<node> result = copy_of(leaf);
  result->what = node::kind::displaced;
  result->elements = elements;
  result->depth = bytes->depth + 1;
  result->inherit(*bytes);
  result->inputs[0] = std::move(bytes);
  return result;
}

node_ptr with_leaves_replaced(const node_ptr& root,
                              const std::function<node_ptr(const node&, const layout&)>& replace) {
  std::unordered_map<const node*, node_ptr> rewritten;
  // Unless equal nodes merge, a loop such as e = e[1:] + e[:-1] doubles the graph at each turn.
  std::unordered_set<node_ptr, value_hash, same_value> distinct;
  std::vector<const node_ptr*> pending = {&root};
  while (!pending.empty()) {
    const node& next = **pending.back();
    if (rewritten.contains(&next)) {
      pending.pop_back();
    } else if (next.is_uniform() && next.shape().empty() && !root->shape().empty()) {
      rewritten[&next] = *pending.back();  // kept, so that it is not merged with an equal scalar
    } else if (next.what != node::kind::operation) {
      node_ptr leaf = replace(next, broadcast_to(next.elements, root->shape()));
      if (!leaf) return nullptr;
      rewritten[&next] = *distinct.insert(std::move(leaf)).first;
    } else {
      for (const node_ptr& input : next.inputs) {
        if (input && !rewritten.contains(input.get())) pending.push_back(&input);
      }
      if (pending.back()->get() != &next) continue;
      std::array<node_ptr, max_arity> inputs;
      for (std::size_t i = 0; i < inputs.size() && next.inputs[i]; ++i) {
        inputs[i] = rewritten.at(next.inputs[i].get());
      }
      rewritten[&next] = *distinct.insert(operation_node(*next.op, inputs)).first;
    }
  }
  for (const auto& [original, made] : rewritten) note_rewriting(*original, *made);
  return rewritten.at(root.get());
}

node_ptr mapped_node(const node_ptr& root, layout_map map) {
  return with_leaves_replaced(
      root, [map](const node& leaf, const layout& from) { return with_layout(leaf, map(from)); });
}

node_ptr reshaped_node(const node_ptr& root, int_span shape) {
  node_ptr result = with_leaves_replaced(root, [shape](const node& leaf, const layout& from) {
    const std::optional<layout> elements = try_reshape(from, shape);
    return elements ? with_layout(leaf, *elements) : nullptr;
  });
  return result ? result : staged_node(root, dense_layout(shape));
}

}  // namespace ndcuda::detail
