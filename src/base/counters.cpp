#include "base/counters.hpp"

#include "ndcuda/runtime.hpp"

namespace ndcuda {

statistics stats() noexcept {
  using detail::counters;
  return {.launches = counters.launches.read(),
          .compilations = counters.compilations.read(),
          .cache_hits = counters.cache_hits.read(),
          .disk_cache_hits = counters.disk_cache_hits.read(),
          .temporaries = counters.temporaries.read(),
          .bytes_in_use = counters.bytes_in_use.read(),
          .bytes_to_device = counters.bytes_to_device.read(),
          .bytes_to_host = counters.bytes_to_host.read(),
          .events = counters.events.read()};
}

}  // namespace ndcuda
