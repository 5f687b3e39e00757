// Counts a loop's steps, and tells a graph's conditional nodes whether it goes on.
#pragma once

#include "kernels/instructions.cuh"
#include "kernels/loop_parameters.hpp"

// The driver supplies it when the kernel is loaded.
extern "C" __device__ void cudaGraphSetConditional(unsigned long long condition, unsigned value);

namespace ndcuda::detail {

/// One block of `counted_steps` threads.
__forceinline__ void count_steps(const loop_arguments& loop) {
  follow_previous_kernel();
  long long& own = loop.counter[threadIdx.x].value;
  const long long step = loop.steps + (loop.adds != 0 ? own : threadIdx.x);
  own = step;
  if (threadIdx.x != 0 || loop.condition_count == 0) return;
  const bool goes_on = step < loop.end && (loop.flag == nullptr || *loop.flag);
  cudaGraphSetConditional(loop.conditions[0], goes_on);
  if (loop.condition_count > 1) cudaGraphSetConditional(loop.conditions[1], goes_on);
}

}  // namespace ndcuda::detail
