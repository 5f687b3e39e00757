// A job that has been planned and compiled, and only needs launching.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "graph/schedule.hpp"

namespace ndcuda::detail {

/// Adds the temporaries in which blocks will leave partial results.
void add_scratch(schedule& planned);

class gpu_pass {
 public:
  gpu_pass(const job& work, int device);

  void launch();

 private:
  void launch_blocks(std::int64_t blocks);
  cudaKernel_t kernel_ = nullptr;
  cudaLaunchConfig_t config_{};
  std::int64_t blocks_ = 0;
  std::int64_t extra_blocks_ = 0;
  bool extra_comes_first_ = false;
  bool may_launch_early_ = false;
  list<std::uint64_t> arguments_;
};

}  // namespace ndcuda::detail
