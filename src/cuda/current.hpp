// Where this thread's work goes: a stream, or a recording.
#pragma once

#include <functional>
#include <mutex>
#include <shared_mutex>

#include "cuda/timeline.hpp"

namespace ndcuda::detail {

class rebinding_log;
class recording;
class step_watch;

/// It has no destructor, so that destructors of other thread-locals can still use it.
struct thread_target {
  timeline* scoped = nullptr;  ///< The innermost `stream_scope`'s.
  recording* capture = nullptr;
  step_watch* watch = nullptr;          ///< The innermost loop's.
  rebinding_log* rebindings = nullptr;  ///< The newest.
  bool is_in_call = false;              ///< Inside a `described_call`.
};
inline constinit thread_local thread_target this_thread_target;

/// The stream that runs this thread's work on a GPU, even inside a capture.
timeline& running_timeline(int device);

/// As `running_timeline`, but inside a capture it is the stream that records.
timeline& current_timeline(int device);

/// Throws `capture_error` inside a capture. Inside a loop it ends any recording, so that the caller
/// goes on for real. `why` completes the sentence "it ...".
void refuse_in_capture(const char* operation, const char* why = "waits for the GPU");

/// Waits for every stream of a GPU.
void synchronize_device(int device, const char* operation);

/// Calls `work`, which may wait for a whole GPU, once other threads' captures on it have ended.
/// This thread's own capture is paused meanwhile.
void run_outside_captures(int device, const std::function<void()>& work);

// What those need of src/recording.
timeline& recording_timeline(int device);
void pause_recording_for(const std::function<void()>& work);
void stop_replaying(const char* operation, const char* why);

/// Held during a capture, which waiting for or marking its whole GPU from any thread would end.
class capture_permit {
 public:
  explicit capture_permit(int device);
  capture_permit(const capture_permit&) = delete;
  capture_permit& operator=(const capture_permit&) = delete;
  ~capture_permit();

 private:
  int device_;
  std::shared_lock<std::shared_mutex> no_device_waits_;
};

/// Keeps captures from beginning on a GPU. It owns nothing if, and only if, one is under way.
std::unique_lock<std::mutex> try_hold_off_captures(int device);

}  // namespace ndcuda::detail
