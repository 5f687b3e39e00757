// Visits the nodes of graphs, however deep they are.
#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>

#include "base/small_list.hpp"
#include "graph/node.hpp"

namespace ndcuda::detail {

/// It meets a node once, however many of the graphs that it is given share that node. They must
/// all outlive it.
class node_walk {
 public:
  node_walk() {}  // NOLINT(modernize-use-equals-default): `node_walk()` would clear the lists

  /// Calls `meet(node_ptr)` for each node before its inputs, which are left out if it gives false.
  /// Calls `meet_again(node_ptr, number)` for each further reference to one, where `number` counts
  /// the nodes met before it.
  template <class Meet, class MeetAgain>
  void search(const node_ptr& root, const Meet& meet, const MeetAgain& meet_again) {
    for (const node_ptr* next = &root;;) {
      const node& value = **next;
      const std::size_t number = value.is_shared() ? number_of(value) : met_;
      if (number != met_) {
        meet_again(*next, number);
      } else if (++met_; meet(*next) && value.inputs[0]) {
        // The last input comes next, and the others wait.
        for (next = value.inputs.data(); next != &value.inputs.back() && next[1]; ++next)
          pending_.push_back(next);
        continue;
      }
      if (pending_.empty()) return;
      next = pending_.pop_back();
    }
  }

  template <class Meet>
  void search(const node_ptr& root, const Meet& meet) {
    search(root, meet, [](const node_ptr&, std::size_t) {});
  }

  /// The same for all of a statement. What a replay gives a `replayed` leaf is no part of that.
  template <class Meet, class MeetAgain>
  void from(const node_ptr& root, const Meet& meet, const MeetAgain& meet_again) {
    const auto meet_own = [&](const node_ptr& each) {
      meet(each);
      return each->what != node::kind::replayed;
    };
    search(root, meet_own, meet_again);
  }

 private:
  struct numbered_node {
    const node* address;
    std::size_t number;
  };
  static constexpr std::size_t max_listed = 16;

  /// A node that is new gets `met_`.
  std::size_t number_of(const node& shared);

  std::size_t met_ = 0;
  std::unique_ptr<std::unordered_map<const node*, std::size_t>> later_shared_;
  small_list<const node_ptr*, 32> pending_;
  small_list<numbered_node, max_listed> first_shared_;
};

}  // namespace ndcuda::detail
