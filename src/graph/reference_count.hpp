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

  /// After `watchers`, the caller must empty the node and call `remove_watcher`.
  left remove() noexcept {
    if (word_.load(std::memory_order_acquire) == only(1)) return left::nothing;
    const std::uint64_t before = add_to(word_, UINT64_MAX, std::memory_order_acq_rel);
    return before % watcher == 1 ? left::watchers : left::owners;
  }

  /// These turn a reference into the hold, and back. The node must not be on its shelf.
  void hold() noexcept { exchange(1, held); }
  void end_hold() noexcept { exchange(held, 1); }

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

  void exchange(std::uint64_t from, std::uint64_t to) noexcept {
    if (word_.load(std::memory_order_acquire) == only(from)) {
      word_.store(only(to), std::memory_order_relaxed);
    } else {
      add_to(word_, to - from, std::memory_order_acq_rel);
    }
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
