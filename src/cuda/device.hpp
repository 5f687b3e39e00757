// The CUDA runtime: errors, and the current GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstddef>

namespace ndcuda::detail {

[[noreturn]] void throw_cuda_error(cudaError_t status, const char* operation);

inline void check_cuda(cudaError_t status, const char* operation) {
  if (status != cudaSuccess) throw_cuda_error(status, operation);
}

/// Whether the error has destroyed the CUDA context.
bool is_sticky(cudaError_t status);

/// For destructors, which may run after CUDA has failed or shut down.
inline void ignore_cuda_error(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

/// Whether an allocation succeeded. It throws for any failure but a lack of memory.
inline bool found_room(cudaError_t status, const char* operation) {
  if (status != cudaErrorMemoryAllocation) check_cuda(status, operation);
  ignore_cuda_error(status);
  return status == cudaSuccess;
}

/// Throws `cuda_error` if there is no GPU.
int current_device();

/// Negative until CUDA has been asked.
inline constinit std::atomic<int> known_device_count = -1;
int count_devices() noexcept;

inline int device_count() noexcept {
  const int known = known_device_count.load(std::memory_order_relaxed);
  return known >= 0 ? known : count_devices();
}

/// Major times ten plus minor, as in sm_90.
int architecture_of(int device);

int attribute_of(int device, cudaDeviceAttr which);

/// Whether NDCUDA_SYNC is on. `current_device` has thrown if that cannot be told.
bool checks_each_launch() noexcept;

inline constinit std::atomic<bool> is_forked_from_gpu_user = false;

/// CUDA does not work in the child of a process that had started it.
inline bool has_lost_gpu_to_fork() noexcept {
  return is_forked_from_gpu_user.load(std::memory_order_relaxed);
}

/// Throws `cuda_error` in such a child.
void refuse_after_fork();

/// Makes a GPU current until `pop_device`, unless it fails. Going back with `cudaSetDevice` would
/// create a context, of some hundred megabytes, on a GPU that the thread has never used.
cudaError_t push_device(int device) noexcept;
void pop_device() noexcept;

/// A GPU's own T. It is never destroyed, so that destructors of statics can still use it.
template <class T>
T& state_of(int device) {
  static T* const states = new T[static_cast<std::size_t>(device_count())];
  return states[device];
}

/// Makes a GPU current for a scope. A failure shows in the CUDA call that follows.
class device_guard {
 public:
  explicit device_guard(int device) noexcept {
    int current = device;
    if (device_count() > 1) ignore_cuda_error(cudaGetDevice(&current));
    switched_ = current != device && push_device(device) == cudaSuccess;
  }
  device_guard(const device_guard&) = delete;
  device_guard& operator=(const device_guard&) = delete;
  ~device_guard() {
    if (switched_) pop_device();
  }

 private:
  bool switched_ = false;
};

}  // namespace ndcuda::detail
