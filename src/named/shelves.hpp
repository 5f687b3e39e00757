// The lists of the live expressions that read arrays. Threads mostly have a shelf each, so that
// those that work on different memory do not meet.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/access_epoch.hpp"
#include "base/spin_lock.hpp"
#include "graph/node.hpp"

namespace ndcuda::detail {

class shelf {
 public:
  void lock() noexcept { lock_.lock(); }
  void unlock() noexcept { lock_.unlock(); }

  /// It needs no lock.
  bool may_read(byte_range range) const { return range.overlaps({begin_.load(), end_.load()}); }

  void add(const node& held) noexcept {
    held.named.is_listed = true;
    held.named.previous = nullptr;
    held.named.next = first_;
    if (first_ != nullptr) first_->named.previous = &held;
    first_ = &held;
    if (held.reads.is_empty()) return;
    if (held.reads.begin < begin_.load(std::memory_order_relaxed)) begin_ = held.reads.begin;
    if (held.reads.end > end_.load(std::memory_order_relaxed)) end_ = held.reads.end;
    if (held.reads_cpu_memory) unsettle_storages();
  }

  void remove(const node& held) noexcept {
    name_state& named = held.named;
    if (!named.is_listed) return;
    named.is_listed = false;
    (named.previous != nullptr ? named.previous->named.next : first_) = named.next;
    if (named.next != nullptr) named.next->named.previous = named.previous;
  }

  const node* first() const { return first_; }

  /// Forgets the memory of expressions that have gone.
  void tighten() noexcept;

 private:
  // Every write on every thread reads these. They seldom change, and have a cache line of their
  // own.
  alignas(64) std::atomic<std::uintptr_t> begin_ = UINTPTR_MAX;
  std::atomic<std::uintptr_t> end_ = 0;

  alignas(64) spin_lock lock_;
  const node* first_ = nullptr;
};

inline constinit std::array<shelf, shelf_count> all_shelves;
inline constinit std::atomic<std::uint64_t> threads_seen = 0;

/// A save moves an expression between shelves, where another thread's search could miss it.
inline constinit std::atomic<std::uint64_t> saves_made = 0;

inline shelf& shelf_of(const node& value) { return all_shelves[value.named.shelf]; }

inline std::span<shelf> shelves_in_use() {
  return std::span(all_shelves).first(std::min<std::size_t>(threads_seen.load(), shelf_count));
}

}  // namespace ndcuda::detail
