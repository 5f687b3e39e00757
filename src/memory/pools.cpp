// The public view of the device and pinned pools together.
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "memory/device_pool.hpp"
#include "memory/host_memory.hpp"

namespace ndcuda {

pool_statistics pool_stats() {
  if (detail::device_count() == 0) return {};
  return {detail::device_pool_usage(detail::current_device()), detail::pinned_pool_usage()};
}

void trim() {
  if (detail::device_count() == 0) return;
  detail::refuse_in_capture("trim");
  detail::trim_device_pool(detail::current_device());
  detail::trim_pinned_pool();
}

}  // namespace ndcuda
