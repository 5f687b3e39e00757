#include "graph/node_walk.hpp"

namespace ndcuda::detail {

std::size_t node_walk::number_of(const node& shared) {
  for (const numbered_node& known : first_shared_) {
    if (known.address == &shared) return known.number;
  }
  if (first_shared_.size() < max_listed) {
    first_shared_.push_back({&shared, met_});
    return met_;
  }
  if (!later_shared_) later_shared_ = std::make_unique<decltype(later_shared_)::element_type>();
  return later_shared_->try_emplace(&shared, met_).first->second;
}

const node* find_node(const node& root, const std::function<bool(const node&)>& test) {
  const node* found = test(root) ? &root : nullptr;
  node_walk walk;
  for (const node_ptr& input : root.inputs) {
    if (!input || found != nullptr) break;
    walk.search(input, [&](const node_ptr& each) {
      if (found == nullptr && test(*each)) found = each.get();
      return found == nullptr;
    });
  }
  return found;
}

}  // namespace ndcuda::detail
