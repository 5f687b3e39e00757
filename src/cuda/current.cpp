#include "cuda/current.hpp"

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

struct capture_gate {
  std::shared_mutex mutex;
};

}  // namespace

bool is_capturing() noexcept { return this_thread_target.capture != nullptr; }

timeline& running_timeline(int device) {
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
  const std::scoped_lock no_captures(state_of<capture_gate>(device).mutex);
  const device_guard on(device);
  check_cuda(cudaDeviceSynchronize(), operation);
}

std::shared_lock<std::shared_mutex> hold_off_device_waits(int device) {
  return std::shared_lock(state_of<capture_gate>(device).mutex);
}

std::unique_lock<std::shared_mutex> try_hold_off_captures(int device) {
  if (is_capturing()) return {};
  return {state_of<capture_gate>(device).mutex, std::try_to_lock};
}

}  // namespace ndcuda::detail
