// Where this thread's work goes: a stream, or a capture.
#pragma once

#include <functional>
#include <mutex>
#include <shared_mutex>

#include "cuda/timeline.hpp"

namespace ndcuda::detail {

class recording;

/// It has no destructor, so that destructors of other thread-locals can still use it.
struct thread_target {
  timeline* scoped = nullptr;    ///< The innermost `stream_scope`'s.
  timeline* captured = nullptr;  ///< Set together with `capture`.
  recording* capture = nullptr;
};
inline constinit thread_local thread_target this_thread_target;

/// The stream that runs this thread's work on a GPU, even inside a capture.
timeline& running_timeline(int device);

/// As `running_timeline`, but inside a capture it is the stream that records.
timeline& current_timeline(int device);

/// Throws `capture_error` inside a capture. `why` completes the sentence "it ...".
void refuse_in_capture(const char* operation, const char* why = "waits for the GPU");

/// Waits for every stream of a GPU.
void synchronize_device(int device, const char* operation);

/// Calls `work`, which may wait for a whole GPU, once other threads' captures on it have ended.
/// This thread's own capture is paused meanwhile.
void run_outside_captures(int device, const char* operation, const std::function<void()>& work);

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
