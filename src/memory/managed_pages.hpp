// Where a managed array's pages should be, so that a kernel need not fault them in one by one.
#pragma once

#include <atomic>
#include <cstdint>

#include "ordering/use_list.hpp"

namespace ndcuda::detail {

/// Any thread may use it. A race, or a use that it does not hear of, costs only time.
class managed_pages {
 public:
  /// Until then it does nothing.
  void start_following(byte_range on_gpu) {
    is_followed_.store(true, std::memory_order_relaxed);
    set_on_gpu(on_gpu);
  }

  /// For memory whose user has said where it should be.
  void take_advice() {
    has_advice_.store(true, std::memory_order_relaxed);
    is_followed_.store(false, std::memory_order_relaxed);
    note_cpu_use();
  }
  bool has_advice() const { return has_advice_.load(std::memory_order_relaxed); }

  /// Queues a prefetch, unless the part is small or there already.
  void send_to_gpu(timeline& line, byte_range part) {
    if (is_followed() && !on_gpu().contains(part)) prefetch(line, part);
  }

  void note_gpu_use(byte_range part) {
    if (is_followed()) set_on_gpu(on_gpu().joined(part));
  }

  /// Nobody knows how much the CPU goes on to touch, and prefetching what has stayed costs little.
  void note_cpu_use() {
    if (is_any_on_gpu()) set_on_gpu({});
  }

  byte_range on_gpu() const {
    return {begin_.load(std::memory_order_relaxed), end_.load(std::memory_order_relaxed)};
  }
  bool is_any_on_gpu() const { return end_.load(std::memory_order_relaxed) != 0; }
  bool are_all_on_cpu() const { return is_followed() && !is_any_on_gpu(); }

 private:
  bool is_followed() const { return is_followed_.load(std::memory_order_relaxed); }
  void set_on_gpu(byte_range range) {
    begin_.store(range.begin, std::memory_order_relaxed);
    end_.store(range.end, std::memory_order_relaxed);
  }
  void prefetch(timeline& line, byte_range part);

  std::atomic<std::uintptr_t> begin_ = 0;
  std::atomic<std::uintptr_t> end_ = 0;
  std::atomic<bool> is_followed_ = false;
  std::atomic<bool> has_advice_ = false;
};

}  // namespace ndcuda::detail
