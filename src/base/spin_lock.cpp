#include "base/spin_lock.hpp"

#include <chrono>
#include <thread>

namespace ndcuda::detail {

void spin_lock::wait_for_lock() noexcept {
  constexpr int tries_before_yielding = 256;
  constexpr int tries_before_sleeping = 512;  // the holder may be waiting for CUDA
  for (int tries = 0; is_locked_.load(std::memory_order_relaxed) || !try_lock();) {
    if (tries == tries_before_sleeping) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else if (++tries > tries_before_yielding) {
      std::this_thread::yield();
    }
  }
}

}  // namespace ndcuda::detail
