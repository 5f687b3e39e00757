// The lists of the live expressions that read arrays. Threads mostly have a shelf each, so that
// those that work on different memory do not meet.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "graph/node.hpp"

namespace ndcuda::detail {

class shelf {
 public:
  /// It is held for a few instructions at a time, twice for every operator, so it spins.
  void lock() noexcept {
    if (is_locked_.exchange(true, std::memory_order_acquire)) wait_for_lock();
  }
  void unlock() noexcept { is_locked_.store(false, std::memory_order_release); }

  /// It needs no lock.
  bool may_read(byte_range range) const { return range.overlaps({begin_.load(), end_.load()}); }

  void add(const node& held) noexcept;
  void remove(const node& held) noexcept;
  const node* first() const { return first_; }

  /// Forgets the memory of expressions that have gone.
  void tighten() noexcept;

 private:
  void wait_for_lock() noexcept;

  // Every write on every thread reads these. They seldom change, and have a cache line of their
  // own.
  alignas(64) std::atomic<std::uintptr_t> begin_ = UINTPTR_MAX;
  std::atomic<std::uintptr_t> end_ = 0;

  alignas(64) std::atomic<bool> is_locked_ = false;
  const node* first_ = nullptr;
};

shelf& shelf_of(const node& value);
std::span<shelf> shelves_in_use();

}  // namespace ndcuda::detail
