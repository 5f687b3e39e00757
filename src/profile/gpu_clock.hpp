// Times the profile's GPU work with events, which are read long after they were recorded.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>

namespace ndcuda::detail {

struct gpu_interval {
  int device;
  cudaStream_t stream;
  cudaEvent_t start;
  cudaEvent_t stop;
};

/// The GPU must be current. It gives nothing if CUDA has failed, or once the clocks have stopped.
std::optional<gpu_interval> begin_interval(cudaStream_t on, int device) noexcept;
void end_interval(const gpu_interval& timed) noexcept;

/// The interval's time will be added to a row of the profile.
void charge_interval(const gpu_interval& timed, std::size_t row);

/// Waits for every interval. It gives the bytes that a large copy reads and writes in a second, or
/// 0 if that is unknown.
double stop_gpu_clocks();

}  // namespace ndcuda::detail
