// The edges that reads and writes demand between launches. It never calls CUDA.
#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "ordering/submit.hpp"

namespace ndcuda::detail {

/// A use of some bytes, or of only these elements among them.
struct element_use {
  storage_use bytes;
  const void* first = nullptr;  ///< Null for all the bytes.
  int item_size = 0;
  layout elements = {};
};

/// Launches are numbered from 0, in the order of the program.
class dependency_tracker {
 public:
  /// With more independent launches than this, some follow others that they need not.
  static constexpr int max_branches = 32;

  /// Gives the launches that a new one must follow, less those that another of them follows.
  /// It borrows the uses.
  std::vector<int> add(std::span<const element_use> uses);

  /// The launches that none follows.
  std::vector<int> ends() const;

 private:
  /// Each launch of a branch follows the one before. So one number for each branch tells all the
  /// launches that have run by some point: those below it.
  using progress = std::array<int, max_branches>;

  struct launch {
    int branch;
    progress reached;
  };
  struct past_use {
    int launch;
    const element_use* use;  // null stands for any
  };
  struct history {
    std::vector<past_use> reads;
    std::vector<past_use> writes;
  };

  history& history_of(const element_use& use);
  void note_use(const element_use& use, std::vector<int>& conflicts);

  /// Drops the launches that are followed by others of them, and gives what they all follow.
  progress reduce(std::vector<int>& numbers) const;

  std::vector<launch> launches_;
  std::vector<int> last_of_branch_;
  std::unordered_map<const storage*, history> histories_;
};

}  // namespace ndcuda::detail
