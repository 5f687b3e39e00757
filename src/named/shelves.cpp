#include "named/shelves.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/access_epoch.hpp"

namespace ndcuda::detail {
namespace {

constinit std::array<shelf, shelf_count> all_shelves;
constinit std::atomic<std::uint64_t> threads_seen = 0;

}  // namespace

void number_this_thread() noexcept {
  constexpr auto lock_all = [] { std::ranges::for_each(all_shelves, &shelf::lock); };
  constexpr auto unlock_all = [] { std::ranges::for_each(all_shelves, &shelf::unlock); };
  [[maybe_unused]] static const int handlers = pthread_atfork(lock_all, unlock_all, unlock_all);
  while (last_own_walk == 0) last_own_walk = ++threads_seen << bits_of_own_walks;
}

shelf& shelf_of(const node& value) { return all_shelves[value.named.shelf]; }

std::span<shelf> shelves_in_use() {
  return std::span(all_shelves).first(std::min<std::size_t>(threads_seen.load(), shelf_count));
}

void shelf::wait_for_lock() noexcept {
  constexpr int spins_before_yielding = 256;
  for (int spins = 0; is_locked_.load(std::memory_order_relaxed) ||
                      is_locked_.exchange(true, std::memory_order_acquire);) {
    if (spins == spins_before_yielding) {
      std::this_thread::yield();
    } else {
      ++spins;
    }
  }
}

void shelf::add(const node& held) noexcept {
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

void shelf::remove(const node& held) noexcept {
  name_state& named = held.named;
  if (!named.is_listed) return;
  named.is_listed = false;
  (named.previous != nullptr ? named.previous->named.next : first_) = named.next;
  if (named.next != nullptr) named.next->named.previous = named.previous;
}

void shelf::tighten() noexcept {
  byte_range all;
  for (const node* held = first_; held != nullptr; held = held->named.next) {
    all = all.joined(held->reads);
  }
  if (all.is_empty()) all = {UINTPTR_MAX, 0};
  if (all.begin != begin_.load()) begin_ = all.begin;
  if (all.end != end_.load()) end_ = all.end;
}

}  // namespace ndcuda::detail
