// The public face of streams and events, and waiting for them.
#include "ndcuda/stream.hpp"

#include <utility>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/faults.hpp"
#include "cuda/stream_calls.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/runtime.hpp"
#include "ordering/retirement.hpp"
#include "profile/trace.hpp"
#include "recording/recording.hpp"

namespace ndcuda {

using namespace detail;

namespace {

constexpr const char* involves_other_streams = "involves streams that the graph does not record";

int cuda_priority(priority level) {
  if (level == priority::normal) return 0;
  int least = 0;
  int greatest = 0;
  check_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest), "creating a stream");
  return greatest;
}

std::shared_ptr<timeline> new_timeline(priority level) {
  const int gpu = current_device();
  return timeline::create(gpu, cuda_priority(level));
}

bool is_ready(cudaError_t status, const char* operation) {
  if (status == cudaErrorNotReady) return false;
  check_cuda(status, operation);
  return true;
}

void check_is_not_being_captured(const timeline& line) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(line.handle(), &status), "stream_scope");
  if (status == cudaStreamCaptureStatusNone) return;
  throw capture_error(
      "stream_scope: the stream is being captured by other code; record with nd::capture, and add "
      "your own kernels to it with nd::enqueue");
}

}  // namespace

stream::stream(priority level) : timeline_(new_timeline(level)) {}

stream::stream(std::shared_ptr<timeline> line) noexcept : timeline_(std::move(line)) {}

stream stream::borrow(cudaStream_t handle) {
  return stream(timeline::borrow(handle, current_device()));
}

stream stream::legacy() { return borrow(cudaStreamLegacy); }

stream stream::current() {
  timeline& line = current_timeline(current_device());
  if (is_capturing()) this_thread_target.capture->hand_out_stream();
  return stream(line.shared_from_this());
}

cudaStream_t stream::native_handle() const noexcept { return timeline_->handle(); }

device stream::gpu() const { return device(timeline_->device()); }

void stream::wait(const stream& other) const {
  refuse_in_capture("stream::wait", involves_other_streams);
  wait(event(other));
}

void stream::wait(const event& point) const {
  refuse_in_capture("stream::wait", involves_other_streams);
  const device_guard on(timeline_->device());
  wait_for_event(native_handle(), point.native_handle(), "stream::wait");
  timeline_->watch_faults(point.fault_records_);
}

void stream::synchronize() const {
  refuse_in_capture("stream::synchronize");
  timeline_->synchronize("stream::synchronize");
  release_all_finished();
}

bool stream::is_done() const {
  refuse_in_capture("stream::is_done", "asks about work that has not run");
  const device_guard on(timeline_->device());
  return is_ready(cudaStreamQuery(native_handle()), "stream::is_done");
}

bool operator==(const stream& a, const stream& b) noexcept {
  return a.native_handle() == b.native_handle() && a.timeline_->device() == b.timeline_->device();
}

stream_scope::stream_scope(const stream& target)
    : on_gpu_(target.gpu()), timeline_(target.timeline_), previous_(this_thread_target.scoped) {
  refuse_in_capture("stream_scope", involves_other_streams);
  if (timeline_->is_borrowed()) check_is_not_being_captured(*timeline_);
  // One handle, but a stream for each thread, so its ticks cannot be shared.
  if (timeline_->handle() == cudaStreamPerThread) {
    timeline_ = timeline::borrow(cudaStreamPerThread, timeline_->device());
  }
  this_thread_target.scoped = timeline_.get();
}

stream_scope::~stream_scope() {
  timeline_->cover_queued_work();
  this_thread_target.scoped = previous_;
}

event::event(timing clock) : event(stream::current(), clock) {}

event::event(const stream& on, timing clock) : clock_(clock), gpu_(on.gpu().native_handle()) {
  refuse_in_capture("event", "marks a point that a replay would not pass");
  const device_guard on_gpu(gpu_);
  handle_.reset(
      make_event(clock == timing::on ? cudaEventDefault : cudaEventDisableTiming).release(),
      [gpu = gpu_](cudaEvent_t handle) {
        const device_guard at_home(gpu);
        event_deleter()(handle);
      });
  check_cuda(cudaEventRecord(handle_.get(), on.native_handle()), "recording an event");
  fault_records_ = on.timeline_->watched_faults();
}

void event::synchronize() const {
  refuse_in_capture("event::synchronize");
  const trace_range traced("event::synchronize", trace_range::kind::wait);
  const device_guard on(gpu_);
  check_cuda(cudaEventSynchronize(handle_.get()), "event::synchronize");
  release_all_finished();
  report_gpu_faults(fault_records_);
}

bool event::is_done() const {
  const device_guard on(gpu_);
  return is_ready(cudaEventQuery(handle_.get()), "event::is_done");
}

double event::seconds_since(const event& start) const {
  if (clock_ == timing::off || start.clock_ == timing::off) {
    throw cuda_error("event::seconds_since: both events must be made with nd::timing::on",
                     cudaErrorInvalidResourceHandle);
  }
  start.synchronize();
  synchronize();
  const device_guard on(gpu_);
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start.handle_.get(), handle_.get()),
             "event::seconds_since");
  return 1e-3 * milliseconds;
}

void synchronize() {
  if (!gpu_available()) return;
  synchronize_device(current_device(), "synchronize");
  release_all_finished();
  report_gpu_faults(all_fault_records);
}

}  // namespace ndcuda
