// The one way to touch storage. Ordering and capture happen here. Before work overwrites a user's
// elements, it also tells named/writes.hpp, which needs more than their range.
#pragma once

#include <optional>
#include <span>

#include "memory/storage.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {

struct storage_use {
  storage* memory;
  byte_range range;
  use what;
};

/// The array must have storage.
storage_use use_of(const array_ref& array, use what);

/// Finds the one GPU that some work's device and managed storage is on.
class common_device {
 public:
  /// `required` is a GPU that something else has settled, such as a given stream.
  explicit common_device(const char* operation, std::optional<int> required = std::nullopt)
      : operation_(operation), device_(required) {}

  /// Throws `cuda_error` if it is on another GPU. Null is ignored.
  void add(const storage* memory);

  /// The current GPU, if nothing has settled it.
  int value() const;

 private:
  const char* operation_;
  std::optional<int> device_;
};

/// It rises whenever work is queued or run, which tells a refusal from a later failure.
inline constinit thread_local std::uint64_t submissions_of_this_thread = 0;

void order_before(timeline& line, std::span<const storage_use> uses);
void remember_queued(timeline& line, std::span<const storage_use> uses);

/// Calls `queue_work`, which queues GPU work on `line`, the thread's current timeline.
template <class QueueWork>
void submit(timeline& line, std::span<const storage_use> uses, const QueueWork& queue_work) {
  order_before(line, uses);
  try {
    const gpu_time_scope timed(line.handle(), line.device());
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
  ++submissions_of_this_thread;
  work();
}

}  // namespace ndcuda::detail
