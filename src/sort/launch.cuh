// Launching this library's kernels.
#pragma once

#include <cstdint>

#include "base/integers.hpp"
#include "cuda/device.hpp"
#include "cuda/launch.hpp"

namespace ndcuda::detail {

inline constexpr int block_threads = 256;

template <class... Parameters, class... Arguments>
void launch_blocks(void (*kernel)(Parameters...), std::int64_t blocks, cudaStream_t on,
                   const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(block_threads);
  config.stream = on;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...),
             "launching a kernel of ndcuda::sort");
  count_launches();
}

/// For a kernel that visits `count` items through `for_each_item`. The grid is enough to fill any
/// GPU, and small enough that a kernel with nothing to do ends at once.
template <class... Parameters, class... Arguments>
void launch_over(void (*kernel)(Parameters...), std::int64_t count, cudaStream_t on,
                 const Arguments&... arguments) {
  constexpr std::int64_t max_blocks = 4096;
  const std::int64_t blocks = divide_up(count, block_threads);
  launch_blocks(kernel, blocks < max_blocks ? blocks : max_blocks, on, arguments...);
}

template <class Visit>
__device__ void for_each_item(std::int64_t count, const Visit& visit) {
  const std::int64_t step = std::int64_t{gridDim.x} * block_threads;
  for (auto i = std::int64_t{blockIdx.x} * block_threads + threadIdx.x; i < count; i += step) {
    visit(i);
  }
}

}  // namespace ndcuda::detail
