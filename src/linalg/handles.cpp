#include "linalg/handles.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "ndcuda/linalg.hpp"
#include "ndcuda/runtime.hpp"

namespace ndcuda::detail::algebra {
namespace {

constexpr std::int64_t workspace_alignment = 256;
constexpr std::size_t max_idle_workspaces = 4;

struct idle_workspace {
  unsigned long long stream_id;
  workspace memory;
};

struct idle_resources {
  std::mutex mutex;
  std::vector<cublasHandle_t> blas;
  std::vector<solver_handles> solvers;
  std::vector<idle_workspace> workspaces;  // oldest first
};

template <class Handle>
std::optional<Handle> take_idle(int device, std::vector<Handle> idle_resources::* list) {
  auto& idle = state_of<idle_resources>(device);
  const std::scoped_lock lock(idle.mutex);
  if ((idle.*list).empty()) return std::nullopt;
  Handle last = (idle.*list).back();
  (idle.*list).pop_back();
  return last;
}

template <class Handle>
void hand_back(int device, std::vector<Handle> idle_resources::* list, const Handle& handle) {
  auto& idle = state_of<idle_resources>(device);
  const std::scoped_lock lock(idle.mutex);
  (idle.*list).push_back(handle);
}

/// Both libraries document null, and not `cudaStreamLegacy`, as the default stream.
cudaStream_t library_stream(cudaStream_t stream) {
  return stream == cudaStreamLegacy ? nullptr : stream;
}

std::optional<unsigned long long> running_stream_id(int device, const char* operation) {
  if (is_capturing()) return std::nullopt;
  unsigned long long id = 0;
  check_cuda(cudaStreamGetId(running_timeline(device).handle(), &id), operation);
  return id;
}

/// Sharing a workspace would make streams wait for each other. A capture gets a new one, which its
/// graph keeps.
workspace take_workspace(int device, std::optional<unsigned long long> stream_id) {
  if (stream_id) {
    auto& idle = state_of<idle_resources>(device);
    const std::scoped_lock lock(idle.mutex);
    const auto found = std::ranges::find(idle.workspaces, *stream_id, &idle_workspace::stream_id);
    if (found != idle.workspaces.end()) {
      workspace taken = std::move(found->memory);
      idle.workspaces.erase(found);
      return taken;
    }
  }
  // The sizes that cuBLAS recommends.
  return workspace(std::size_t{architecture_of(device) >= 90 ? 32U : 4U} << 20);
}

void keep_workspace(int device, idle_workspace kept) {
  auto& idle = state_of<idle_resources>(device);
  std::optional<idle_workspace> oldest;  // freed outside the lock, since that may run users' code
  const std::scoped_lock lock(idle.mutex);
  if (idle.workspaces.size() == max_idle_workspaces) {
    oldest = std::move(idle.workspaces.front());
    idle.workspaces.erase(idle.workspaces.begin());
  }
  idle.workspaces.push_back(std::move(kept));
}

cublasHandle_t take_blas(int device, const char* operation) {
  if (const auto idle = take_idle(device, &idle_resources::blas)) return *idle;
  cublasHandle_t handle = nullptr;
  check_status(cublasCreate(&handle), operation);
  // Otherwise the parts of a split sum of 16-bit floats may be added in 16 bits.
  check_status(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
               operation);
  return handle;
}

solver_handles take_solver(int device, const char* operation) {
  if (const auto idle = take_idle(device, &idle_resources::solvers)) return *idle;
  solver_handles made;
  check_status(cusolverDnCreate(&made.handle), operation);
  check_status(cusolverDnCreateParams(&made.params), operation);
  check_status(cusolverDnCreateGesvdjInfo(&made.jacobi), operation);
  return made;
}

[[noreturn]] void throw_library_error(const char* operation, const char* library,
                                      const std::string& cause, bool is_out_of_memory) {
  const cudaError_t underlying = cudaGetLastError();
  if (is_sticky(underlying)) throw_cuda_error(underlying, operation);
  const std::string message = text(operation, ": ", library, " failed: ", cause);
  if (is_out_of_memory) throw memory_error(message);
  throw cuda_error(message, underlying == cudaSuccess ? cudaErrorUnknown : underlying);
}

const char* cause_of(cusolverStatus_t status) {
  switch (status) {
    case CUSOLVER_STATUS_NOT_INITIALIZED:
      return "it could not start";
    case CUSOLVER_STATUS_ALLOC_FAILED:
      return "it ran out of memory";
    case CUSOLVER_STATUS_INVALID_VALUE:
    case CUSOLVER_STATUS_NOT_SUPPORTED:
      return "it does not take a matrix of this size";
    case CUSOLVER_STATUS_ARCH_MISMATCH:
      return "it does not support this GPU";
    case CUSOLVER_STATUS_EXECUTION_FAILED:
      return "a kernel did not run";
    default:
      return "an internal error";
  }
}

}  // namespace

void check_status(cublasStatus_t status, const char* operation) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw_library_error(operation, "cuBLAS",
                      text(cublasGetStatusString(status), " (", cublasGetStatusName(status), ")"),
                      status == CUBLAS_STATUS_ALLOC_FAILED);
}

void check_status(cusolverStatus_t status, const char* operation) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  throw_library_error(operation, "cuSOLVER",
                      text(cause_of(status), " (status ", static_cast<int>(status), ")"),
                      status == CUSOLVER_STATUS_ALLOC_FAILED);
}

cudaDataType cuda_type(dtype type) {
  switch (type) {
    case dtype::float16:
      return CUDA_R_16F;
    case dtype::bfloat16:
      return CUDA_R_16BF;
    case dtype::float32:
      return CUDA_R_32F;
    case dtype::float64:
      return CUDA_R_64F;
    case dtype::complex64:
      return CUDA_C_32F;
    default:
      return CUDA_C_64F;  // the public header admits no integer
  }
}

workspace::workspace(std::size_t bytes) : size_(bytes) {
  const std::int64_t padded = static_cast<std::int64_t>(bytes) + workspace_alignment;
  memory_ = allocate(memory_kind::device, dense_layout({&padded, 1}), dtype::uint8);
}

void* workspace::data() const {
  return reinterpret_cast<void*>(
      round_up(reinterpret_cast<std::intptr_t>(memory_.data), workspace_alignment));
}

array_use workspace::written() const {
  // Every use is of the whole, so the first byte can stand for it.
  return {{&memory_.owner, memory_.data, dtype::uint8, {}, {}}, use::write};
}

blas_lease::blas_lease(const char* operation)
    : operation_(operation),
      device_(current_device()),
      stream_id_(running_stream_id(device_, operation)),
      scratch_(take_workspace(device_, stream_id_)),
      handle_(take_blas(device_, operation)) {}

blas_lease::~blas_lease() {
  hand_back(device_, &idle_resources::blas, handle_);
  if (stream_id_) keep_workspace(device_, {*stream_id_, std::move(scratch_)});
}

cublasHandle_t blas_lease::on(cudaStream_t stream) const {
  check_status(cublasSetStream(handle_, library_stream(stream)), operation_);
  // Setting the stream has reset the workspace.
  check_status(cublasSetWorkspace(handle_, scratch_.data(), scratch_.size()), operation_);
  return handle_;
}

solver_lease::solver_lease(const char* operation)
    : solver_handles(take_solver(current_device(), operation)),
      operation_(operation),
      device_(current_device()),
      stream_(running_timeline(device_).handle()) {
  check(cusolverDnSetStream(handle, library_stream(stream_)));
}

solver_lease::~solver_lease() {
  ignore_cuda_error(cudaStreamSynchronize(stream_));
  hand_back<solver_handles>(device_, &idle_resources::solvers, *this);
}

}  // namespace ndcuda::detail::algebra

void ndcuda::linalg::release_workspaces() {
  if (!gpu_available()) return;
  auto& idle = detail::state_of<detail::algebra::idle_resources>(detail::current_device());
  decltype(idle.workspaces) dropped;  // freed outside the lock
  const std::scoped_lock lock(idle.mutex);
  dropped.swap(idle.workspaces);
}
