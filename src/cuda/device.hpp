// The CUDA runtime: errors, the current GPU, and its stream.
#pragma once

#include <cuda_runtime_api.h>

namespace ndcuda::detail {

[[noreturn]] void throw_cuda_error(cudaError_t status, const char* operation);

inline void check_cuda(cudaError_t status, const char* operation) {
  if (status != cudaSuccess) throw_cuda_error(status, operation);
}

/// For destructors, which may run after CUDA has failed or shut down.
inline void ignore_cuda_error(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

/// Throws `cuda_error` if there is no GPU.
int current_device();

int device_count() noexcept;

/// Major times ten plus minor, as in sm_90.
int architecture_of(int device);

/// Named explicitly, since stream 0 means different things in different translation units.
inline cudaStream_t current_stream() { return cudaStreamLegacy; }

/// Makes a GPU current for a scope. A failure shows in the CUDA call that follows.
class device_guard {
 public:
  explicit device_guard(int device) noexcept {
    if (device_count() > 1 && cudaGetDevice(&previous_) == cudaSuccess && previous_ != device) {
      switched_ = cudaSetDevice(device) == cudaSuccess;
    }
  }
  device_guard(const device_guard&) = delete;
  device_guard& operator=(const device_guard&) = delete;
  ~device_guard() {
    if (switched_) ignore_cuda_error(cudaSetDevice(previous_));
  }

 private:
  int previous_ = 0;
  bool switched_ = false;
};

}  // namespace ndcuda::detail
