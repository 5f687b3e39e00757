// The work on a stretch of memory, through whichever storage it came.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/spin_lock.hpp"
#include "ordering/use_list.hpp"

namespace ndcuda::detail {

/// Any thread may use it. One that has been merged into another passes every call on.
class ledger {
 public:
  /// Makes a stream wait for the queued work that conflicts with a use.
  void order_before(timeline& line, byte_range part, use what) {
    if (current().only_timeline_.load(std::memory_order_acquire) != &line) {
      wait_on_stream(line, part, what);
    }
  }

  /// Remembers a use that has been queued. `is_ordered` says that `order_before` preceded it.
  void remember(timeline& line, std::uint64_t tick, byte_range part, use what, bool is_ordered);

  /// Whether any queued work could conflict with a use.
  bool may_be_busy(use what) {
    return (what == use::write ? current().has_uses_ : current().has_writes_).load();
  }

  void wait_on_cpu(byte_range part, use what);

  /// Drops the uses that are known to have finished, without asking CUDA.
  void forget_finished();

  /// Whether one storage has it, and it knows nothing.
  bool is_as_new() {
    const ledger& self = current();
    return self.members_.load(std::memory_order_relaxed) == 1 &&
           self.traits_.load(std::memory_order_relaxed) == 0 &&
           !self.has_uses_.load(std::memory_order_acquire);
  }

  /// The last unfinished use of these bytes on each stream.
  std::vector<moment> last_uses(byte_range part);

  /// What holds for the memory, whichever storage found it out.
  enum trait : std::uint8_t {
    exposed = 1,         ///< Other code may have written it, so a `bool` can hold any byte.
    needs_idle_gpu = 2,  ///< See cuda/managed_access.hpp.
  };
  bool has(trait wanted) {
    return (current().traits_.load(std::memory_order_relaxed) & wanted) != 0;
  }
  void add(trait found) {
    if (!has(found)) locked().first.traits_ |= found;
  }

  /// The storages that have joined it. Only ordering/regions.hpp changes that.
  int members() { return current().members_.load(std::memory_order_relaxed); }
  void add_members(int count) { current().members_.fetch_add(count, std::memory_order_relaxed); }

  /// Neither may have been merged before.
  void merge_into(const std::shared_ptr<ledger>& survivor);

 private:
  ledger& current() {
    ledger* found = this;
    while (ledger* const next = found->merged_into_.load(std::memory_order_acquire)) found = next;
    return *found;
  }

  /// The current ledger, which stays so while the lock is held.
  std::pair<ledger&, std::unique_lock<spin_lock>> locked() {
    for (;;) {
      ledger& found = current();
      std::unique_lock lock(found.mutex_);
      if (!found.survivor_) return {found, std::move(lock)};
    }
  }

  void wait_on_stream(timeline& line, byte_range part, use what);
  void summarise_uses();

  spin_lock mutex_;
  use_list uses_;
  std::shared_ptr<ledger> survivor_;  // keeps `merged_into_` alive
  std::atomic<ledger*> merged_into_ = nullptr;
  std::atomic<int> members_ = 0;
  std::atomic<std::uint8_t> traits_ = 0;
  // Summaries of `uses_`, which spare the common cases the lock.
  std::atomic<const timeline*> only_timeline_ = nullptr;
  std::atomic<bool> has_uses_ = false;
  std::atomic<bool> has_writes_ = false;
};

}  // namespace ndcuda::detail
