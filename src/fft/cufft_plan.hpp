// One cuFFT plan.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <mutex>

#include "fft/calls.hpp"

namespace ndcuda::detail {

/// It owns no work area, so that any number of streams can run it at once, each with its own.
class cufft_plan {
 public:
  /// `device` is the current GPU.
  cufft_plan(const char* operation, int device, const fft_geometry& geometry);

  std::int64_t work_bytes() const { return work_bytes_; }

  /// Any thread may call it.
  void queue(const fft_problem& problem, const fft_calls& calls, void* input, void* output,
             void* work_area, cudaStream_t on);

 private:
  std::shared_ptr<const int> handle_;
  std::int64_t work_bytes_ = 0;
  std::mutex mutex_;  // the stream and the work area are settings of the handle
};

}  // namespace ndcuda::detail
