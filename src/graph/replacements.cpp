#include "graph/replacements.hpp"

#include <array>
#include <utility>

#include "base/small_list.hpp"

namespace ndcuda::detail {

node_ptr with_replacements(const node_ptr& root, replacement_table& known,
                           std::int64_t least_level) {
  if (known.empty()) return root;
  struct visit {
    const node_ptr* original;
    std::size_t inputs_done;
  };
  small_list<visit, 32> pending;
  small_list<const node_ptr*, 64> results;  // the inputs that pending nodes have so far
  const auto start = [&](const node_ptr& next) {
    if (next->level < least_level) return results.push_back(&next);
    const auto found = known.find(next.get());
    found != known.end() ? results.push_back(&found->second) : pending.push_back({&next, 0});
  };
  for (start(root); !pending.empty();) {
    const auto [original, count] = pending.back();
    const node& next = **original;
    if (count < max_arity && next.inputs[count]) {
      ++pending.back().inputs_done;
      start(next.inputs[count]);
      continue;
    }
    pending.pop_back();
    std::array<node_ptr, max_arity> inputs;
    for (std::size_t i = count; i-- > 0;) inputs[i] = *results.pop_back();
    const bool has_result =
        next.what == node::kind::staged && next.inputs[0]->is_fold() && !inputs[0]->is_fold();
    node_ptr made = inputs == next.inputs ? *original
                    : has_result          ? with_layout(*inputs[0], next.elements)
                                          : with_inputs(next, std::move(inputs));
    results.push_back(&known.emplace(&next, std::move(made)).first->second);
  }
  return *results.back();
}

}  // namespace ndcuda::detail
