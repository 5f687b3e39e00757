// Slicing an expression, by rewriting its leaves.
#include <algorithm>
#include <array>
#include <memory_resource>
#include <optional>
#include <utility>
#include <vector>

#include "base/hash_table.hpp"
#include "base/integers.hpp"
#include "graph/deferred_slices.hpp"
#include "graph/node.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

using leaf_replacer = std::function<node_ptr(const node&, const layout&)>;

std::uint64_t hash_of(const void* address, std::uint64_t hash = 0) {
  return mix_hash(hash, reinterpret_cast<std::uintptr_t>(address));
}

std::uint64_t hash_of_value(const node& value) {
  std::uint64_t hash = hash_of(value.op);
  for (const node_ptr& input : value.inputs) {
    if (!input) break;
    hash = hash_of(input.get(), hash);
  }
  if (value.op != nullptr) return hash;
  hash = hash_of(value.data, hash ^ value.value[0]);
  for (const std::int64_t stride : value.elements.steps())
    hash = mix_hash(hash, static_cast<std::uint64_t>(stride));
  return mix_hash(hash, static_cast<std::uint64_t>(value.elements.offset));
}

bool is_same_value(const node& a, const node& b) {
  return a.what == b.what && a.type == b.type && a.op == b.op && a.inputs == b.inputs &&
         a.memory == b.memory && a.lost == b.lost && a.data == b.data && a.value == b.value &&
         a.elements.offset == b.elements.offset && std::ranges::equal(a.shape(), b.shape()) &&
         std::ranges::equal(a.elements.steps(), b.elements.steps());
}

class leaf_rewriter {
 public:
  leaf_rewriter(int_span shape, const leaf_replacer& replace, std::pmr::memory_resource* arena)
      : shape_(shape),
        replace_(replace),
        pending_(arena),
        results_(arena),
        shared_(arena),
        distinct_(arena) {
    pending_.reserve(16);
    results_.reserve(16);
  }

  node_ptr rewritten(const node_ptr& root) {
    if (!start(root)) return nullptr;
    while (!pending_.empty()) {
      const auto [original, inputs_done] = pending_.back();
      const operation& op = *(*original)->op;
      if (inputs_done < op.arity) {
        ++pending_.back().inputs_done;
        if (!start((*original)->inputs[static_cast<std::size_t>(inputs_done)])) return nullptr;
        continue;
      }
      pending_.pop_back();
      const auto inputs = results_.end() - op.arity;
      node_ptr made = operation_node(op, {inputs, results_.end()});
      results_.erase(inputs, results_.end());
      finish(*original, std::move(made));
    }
    return std::move(results_.back());
  }

 private:
  struct pending_operation {
    const node_ptr* original;
    int inputs_done;
  };
  struct shared_result {
    const node* original;
    node_ptr made;
  };

  bool start(const node_ptr& original) {
    const node& next = *original;
    const auto is_own = [&](const shared_result& each) { return each.original == &next; };
    if (next.is_uniform() && next.shape().empty() && !shape_.empty()) {
      results_.push_back(original);  // kept, so that it is not merged with an equal scalar
    } else if (const shared_result* const known =
                   next.is_shared() ? shared_.find(hash_of(&next), is_own) : nullptr) {
      results_.push_back(known->made);
    } else if (next.what == node::kind::operation) {
      pending_.push_back({&original, 0});
    } else {
      layout seen(shape_, shape_);
      seen.offset = next.elements.offset;
      broadcast_strides(next.elements, shape_, seen.strides);
      node_ptr leaf = replace_(next, seen);
      if (!leaf) return false;
      finish(original, std::move(leaf));
    }
    return true;
  }

  // Unless equal nodes merge, a loop such as e = e[1:] + e[:-1] doubles the graph at each turn.
  void finish(const node_ptr& original, node_ptr made) {
    const std::uint64_t hash = hash_of_value(*made);
    const auto is_equal = [&](const node_ptr& each) { return is_same_value(*each, *made); };
    if (const node_ptr* const equal = distinct_.find(hash, is_equal)) {
      made = *equal;
    } else {
      distinct_.add(hash, made);
    }
    note_rewriting(*original, *made);
    if (original->is_shared()) shared_.add(hash_of(original.get()), {original.get(), made});
    results_.push_back(std::move(made));
  }

  int_span shape_;
  const leaf_replacer& replace_;
  std::pmr::vector<pending_operation> pending_;
  std::pmr::vector<node_ptr> results_;  // the inputs that pending operations have so far
  hash_table<shared_result> shared_;
  hash_table<node_ptr> distinct_;
};

}  // namespace

node_ptr with_layout(const node& leaf, const layout& elements) {
  fresh_node result = copy_of(leaf);
  result->elements = elements;
  if (leaf.what == node::kind::array || leaf.what == node::kind::index) result->tree_size = 1;
  return result;
}

node_ptr with_displacement(const node& leaf, const layout& elements, node_ptr bytes) {
  fresh_node result = copy_of(leaf);
  result->what = node::kind::displaced;
  result->elements = elements;
  result->depth = bytes->depth + 1;
  result->inherit(*bytes);
  result->inputs[0] = std::move(bytes);
  return result;
}

node_ptr with_leaves_replaced(const node_ptr& root, const leaf_replacer& replace) {
  std::array<std::byte, 8192> first_block;
  std::pmr::monotonic_buffer_resource arena(first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource());
  return leaf_rewriter(root->shape(), replace, &arena).rewritten(with_slices_applied(root));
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
