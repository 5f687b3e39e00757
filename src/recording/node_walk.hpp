// Visits the nodes of a statement, however deep they are.
#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "graph/node.hpp"

namespace ndcuda::detail {

/// It meets a node once, however many of the graphs that it is given share that node.
class node_walk {
 public:
  /// Calls `meet(node_ptr)` for each node before its inputs, and `meet_again(node_ptr, number)`
  /// for each further reference to one, where `number` counts the nodes met before it. What a
  /// replay gives a `replayed` leaf is no part of the statement.
  template <class Meet, class MeetAgain>
  void from(const node_ptr& root, const Meet& meet, const MeetAgain& meet_again) {
    pending_.push_back(&root);
    while (!pending_.empty()) {
      const node_ptr& next = *pending_.back();
      pending_.pop_back();
      if (next.use_count() > 1) {
        if (const auto [known, is_new] = shared_.try_emplace(next.get(), met_); !is_new) {
          meet_again(next, known->second);
          continue;
        }
      }
      ++met_;
      meet(next);
      if (next->what == node::kind::replayed) continue;
      for (const node_ptr& input : next->inputs) {
        if (input) pending_.push_back(&input);
      }
    }
  }

 private:
  std::vector<const node_ptr*> pending_;
  std::unordered_map<const node*, std::size_t> shared_;
  std::size_t met_ = 0;
};

}  // namespace ndcuda::detail
