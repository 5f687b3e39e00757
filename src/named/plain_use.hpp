// What `resolved_statement` does, more cheaply, for a statement that something walks anyway and
// whose expressions need no more than to be counted as used.
#pragma once

#include "graph/node.hpp"

namespace ndcuda::detail {

class plain_use {
 public:
  /// Takes each node of the statement. False if that needs a `resolved_statement`.
  bool add(const node& value) {
    const name_state& named = value.named;
    if (named.has_origins.load(std::memory_order_relaxed)) return false;
    if (named.holders.load(std::memory_order_relaxed) == 0) return true;
    if (count_ == max_held || named.is_reduction.load(std::memory_order_relaxed)) return false;
    held_[count_++] = &value;
    return true;
  }

  /// The same for a fold.
  static bool add_fold(const node& fold);

  /// Call it once nothing can refuse the statement. `is_read` is whether it may read the storage.
  void before_writing(const array_ref& destination, bool is_read) const;

 private:
  static constexpr int max_held = 16;

  const node* held_[max_held];
  int count_ = 0;
};

}  // namespace ndcuda::detail
