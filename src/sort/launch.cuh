// Launching this library's kernels.
#pragma once

#include <cstdint>

#include "base/integers.hpp"
#include "cuda/device.hpp"
#include "cuda/launch.hpp"

namespace ndcuda::detail {

inline constexpr int block_threads = 256;
inline constexpr int warp_lanes = 32;
inline constexpr unsigned all_lanes = ~0U;

/// What a block may ask for on the current GPU.
inline int most_shared_bytes() {
  return attribute_of(current_device(), cudaDevAttrMaxSharedMemoryPerBlockOptin);
}

struct launch_shape {
  std::int64_t blocks;
  int threads = block_threads;
  int shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch_blocks(void (*kernel)(Parameters...), const launch_shape& shape, cudaStream_t on,
                   const Arguments&... arguments) {
  constexpr const char* launching = "launching a kernel of ndcuda::sort";
  if (shape.shared_bytes > 48 * 1024) {
    // Always the same limit, since other threads may be launching the kernel too.
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    most_shared_bytes()),
               launching);
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = on;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), launching);
  count_launches();
}

/// For a kernel that visits `count` items through `for_each_item`. The grid is enough to fill any
/// GPU, and small enough that a kernel with nothing to do ends at once.
template <class... Parameters, class... Arguments>
void launch_over(void (*kernel)(Parameters...), std::int64_t count, cudaStream_t on,
                 const Arguments&... arguments) {
  constexpr std::int64_t max_blocks = 4096;
  const std::int64_t blocks = divide_up(count, block_threads);
  launch_blocks(kernel, {blocks < max_blocks ? blocks : max_blocks}, on, arguments...);
}

/// Stops the optimiser from working an address out again for each access.
template <class T>
__device__ T* held_address(T* global) {
  asm("" : "+l"(global));
  __builtin_assume(__isGlobal(global));
  return global;
}

/// Stops it from keeping what follows from a number in registers, of which there are too few.
inline __device__ int fresh_copy(int number) {
  asm volatile("" : "+r"(number));
  return number;
}

/// The running sum across a whole warp.
inline __device__ unsigned sum_up_to_lane(unsigned own) {
#pragma unroll
  for (int step = 1; step < warp_lanes; step *= 2) {
    const unsigned below = __shfl_up_sync(all_lanes, own, step);
    if (threadIdx.x % warp_lanes >= step) own += below;
  }
  return own;
}

/// The `shared_bytes` of the launch.
template <class T>
__device__ T* shared_memory() {
  extern __shared__ __align__(16) char launch_shared_bytes[];
  return reinterpret_cast<T*>(launch_shared_bytes);
}

template <class Visit>
__device__ void for_each_item(std::int64_t count, const Visit& visit) {
  const std::int64_t step = std::int64_t{gridDim.x} * block_threads;
  for (auto i = std::int64_t{blockIdx.x} * block_threads + threadIdx.x; i < count; i += step) {
    visit(i);
  }
}

}  // namespace ndcuda::detail
