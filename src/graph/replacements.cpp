#include "graph/replacements.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace ndcuda::detail {

node_ptr with_replacements(const node_ptr& root, replacement_table& known) {
  if (known.empty()) return root;
  std::vector<const node_ptr*> pending = {&root};
  while (!pending.empty()) {
    const node_ptr& next = *pending.back();
    const std::size_t waiting = pending.size();
    if (!known.contains(next.get())) {
      for (const node_ptr& input : next->inputs) {
        if (input && !known.contains(input.get())) pending.push_back(&input);
      }
      if (pending.size() > waiting) continue;
      std::array<node_ptr, max_arity> inputs;
      std::ranges::transform(next->inputs, inputs.begin(), [&](const node_ptr& input) {
        return input ? known.at(input.get()) : nullptr;
      });
      const bool has_result =
          next->what == node::kind::staged && next->inputs[0]->is_fold() && !inputs[0]->is_fold();
      known[next.get()] = inputs == next->inputs ? next
                          : has_result           ? with_layout(*inputs[0], next->elements)
                                                 : with_inputs(*next, std::move(inputs));
    }
    pending.pop_back();
  }
  return known.at(root.get());
}

}  // namespace ndcuda::detail
