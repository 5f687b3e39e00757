#include "cuda/timeline.hpp"

#include <algorithm>

#include "base/counters.hpp"
#include "cuda/device.hpp"
#include "cuda/managed_access.hpp"
#include "cuda/stream_calls.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {
namespace {

// With only the newest event, a double-buffered pipeline would wait for the chunk after the one it
// needs. A tick older than all that are kept waits for the oldest.
constexpr std::size_t max_marks = 64;

struct legacy_slot {
  std::once_flag created;
  std::shared_ptr<timeline> line;
  std::atomic<bool> is_ready = false;  // quicker to ask
};

constinit std::atomic<std::uint64_t> timelines_made = 0;

/// Asking a stream that is being captured would end the capture, so then it is `otherwise`.
int device_of_stream(cudaStream_t handle, int otherwise) {
  const device_guard on(otherwise);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(handle, &status), "borrowing a stream");
  int device = otherwise;
  if (status == cudaStreamCaptureStatusNone)
    check_cuda(cudaStreamGetDevice(handle, &device), "borrowing a stream");
  return device;
}

}  // namespace

void event_deleter::operator()(cudaEvent_t event) const noexcept {
  ignore_cuda_error(cudaEventDestroy(event));
}

unique_event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return unique_event(event);
}

timeline::timeline(cudaStream_t handle, int device, tenure held)
    : handle_(handle),
      device_(device),
      tenure_(held),
      keeps_cpu_from_managed_(device < device_count() && is_managed_memory_ever_exclusive()),
      id_(++timelines_made) {}

const void* timeline::borrowed_identity() const {
  static constinit thread_local char this_thread = 0;
  if (!is_borrowed()) return nullptr;
  return handle_ == cudaStreamPerThread ? static_cast<const void*>(&this_thread) : handle_;
}

index_fault* timeline::fault_record() {
  const std::scoped_lock lock(mutex_);
  if (!lease_) {
    lease_ = std::make_shared<const fault_lease>(borrowed_identity());
    leased_faults_ = lease_->as_set();
  }
  return lease_->record();
}

std::shared_ptr<const fault_lease> timeline::lease() {
  const std::scoped_lock lock(mutex_);
  return lease_;
}

fault_set timeline::watched_faults() const {
  const fault_set of_other_timelines = is_borrowed() ? faults_of_borrowed(borrowed_identity()) : 0;
  return leased_faults_ | awaited_faults_ | of_other_timelines;
}

timeline::~timeline() {
  if (marks_.empty() && tenure_ != tenure::owned) return;
  const device_guard on(device_);
  for (const mark& each : marks_) event_deleter()(each.event);
  if (tenure_ == tenure::owned) ignore_cuda_error(cudaStreamDestroy(handle_));
}

std::shared_ptr<timeline> timeline::create(int device, int priority) {
  const device_guard on(device);
  cudaStream_t handle = nullptr;
  check_cuda(cudaStreamCreateWithPriority(&handle, cudaStreamNonBlocking, priority),
             "creating a stream");
  return std::make_shared<timeline>(handle, device, tenure::owned);
}

std::shared_ptr<timeline> timeline::borrow(cudaStream_t handle, int device) {
  if (handle == nullptr || handle == cudaStreamLegacy) return legacy(device).shared_from_this();
  if (handle != cudaStreamPerThread && device_count() > 1)
    device = device_of_stream(handle, device);
  return std::make_shared<timeline>(handle, device, tenure::borrowed);
}

timeline& timeline::legacy(int device) {
  auto& slot = state_of<legacy_slot>(device);
  if (slot.is_ready.load(std::memory_order_acquire)) return *slot.line;
  std::call_once(slot.created, [&] {
    // Named explicitly, since stream 0 means different things in different translation units.
    slot.line = std::make_shared<timeline>(cudaStreamLegacy, device, tenure::legacy);
    slot.is_ready = true;
  });
  return *slot.line;
}

std::uint64_t timeline::advance() noexcept {
  const std::uint64_t tick = queued_.fetch_add(1, std::memory_order_acq_rel) + 1;
  if (keeps_cpu_from_managed_) note_queued_work(device_);
  // On another thread this handle names another stream, so the event cannot be left until needed.
  if (handle_ == cudaStreamPerThread) cover(tick);
  return tick;
}

timeline::mark timeline::mark_covering(std::uint64_t tick) {
  if (is_covered(tick)) return *std::ranges::lower_bound(marks_, tick, {}, &mark::tick);

  const device_guard on(device_);
  const std::uint64_t queued = queued_.load(std::memory_order_acquire);
  // Whoever still holds a reused event only waits for a later point.
  if (marks_.size() == max_marks || (!marks_.empty() && is_known_finished(marks_.front().tick))) {
    check_cuda(cudaEventRecord(marks_.front().event, handle_), "recording an event");
    marks_.front().tick = queued;
    std::ranges::rotate(marks_, marks_.begin() + 1);
  } else {
    unique_event fresh = make_event();
    check_cuda(cudaEventRecord(fresh.get(), handle_), "recording an event");
    marks_.emplace_back().tick = queued;
    marks_.back().event = fresh.release();
  }
  marked_.store(queued, std::memory_order_relaxed);
  counters.events.add();
  return marks_.back();
}

void timeline::cover(std::uint64_t tick) noexcept {
  const std::scoped_lock lock(mutex_);
  if (is_known_finished(tick)) return;
  try {
    mark_covering(tick);
  } catch (const std::exception&) {
    // Without an event, the only way not to need the stream again is to see its work out.
    const device_guard on(device_);
    ignore_cuda_error(cudaStreamSynchronize(handle_));
    note_finished(tick);
  }
}

void timeline::wait_for(timeline& other, std::uint64_t tick) {
  if (&other == this) return;
  if (!other.is_known_finished(tick)) queue_wait(other, tick);
  watch_faults(other.watched_faults());
}

void timeline::queue_wait(timeline& other, std::uint64_t tick) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  past_wait& last = past_waits_[other.id_ % past_waits_.size()];
  if ((last.timeline_id == other.id_ && last.tick >= tick) || other.is_known_finished(tick)) return;
  const mark found = other.mark_covering(tick);
  const device_guard on(device_);
  wait_for_event(handle_, found.event, "ordering two streams");
  last = {other.id_, found.tick};
}

void timeline::wait_on_cpu(std::uint64_t tick) {
  constexpr const char* operation = "waiting for the GPU";
  std::unique_lock lock(mutex_);
  if (is_known_finished(tick)) return report_gpu_faults(watched_faults());
  // A borrowed stream could go out of reach during the wait, so that case needs an event.
  if (!is_covered(tick) && !is_borrowed()) {
    lock.unlock();
    synchronize(operation);
    return;
  }
  const mark found = mark_covering(tick);
  lock.unlock();
  const trace_range traced(operation, trace_range::kind::wait);
  const device_guard on(device_);
  check_cuda(cudaEventSynchronize(found.event), operation);
  note_finished(found.tick);
  report_gpu_faults(watched_faults());
}

void timeline::synchronize(const char* operation) {
  const trace_range traced(operation, trace_range::kind::wait);
  const device_guard on(device_);
  const std::uint64_t queued = queued_.load(std::memory_order_acquire);
  // All that it has waited for is about to be over, so later faults there are not its concern.
  const fault_set awaited = awaited_faults_.exchange(0);
  check_cuda(cudaStreamSynchronize(handle_), operation);
  if (handle_ != cudaStreamPerThread) note_finished(queued);
  report_gpu_faults(awaited | watched_faults());
}

bool timeline::has_finished(std::uint64_t tick) noexcept {
  const std::scoped_lock lock(mutex_);
  if (is_known_finished(tick)) return true;
  const device_guard on(device_);
  std::uint64_t reached = queued_.load(std::memory_order_acquire);
  cudaError_t status = cudaSuccess;
  if (is_covered(tick)) {
    const mark& found = *std::ranges::lower_bound(marks_, tick, {}, &mark::tick);
    reached = found.tick;
    status = cudaEventQuery(found.event);
  } else {
    status = cudaStreamQuery(handle_);
  }
  if (status == cudaErrorNotReady) return false;
  ignore_cuda_error(status);
  if (status == cudaSuccess) note_finished(reached);
  return true;
}

void timeline::note_finished(std::uint64_t tick) noexcept {
  std::uint64_t known = finished_.load();
  while (known < tick && !finished_.compare_exchange_weak(known, tick)) {
  }
}

}  // namespace ndcuda::detail
