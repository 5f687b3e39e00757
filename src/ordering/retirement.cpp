#include "ordering/retirement.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>

#include "cuda/device.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {
namespace {

struct retiree {
  bool is_idle() const {
    return std::ranges::all_of(
        uses, [](const moment& each) { return each.line->has_finished(each.tick); });
  }

  std::shared_ptr<const void> resource;
  std::vector<moment> uses;
};

struct waiting_list {
  std::mutex mutex;
  std::list<retiree> entries;
};

constinit std::atomic<bool> has_retirees = false;

// Never destroyed: at exit, the code that would release an entry may already be gone.
waiting_list& waiting() {
  static auto* const list = new waiting_list;
  return *list;
}

void add_to_waiting(retiree entry) {
  const std::scoped_lock lock(waiting().mutex);
  waiting().entries.push_back(std::move(entry));
  has_retirees.store(true, std::memory_order_release);
}

void release_finished(bool stops_at_busy) noexcept {
  // Releasing may free or wait, which would invalidate a capture.
  if (!has_retirees.load(std::memory_order_acquire) || is_capturing() || has_lost_gpu_to_fork())
    return;
  std::list<retiree> idle;  // outlives the lock
  auto& [mutex, entries] = waiting();
  const std::scoped_lock lock(mutex);
  for (std::size_t left = entries.size(); left > 0; --left) {
    const bool is_idle = entries.front().is_idle();
    std::list<retiree>& target = is_idle ? idle : entries;
    target.splice(target.end(), entries, entries.begin());
    if (!is_idle && stops_at_busy) break;
  }
  has_retirees.store(!entries.empty(), std::memory_order_release);
}

}  // namespace

void retire(std::shared_ptr<const void> resource, std::vector<moment> uses) {
  retiree entry = {std::move(resource), std::move(uses)};
  if (!is_capturing() && entry.is_idle()) return;
  // A stream that is never idle would otherwise never show this work as finished.
  for (const moment& each : entry.uses) each.line->cover(each.tick);
  add_to_waiting(std::move(entry));
}

void release_later(std::shared_ptr<const void> resource) {
  add_to_waiting({std::move(resource), {}});
}

void release_some_finished() noexcept { release_finished(true); }

void release_all_finished() noexcept { release_finished(false); }

}  // namespace ndcuda::detail
