// Tells profilers what the library is doing: NVTX ranges in the domain "ndcuda", and the table that
// NDCUDA_PROFILE prints at exit.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

struct profiled_call;

/// Null unless NDCUDA_PROFILE is on and the thread is inside a range.
inline constinit thread_local profiled_call* this_thread_call = nullptr;

/// Until the first range finds that neither NDCUDA_PROFILE nor any tool is listening.
inline constinit std::atomic<bool> may_be_traced = true;

/// The outermost range of a thread is one call in a row of the profile. What happens inside it,
/// other ranges included, is added to that row.
class trace_range {
 public:
  enum class kind : std::uint8_t {
    work,
    compilation,
    wait,    ///< For the GPU.
    no_row,  ///< For NVTX alone. Statements inside it have rows of their own.
  };

  /// Throws `error` if NDCUDA_PROFILE cannot be understood.
  explicit trace_range(const char* name, kind what = kind::work) : what_(what) {
    if (may_be_traced.load(std::memory_order_relaxed)) [[unlikely]]
      open(name);
  }
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range() {
    if (is_open_) [[unlikely]]
      close();
  }

  /// These say what the call works on, if the range is the outermost.
  template <class... Subject>
  void describe(const Subject&... subject) const {
    if (is_outermost_) [[unlikely]]
      describe_call(subject...);
  }

 private:
  void open(const char* name);
  void close() noexcept;

  static void describe_call(std::span<const assignment> statement, memory_kind where);
  static void describe_call(const node_ptr& effect, memory_kind where);
  static void describe_call(const node_ptr& value);
  static void describe_call(int_span shape);
  static void describe_call(std::string_view subject);

  kind what_;
  bool is_open_ = false;
  bool is_outermost_ = false;
  std::chrono::steady_clock::time_point start_;  // if it has something to time
};

/// Adds the GPU's time for what is queued in its scope to the thread's call, if there is one.
class gpu_time_scope {
 public:
  gpu_time_scope(cudaStream_t on, int device) noexcept {
    if (this_thread_call != nullptr) [[unlikely]]
      start(on, device);
  }
  gpu_time_scope(const gpu_time_scope&) = delete;
  gpu_time_scope& operator=(const gpu_time_scope&) = delete;
  ~gpu_time_scope() {
    if (is_timing_) [[unlikely]]
      stop();
  }

 private:
  void start(cudaStream_t on, int device) noexcept;
  static void stop() noexcept;

  bool is_timing_ = false;
};

/// Counts a temporary for the thread's call.
void profile_temporary() noexcept;

struct loop_report {
  const char* call;  ///< "iterate" or "iterate_while".
  std::int64_t plain_steps = 0;
  std::int64_t replayed_steps = 0;  ///< Negative if only the GPU knows.
  std::string_view why_plain;  ///< Completes "it stayed a plain loop because ...", or is empty.
};

/// Call it once, as a loop ends. It does nothing unless NDCUDA_PROFILE is on.
void profile_loop(const loop_report& loop);

}  // namespace ndcuda::detail
