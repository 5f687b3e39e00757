// A mutex for what is seldom contended, and on the way of every statement.
#pragma once

#include <atomic>

#include "base/single_threaded.hpp"

namespace ndcuda::detail {

/// It takes one atomic instruction, where `std::mutex` takes two and as many calls.
class spin_lock {
 public:
  bool try_lock() noexcept {
    if (!is_single_threaded()) return !is_locked_.exchange(true, std::memory_order_acquire);
    const bool was_locked = is_locked_.load(std::memory_order_relaxed);
    is_locked_.store(true, std::memory_order_relaxed);
    return !was_locked;
  }
  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      wait_for_lock();
  }
  void unlock() noexcept { is_locked_.store(false, std::memory_order_release); }

 private:
  void wait_for_lock() noexcept;

  std::atomic<bool> is_locked_ = false;
};

}  // namespace ndcuda::detail
