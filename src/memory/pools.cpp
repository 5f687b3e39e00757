// The public view of all the pools together.
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "memory/device_pool.hpp"
#include "memory/host_memory.hpp"
#include "memory/managed_pool.hpp"
#include "memory/recent_blocks.hpp"

namespace ndcuda {

pool_statistics pool_stats() {
  if (detail::device_count() == 0) return {};
  const int gpu = detail::current_device();
  detail::free_recent_blocks();
  return {detail::device_pool_usage(gpu), detail::pinned_pool_usage(),
          detail::managed_pool_usage(gpu)};
}

void trim() {
  if (detail::device_count() == 0) return;
  detail::refuse_in_capture("trim");
  detail::trim_device_pool(detail::current_device());
  detail::trim_pinned_pool();
  detail::free_recent_blocks();
  detail::trim_managed_pool(detail::current_device());
}

}  // namespace ndcuda
