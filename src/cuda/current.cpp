#include "cuda/current.hpp"

#include <optional>
#include <vector>

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {
namespace {

struct capture_gate {
  std::shared_mutex mutex;
  std::mutex count_mutex;
  int captures = 0;
};

/// Ends this thread's capture and gives up its permit, until `resume` goes on into the same graph.
class capture_pause {
 public:
  capture_pause(const timeline& line, const char* operation)
      : stream_(line.handle()), gate_(state_of<capture_gate>(line.device())) {
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* last = nullptr;
    std::size_t count = 0;
#if CUDART_VERSION >= 13000
    check_cuda(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &last, nullptr, &count),
               operation);
#else
    check_cuda(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &last, &count),
               operation);
#endif
    if (status == cudaStreamCaptureStatusActive) last_nodes_.assign(last, last + count);
    check_cuda(cudaStreamEndCapture(stream_, &nodes_), operation);
    gate_.mutex.unlock_shared();
  }

  cudaError_t resume() {
    gate_.mutex.lock_shared();
    const cudaError_t status =
        cudaStreamBeginCaptureToGraph(stream_, nodes_, last_nodes_.data(), nullptr,
                                      last_nodes_.size(), cudaStreamCaptureModeRelaxed);
    if (status != cudaSuccess) ignore_cuda_error(cudaGraphDestroy(nodes_));
    return status;
  }

 private:
  cudaStream_t stream_;
  capture_gate& gate_;
  cudaGraph_t nodes_ = nullptr;
  std::vector<cudaGraphNode_t> last_nodes_;
};

}  // namespace

bool is_capturing() noexcept { return this_thread_target.capture != nullptr; }

timeline& running_timeline(int device) {
  refuse_after_fork();
  timeline* const scoped = this_thread_target.scoped;
  return scoped != nullptr && scoped->device() == device ? *scoped : timeline::legacy(device);
}

timeline& current_timeline(int device) {
  timeline* const captured = this_thread_target.captured;
  if (captured == nullptr) return running_timeline(device);
  if (captured->device() != device) {
    throw capture_error(
        text("capture: it began on GPU ", captured->device(), ", but has work for GPU ", device));
  }
  return *captured;
}

void refuse_in_capture(const char* operation, const char* why) {
  if (!is_capturing()) return;
  throw capture_error(text(operation, ": not allowed inside nd::capture, because it ", why,
                           "; do it before the capture or after graph::launch"));
}

void synchronize_device(int device, const char* operation) {
  refuse_in_capture(operation);
  const trace_range traced(operation, trace_range::kind::wait);
  const std::scoped_lock no_captures(state_of<capture_gate>(device).mutex);
  const device_guard on(device);
  check_cuda(cudaDeviceSynchronize(), operation);
}

void run_outside_captures(int device, const char* operation, const std::function<void()>& work) {
  std::optional<capture_pause> pause;
  if (is_capturing()) pause.emplace(current_timeline(device), operation);
  try {
    const std::scoped_lock no_captures(state_of<capture_gate>(device).mutex);
    work();
  } catch (...) {
    if (pause) ignore_cuda_error(pause->resume());
    throw;
  }
  if (pause) check_cuda(pause->resume(), operation);
}

capture_permit::capture_permit(int device)
    : device_(device), no_device_waits_(state_of<capture_gate>(device).mutex) {
  auto& gate = state_of<capture_gate>(device_);
  const std::scoped_lock lock(gate.count_mutex);
  ++gate.captures;
}

capture_permit::~capture_permit() {
  auto& gate = state_of<capture_gate>(device_);
  const std::scoped_lock lock(gate.count_mutex);
  --gate.captures;
}

std::unique_lock<std::mutex> try_hold_off_captures(int device) {
  if (is_capturing()) return {};
  auto& gate = state_of<capture_gate>(device);
  std::unique_lock lock(gate.count_mutex);
  if (gate.captures > 0) lock.unlock();
  return lock;
}

}  // namespace ndcuda::detail
