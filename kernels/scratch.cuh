// Prepares the scratch through which a kernel's tiles tell each other their totals.
#pragma once

#include "kernels/parameters.hpp"

namespace ndcuda::detail {

/// The launch before a scan or a selection.
template <int Threads>
__forceinline__ void clear_scratch(const launch_state& launch) {
  const i64 step = static_cast<i64>(gridDim.x) * Threads;
#pragma unroll 1
  for (i64 word = static_cast<i64>(blockIdx.x) * Threads + threadIdx.x;
       word < launch.scratch_bytes / 8; word += step) {
    reinterpret_cast<u64*>(launch.scratch)[word] = 0;
  }
}

}  // namespace ndcuda::detail
