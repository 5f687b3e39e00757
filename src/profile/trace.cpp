#include "profile/trace.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "graph/deferred_slices.hpp"
#include "profile/formulas.hpp"
#include "profile/gpu_clock.hpp"
#include "profile/table.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

namespace ndcuda::detail {

struct profiled_call {
  profile_row row;
  std::vector<gpu_interval> intervals;
  bool is_timing_gpu = false;
  bool is_compiling = false;
};

namespace {

#if __has_include(<nvtx3/nvToolsExt.h>)

nvtxDomainHandle_t trace_domain() noexcept {
  static nvtxDomainRegistration_st* const handle = nvtxDomainCreateA("ndcuda");
  return handle;
}

bool has_nvtx_tool() noexcept { return trace_domain() != nullptr; }

void push_nvtx_range(const char* name) noexcept {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  nvtxDomainRangePushEx(trace_domain(), &attributes);
}

void pop_nvtx_range() noexcept { nvtxDomainRangePop(trace_domain()); }

#else  // NVTX is an optional part of the toolkit.

bool has_nvtx_tool() noexcept { return false; }
void push_nvtx_range(const char* /*name*/) noexcept {}
void pop_nvtx_range() noexcept {}

#endif

using profile_clock = std::chrono::steady_clock;

bool is_profiling() {
  static const bool is_on = switch_setting("NDCUDA_PROFILE");
  return is_on;
}

double seconds_since(profile_clock::time_point start) {
  return std::chrono::duration<double>(profile_clock::now() - start).count();
}

void begin_call(const char* name) {
  auto call = std::make_unique<profiled_call>();
  call->row.stack = current_stack();
  call->row.subject = name;
  call->row.totals.calls = 1;
  this_thread_call = call.release();
}

void end_call(double seconds) noexcept {
  const std::unique_ptr<profiled_call> call(std::exchange(this_thread_call, nullptr));
  call_totals& totals = call->row.totals;
  totals.cpu_seconds += seconds - totals.compile_seconds;
  if (call->intervals.empty()) totals.bytes = 0;
  try {
    if (is_capturing()) call->row.subject.insert(0, "recorded: ");
    const std::size_t row = add_to_profile(call->row);
    for (const gpu_interval& timed : call->intervals) charge_interval(timed, row);
  } catch (const std::bad_alloc&) {
    // Ignore it: the call goes uncounted.
  }
}

void set_shape(int_span shape) {
  call_totals& totals = this_thread_call->row.totals;
  totals.shape.assign(shape.begin(), shape.end());
  totals.has_shape = true;
}

/// The time that it takes is the profile's own, and is taken off the call's.
void describe_math(const std::string& prefix, std::span<const assignment> statement, bool is_pass) {
  const auto start = profile_clock::now();
  profile_row& row = this_thread_call->row;
  row.subject = prefix + formula_of(statement);
  set_shape(largest_shape(statement));
  if (is_pass) row.totals.bytes = bytes_moved_by(statement);
  row.totals.cpu_seconds -= seconds_since(start);
}

}  // namespace

void trace_range::open(const char* name) {
  if (!is_profiling() && !has_nvtx_tool()) {
    may_be_traced = false;
    return;
  }
  const kind what = what_;
  if (is_profiling() && what != kind::no_row) [[unlikely]] {
    is_outermost_ = this_thread_call == nullptr;
    if (is_outermost_) begin_call(name);
    if (what == kind::wait) ++this_thread_call->row.totals.waits;
    if (what == kind::compilation && std::exchange(this_thread_call->is_compiling, true))
      what_ = kind::work;  // an enclosing range counts its time
    start_ = profile_clock::now();
  }
  push_nvtx_range(name);
  is_open_ = true;
}

void trace_range::close() noexcept {
  pop_nvtx_range();
  if (this_thread_call == nullptr) [[likely]]
    return;
  const double seconds = seconds_since(start_);
  if (what_ == kind::compilation) {
    this_thread_call->row.totals.compile_seconds += seconds;
    this_thread_call->is_compiling = false;
  }
  if (is_outermost_) end_call(seconds);
}

void trace_range::describe_call(std::span<const assignment> statement, memory_kind where) {
  if (statement.empty()) return;
  describe_math(runs_on_gpu(where) ? "" : "host: ", with_slices_applied(statement), true);
}

void trace_range::describe_call(const node_ptr& effect, memory_kind where) {
  describe_call(std::array{assignment{{}, effect}}, where);
}

void trace_range::describe_call(const node_ptr& value) {
  describe_math(this_thread_call->row.subject + ": ", std::array{assignment{{}, value}}, false);
}

void trace_range::describe_call(int_span shape) { set_shape(shape); }

void trace_range::describe_call(std::string_view subject) {
  this_thread_call->row.subject.append(": ").append(subject);
}

void gpu_time_scope::start(cudaStream_t on, int device) noexcept {
  profiled_call& call = *this_thread_call;
  if (call.is_timing_gpu || is_capturing()) return;
  const std::optional<gpu_interval> timed = begin_interval(on, device);
  if (timed) call.intervals.push_back(*timed);
  is_timing_ = call.is_timing_gpu = timed.has_value();
}

void gpu_time_scope::stop() noexcept {
  end_interval(this_thread_call->intervals.back());
  this_thread_call->is_timing_gpu = false;
}

void profile_temporary() noexcept {
  if (this_thread_call != nullptr) ++this_thread_call->row.totals.temporaries;
}

void profile_loop(const loop_report& loop) {
  if (!is_profiling()) return;
  profile_row row = {current_stack(), loop.call, true, {}};
  if (!loop.why_plain.empty()) row.subject += text(" stayed a plain loop because ", loop.why_plain);
  if (loop.replayed_steps < 0) row.subject += " went on until the GPU ended it";
  row.totals.calls = 1;
  row.totals.plain_steps = loop.plain_steps;
  row.totals.replayed_steps = std::max<std::int64_t>(loop.replayed_steps, 0);
  add_to_profile(row);
}

}  // namespace ndcuda::detail
