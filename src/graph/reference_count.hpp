// What keeps a node alive, in one word.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "base/single_threaded.hpp"
#include "ndcuda/detail/node_ptr.hpp"

namespace ndcuda::detail {

/// A node lives while it has references or is held by expressions. Most only ever have one owner
/// at a time, who needs no atomic instruction, since no other thread can come by the node.
class reference_count {
 public:
  enum class left : std::uint8_t { owners, watchers, nothing };

  void add() noexcept { add_to(word_, 1, std::memory_order_relaxed); }

  /// These say what is left. See `dispose_of`.
  left remove() noexcept { return give_up(1); }
  left end_hold() noexcept { return give_up(held); }

  /// Turns a reference into the hold. The node is not on its shelf then, nor at the hold's end.
  void hold() noexcept {
    if (word_.load(std::memory_order_acquire) == only(1)) {
      word_.store(only(held), std::memory_order_relaxed);
    } else {
      add_to(word_, held - 1, std::memory_order_relaxed);
    }
  }

  long references() const noexcept {
    return static_cast<long>(word_.load(std::memory_order_relaxed) % held);
  }
  bool is_held() const noexcept { return (word_.load(std::memory_order_relaxed) & held) != 0; }

  void add_watcher() noexcept { word_.fetch_add(watcher, std::memory_order_relaxed); }
  /// Whether it was the last.
  bool remove_watcher() noexcept {
    return word_.fetch_sub(watcher, std::memory_order_acq_rel) == watcher;
  }
  bool add_if_alive() noexcept {
    std::uint64_t word = word_.load(std::memory_order_relaxed);
    while (word % watcher != 0) {
      if (word_.compare_exchange_weak(word, word + 1, std::memory_order_acquire)) return true;
    }
    return false;
  }

 private:
  static constexpr std::uint64_t held = std::uint64_t{1} << 32;
  static constexpr std::uint64_t watcher = 2 * held;

  /// The owners count as one watcher between them.
  static constexpr std::uint64_t only(std::uint64_t owner) { return owner + watcher; }

  left give_up(std::uint64_t owner) noexcept {
    if (word_.load(std::memory_order_acquire) == only(owner)) return left::nothing;
    const std::uint64_t before = add_to(word_, 0 - owner, std::memory_order_acq_rel);
    return before % watcher == owner ? left::watchers : left::owners;
  }

  std::atomic<std::uint64_t> word_ = only(1);
};

/// Watches a node, without keeping its operands alive.
class weak_node {
 public:
  explicit weak_node(const node& alive) noexcept;
  weak_node(weak_node&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  weak_node& operator=(weak_node&& other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~weak_node();

  /// Null if the node has gone.
  node_ptr lock() const noexcept;

 private:
  const node* node_;
};

}  // namespace ndcuda::detail
