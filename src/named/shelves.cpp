#include "named/shelves.hpp"

#include <pthread.h>

#include <algorithm>

namespace ndcuda::detail {

void number_this_thread() noexcept {
  constexpr auto lock_all = [] { std::ranges::for_each(all_shelves, &shelf::lock); };
  constexpr auto unlock_all = [] { std::ranges::for_each(all_shelves, &shelf::unlock); };
  [[maybe_unused]] static const int handlers = pthread_atfork(lock_all, unlock_all, unlock_all);
  while (last_own_walk == 0) last_own_walk = ++threads_seen << bits_of_own_walks;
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
