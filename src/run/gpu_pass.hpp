// A job that has been planned and compiled, and only needs launching.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "graph/job.hpp"

namespace ndcuda::detail {

class gpu_pass {
 public:
  gpu_pass(const job& work, int device);

  void launch();

 private:
  cudaKernel_t kernel_ = nullptr;
  cudaLaunchConfig_t config_{};
  bool may_launch_early_ = false;
  list<std::uint64_t> arguments_;
};

}  // namespace ndcuda::detail
