// A CUDA stream whose work is numbered, so that others can wait for a point in it.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/faults.hpp"

namespace ndcuda::detail {

struct event_deleter {
  void operator()(cudaEvent_t event) const noexcept;
};
using unique_event = std::unique_ptr<CUevent_st, event_deleter>;

/// On the current GPU.
unique_event make_event(unsigned flags = cudaEventDisableTiming);

/// Each piece of work gets a tick. An event is recorded only when a tick is asked for that no
/// event covers, so `cover_queued_work` must be called before a borrowed stream goes out of reach.
class timeline : public std::enable_shared_from_this<timeline> {
 public:
  enum class tenure : std::uint8_t { owned, legacy, borrowed };

  timeline(cudaStream_t handle, int device, tenure held);
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  ~timeline();

  /// A new non-blocking stream.
  static std::shared_ptr<timeline> create(int device, int priority = 0);

  /// Null means the legacy stream.
  static std::shared_ptr<timeline> borrow(cudaStream_t handle, int device);

  static timeline& legacy(int device);

  cudaStream_t handle() const { return handle_; }
  int device() const { return device_; }
  bool is_borrowed() const { return tenure_ == tenure::borrowed; }

  /// As `shared_from_this`, but with no count for the legacy stream, which lasts for ever.
  std::shared_ptr<timeline> share() {
    return tenure_ == tenure::legacy ? std::shared_ptr<timeline>(std::shared_ptr<timeline>(), this)
                                     : shared_from_this();
  }

  /// Gives a tick to the work that has just been queued.
  std::uint64_t advance() noexcept;

  /// Records an event, unless one already follows the tick.
  void cover(std::uint64_t tick) noexcept;
  void cover_queued_work() noexcept { cover(queued_.load(std::memory_order_acquire)); }

  /// Makes this stream's later work wait for a tick of another.
  void wait_for(timeline& other, std::uint64_t tick);

  /// These also report index faults, of this stream and of those that it has waited for.
  void wait_on_cpu(std::uint64_t tick);
  void synchronize(const char* operation);

  /// The record for a kernel that is about to be queued here.
  index_fault* fault_record();

  /// Null until `fault_record` has been called.
  std::shared_ptr<const fault_lease> lease();

  /// The stream's own record, and those of what it has waited for since it was last synchronized.
  fault_set watched_faults() const;

  /// Call it once the work or the wait is queued, or another thread's `synchronize` could end the
  /// watch too soon.
  void watch_faults(fault_set records) {
    if (records != 0) awaited_faults_.fetch_or(records);
  }

  /// Asks CUDA. Work counts as finished once CUDA has failed or shut down.
  bool has_finished(std::uint64_t tick) noexcept;

  /// Does not ask CUDA.
  bool is_known_finished(std::uint64_t tick) const {
    return tick <= finished_.load(std::memory_order_acquire);
  }

  /// Whether a wait for the tick would now have to be one for all that is queued.
  bool is_among_latest(std::uint64_t tick) const {
    return tick > marked_.load(std::memory_order_relaxed) && !is_known_finished(tick);
  }

 private:
  struct mark {
    std::uint64_t tick;
    cudaEvent_t event;
  };
  struct past_wait {
    std::uint64_t timeline_id = 0;
    std::uint64_t tick = 0;
  };

  // These two need the mutex held.
  bool is_covered(std::uint64_t tick) const {
    return !marks_.empty() && marks_.back().tick >= tick;
  }
  mark mark_covering(std::uint64_t tick);

  void note_finished(std::uint64_t tick) noexcept;
  void queue_wait(timeline& other, std::uint64_t tick);

  /// What all the timelines of one borrowed stream have in common; null for our own.
  const void* borrowed_identity() const;

  cudaStream_t handle_;
  int device_;
  tenure tenure_;
  bool keeps_cpu_from_managed_;
  std::uint64_t id_;
  std::atomic<std::uint64_t> queued_ = 0;
  std::atomic<std::uint64_t> marked_ = 0;  // the newest mark's tick
  std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<fault_set> leased_faults_ = 0;
  std::atomic<fault_set> awaited_faults_ = 0;
  std::mutex mutex_;
  std::shared_ptr<const fault_lease> lease_;
  std::vector<mark> marks_;  // oldest first
  std::array<past_wait, 8> past_waits_;
};

/// A point on a timeline, which it keeps alive.
struct moment {
  std::shared_ptr<timeline> line;
  std::uint64_t tick = 0;
};

}  // namespace ndcuda::detail
