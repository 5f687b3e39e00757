// The live values behind stats().
#pragma once

#include <atomic>
#include <cstdint>

#include "base/single_threaded.hpp"

namespace ndcuda::detail {

class counter {
 public:
  void add(std::int64_t amount = 1) noexcept { add_to(value_, amount, std::memory_order_relaxed); }
  std::int64_t read() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> value_ = 0;
};

struct counter_set {
  counter launches;
  counter compilations;
  counter cache_hits;
  counter disk_cache_hits;
  counter temporaries;
  counter bytes_in_use;
  counter bytes_to_device;
  counter bytes_to_host;
  counter events;
};

inline constinit counter_set counters;

}  // namespace ndcuda::detail
