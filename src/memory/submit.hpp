// The one way to touch storage. Ordering, write counts and capture all happen here.
#pragma once

#include <span>

#include "memory/storage.hpp"

namespace ndcuda::detail {

struct storage_use {
  storage* memory;
  byte_range range;
  use what;
};

/// The array must have storage.
storage_use use_of(const array_ref& array, use what);

/// Throws `cuda_error` unless two operands' GPUs are the same.
void check_same_device(const char* operation, int first, int second);

void order_before(timeline& line, std::span<const storage_use> uses);
void remember_queued(timeline& line, std::span<const storage_use> uses);

/// Calls `queue_work`, which queues GPU work on `line`, the thread's current timeline.
template <class QueueWork>
void submit(timeline& line, std::span<const storage_use> uses, const QueueWork& queue_work) {
  order_before(line, uses);
  try {
    queue_work();
  } catch (...) {
    remember_queued(line, uses);  // some of it may have been queued
    throw;
  }
  remember_queued(line, uses);
}

/// Waits until the CPU may make a use.
void wait_on_cpu(const storage_use& wanted, const char* operation);

/// Calls `work`, which makes the uses on the CPU.
template <class Work>
void run_now(std::span<const storage_use> uses, const char* operation, const Work& work) {
  for (const storage_use& each : uses) wait_on_cpu(each, operation);
  work();
  for (const storage_use& each : uses) {
    if (each.what == use::write) each.memory->count_write();
  }
}

}  // namespace ndcuda::detail
