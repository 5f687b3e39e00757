// Counts expressions as used, after which a write no longer saves them.
#pragma once

#include <cstdint>
#include <utility>

#include "graph/node.hpp"

namespace ndcuda::detail {

/// While one lives, this thread's statements leave unused expressions so.
class uncounted_uses {
 public:
  uncounted_uses() : was_open_(std::exchange(is_open, true)) {}
  uncounted_uses(const uncounted_uses&) = delete;
  uncounted_uses& operator=(const uncounted_uses&) = delete;
  ~uncounted_uses() { is_open = was_open_; }

  static inline constinit thread_local bool is_open = false;

 private:
  bool was_open_;
};

/// False if the held node has been used before. `walk` stands for the statement.
inline bool mark_first_use(const node& held, std::uint64_t walk) {
  if (held.named.first_use.load(std::memory_order_relaxed) != 0) return false;
  if (!uncounted_uses::is_open) held.named.first_use.store(walk, std::memory_order_relaxed);
  return true;
}

}  // namespace ndcuda::detail
