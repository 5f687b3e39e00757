// Whether a GPU can run a launch configuration. It never calls CUDA.
#pragma once

#include <cstdint>
#include <string>

#include "ndcuda/launch_config.hpp"

namespace ndcuda::detail {

/// Of one kernel on one GPU.
struct launch_limits {
  launch_dims grid;
  launch_dims block;
  int device_threads = 0;  ///< In a block.
  int kernel_threads = 0;
  int registers = 0;
  std::int64_t shared_bytes = 0;  ///< Static and dynamic together.
  std::int64_t static_shared_bytes = 0;
  bool has_clusters = false;
  launch_dims required_cluster;  ///< From `__cluster_dims__`.
  bool has_cooperative_launch = false;
};

/// For sizes that `check_limits` has accepted.
inline std::int64_t volume_of(const launch_dims& sizes) { return sizes.x * sizes.y * sizes.z; }

/// Throws `cuda_error`.
[[noreturn]] void refuse_launch(const std::string& kernel_name, const std::string& why);

/// Refuses a configuration that passes a limit, and names it.
void check_limits(const std::string& kernel_name, const launch_config& config,
                  const launch_limits& limits);

/// Lays out at most `threads` threads, a power of two, so that few fall outside the shape.
launch_dims block_for(const launch_dims& shape, int threads);

}  // namespace ndcuda::detail
