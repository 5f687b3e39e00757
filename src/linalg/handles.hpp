// cuBLAS and cuSOLVER handles, their scratch memory and their errors.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <cstddef>
#include <optional>

#include "cuda/launch.hpp"
#include "ndcuda/ordering.hpp"

namespace ndcuda::detail::algebra {

void check_status(cublasStatus_t status, const char* operation);
void check_status(cusolverStatus_t status, const char* operation);

/// For a call that queues kernels. The libraries do not say how many, so it counts as one.
template <class Status>
void check_queued(Status status, const char* operation) {
  check_status(status, operation);
  count_launches();
}

cudaDataType cuda_type(dtype type);

/// Device memory with the alignment that both libraries assume.
class workspace {
 public:
  explicit workspace(std::size_t bytes);

  void* data() const;
  std::size_t size() const { return size_; }
  array_use written() const;

 private:
  allocation memory_;
  std::size_t size_;
};

// Handles take milliseconds to make, and serve one thread at a time. So a call borrows one of the
// current GPU's, and hands it back. None is ever destroyed, which makes exit safe in any order.

/// A cuBLAS handle, and a workspace that no other stream, thread or graph is using.
class blas_lease {
 public:
  explicit blas_lease(const char* operation);
  blas_lease(const blas_lease&) = delete;
  blas_lease& operator=(const blas_lease&) = delete;
  ~blas_lease();

  /// The work must be enqueued with this use.
  array_use written() const { return scratch_.written(); }

  cublasHandle_t on(cudaStream_t stream) const;

 private:
  const char* operation_;
  int device_;
  std::optional<unsigned long long> stream_id_;  // nothing inside a capture
  workspace scratch_;
  cublasHandle_t handle_;
};

struct solver_handles {
  cusolverDnHandle_t handle = nullptr;
  cusolverDnParams_t params = nullptr;
  gesvdjInfo_t jacobi = nullptr;
};

/// A cuSOLVER handle on the current stream. It has scratch memory of its own, so the destructor
/// waits for that stream before another can have it.
class solver_lease : public solver_handles {
 public:
  explicit solver_lease(const char* operation);
  solver_lease(const solver_lease&) = delete;
  solver_lease& operator=(const solver_lease&) = delete;
  ~solver_lease();

  void check(cusolverStatus_t status) const { check_status(status, operation_); }
  void check_call(cusolverStatus_t status) const { check_queued(status, operation_); }

 private:
  const char* operation_;
  int device_;
  cudaStream_t stream_;
};

}  // namespace ndcuda::detail::algebra
