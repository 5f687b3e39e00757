// Streams and events. Arrays are ordered across streams without either; see docs/streams.md.
#pragma once

#include <cstdint>
#include <memory>

#include "ndcuda/device.hpp"

struct CUstream_st;  // cudaStream_t points to one
struct CUevent_st;   // and cudaEvent_t

namespace ndcuda {
namespace detail {
class timeline;
struct stream_access;
}  // namespace detail

class event;

/// When two streams have kernels ready, the GPU prefers the higher priority.
enum class priority { normal, high };

/// A queue of GPU work. Copies name the same stream, and it may be dropped while work is queued.
class stream {
 public:
  /// A new stream on the current GPU. It does not synchronise with the legacy stream.
  explicit stream(priority level = priority::normal);

  // There are no moves, so a stream is never empty.
  stream(const stream&) = default;
  stream& operator=(const stream&) = default;
  ~stream() = default;

  /// Someone else's `cudaStream_t`, where null means the legacy stream. It must outlive each
  /// `stream_scope` that names it, and is otherwise touched only by the members below.
  static stream borrow(CUstream_st* handle);

  /// CUDA's legacy stream on the current GPU.
  static stream legacy();

  /// Where this thread's work goes: the innermost `stream_scope`'s stream, or the legacy one.
  static stream current();

  /// The `cudaStream_t`.
  CUstream_st* native_handle() const noexcept;
  /// The GPU that it belongs to.
  device gpu() const;

  /// Makes later work on this stream wait for what `other` holds now. The CPU does not wait.
  void wait(const stream& other) const;
  void wait(const event& point) const;

  /// Waits for everything queued so far.
  void synchronize() const;
  /// Whether all of that has finished. It does not wait.
  bool is_done() const;

  friend bool operator==(const stream& a, const stream& b) noexcept;

 private:
  friend class event;
  friend class stream_scope;
  friend struct detail::stream_access;
  explicit stream(std::shared_ptr<detail::timeline> line) noexcept;

  std::shared_ptr<detail::timeline> timeline_;
};

/// Sends this thread's work to a stream, and makes its GPU current, until the scope ends.
class [[nodiscard]] stream_scope {
 public:
  explicit stream_scope(const stream& target);
  stream_scope(const stream_scope&) = delete;
  stream_scope& operator=(const stream_scope&) = delete;
  ~stream_scope();

 private:
  device_scope on_gpu_;
  std::shared_ptr<detail::timeline> timeline_;
  detail::timeline* previous_;
};

/// An event that can be timed costs a little more to record and to wait for.
enum class timing { off, on };

/// A point in a stream: the end of what it held when the event was made. Copies name the same one.
class event {
 public:
  /// Records on the current stream.
  explicit event(timing clock = timing::off);
  /// Records on `on`.
  explicit event(const stream& on, timing clock = timing::off);

  // There are no moves, so an event is never empty.
  event(const event&) = default;
  event& operator=(const event&) = default;
  ~event() = default;

  /// The `cudaEvent_t`.
  CUevent_st* native_handle() const noexcept { return handle_.get(); }

  /// Waits until the stream reaches this point.
  void synchronize() const;
  /// Whether it has. It does not wait.
  bool is_done() const;

  /// Waits for both events, which need `timing::on`, and returns the GPU's time between them.
  double seconds_since(const event& start) const;

 private:
  friend class stream;

  std::shared_ptr<CUevent_st> handle_;
  std::uint64_t fault_records_ = 0;  // of the index errors that waiting for it reports
  timing clock_;
  int gpu_;
};

}  // namespace ndcuda
