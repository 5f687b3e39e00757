// Launching kernels.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace ndcuda::detail {

/// For `stats()`. What a capture records is counted at each replay instead.
void count_launches(std::int64_t kernels = 1) noexcept;

/// Under NDCUDA_SYNC this waits, and a failure names the kernel.
void launch_kernel(const cudaLaunchConfig_t& config, cudaKernel_t kernel, void** parameters);

/// A launch of a kernel that takes one struct of arguments.
struct kernel_launch {
  void run(cudaStream_t on, const std::uint64_t* arguments) const;

  /// For a stream that is being captured: this neither counts nor waits.
  void record(cudaStream_t on, const std::uint64_t* arguments) const;

  cudaKernel_t kernel = nullptr;
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
  unsigned shared_percent = 0;  ///< Of the on-chip memory; 0 leaves it to the driver.
  unsigned cluster_blocks = 1;
  /// From sm_90, each kernel waits for the one before it itself, which hides part of the launch.
  bool may_start_early = false;
};

}  // namespace ndcuda::detail
