#include "cuda/managed_access.hpp"

#include <atomic>
#include <cstdint>

#include "base/access_epoch.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"

namespace ndcuda::detail {
namespace {

struct gpu_activity {
  bool may_be_busy() const { return waited_for != queued; }

  std::atomic<std::uint64_t> queued = 0;
  std::atomic<std::uint64_t> waited_for = 0;
};

}  // namespace

bool shares_managed_memory(int device) {
  return device_count() == 0 || attribute_of(device, cudaDevAttrConcurrentManagedAccess) != 0;
}

bool is_managed_memory_ever_exclusive() {
  static const bool is_exclusive = [] {
    for (int device = 0; device < device_count(); ++device) {
      if (!shares_managed_memory(device)) return true;
    }
    return false;
  }();
  return is_exclusive;
}

void note_queued_work(int device) noexcept {
  ++state_of<gpu_activity>(device).queued;
  unsettle_storages();
}

bool may_any_gpu_be_busy() noexcept {
  for (int device = 0; device < device_count(); ++device) {
    if (state_of<gpu_activity>(device).may_be_busy()) return true;
  }
  return false;
}

void wait_for_every_gpu() {
  for (int device = 0; device < device_count(); ++device) {
    auto& activity = state_of<gpu_activity>(device);
    if (!activity.may_be_busy()) continue;
    const std::uint64_t queued = activity.queued;
    synchronize_device(device, "waiting for the GPU");
    activity.waited_for = queued;
  }
}

}  // namespace ndcuda::detail
