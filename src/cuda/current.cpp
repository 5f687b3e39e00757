#include "cuda/current.hpp"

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

}  // namespace

bool is_capturing() noexcept { return this_thread_target.capture != nullptr; }

timeline& running_timeline(int device) {
  refuse_after_fork();
  timeline* const scoped = this_thread_target.scoped;
  return scoped != nullptr && scoped->device() == device ? *scoped : timeline::legacy(device);
}

timeline& current_timeline(int device) {
  if (this_thread_target.watch != nullptr && !this_thread_target.is_in_call) [[unlikely]]
    stop_replaying("enqueue or its like", "queues work that cannot be compared between steps");
  return is_capturing() ? recording_timeline(device) : running_timeline(device);
}

void refuse_in_capture(const char* operation, const char* why) {
  if (this_thread_target.watch != nullptr) stop_replaying(operation, why);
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

void run_outside_captures(int device, const std::function<void()>& work) {
  const auto alone = [&] {
    const std::scoped_lock no_captures(state_of<capture_gate>(device).mutex);
    work();
  };
  is_capturing() ? pause_recording_for(alone) : alone();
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
