#include "profile/gpu_clock.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "cuda/device.hpp"
#include "profile/table.hpp"

namespace ndcuda::detail {
namespace {

// Asking about an event takes time, so intervals are left until they are likely to be over.
constexpr std::size_t unread_intervals = 256;
// More than CUDA lets one stream queue. Past this the oldest is waited for.
constexpr std::size_t max_intervals = 16384;

struct gpu_clocks {
  std::mutex mutex;
  pid_t process = getpid();
  std::deque<std::pair<gpu_interval, std::size_t>> charged;  // oldest first
  std::multimap<int, std::pair<cudaEvent_t, cudaEvent_t>> spare;
  int first_device = -1;
  bool has_stopped = false;
  double copy_speed = 0;
};

gpu_clocks& the_clocks() {
  static auto* const clocks = new gpu_clocks;
  return *clocks;
}

bool succeeds(cudaError_t status) {
  ignore_cuda_error(status);
  return status == cudaSuccess;
}

bool is_recorded(cudaEvent_t event, cudaStream_t on) noexcept {
  try {
    check_cuda(cudaEventRecord(event, on), "profiling");
    return true;
  } catch (const std::exception&) {
    return false;  // the work itself reports what is wrong
  }
}

double seconds_of(const gpu_interval& timed) {
  float milliseconds = 0;
  const bool is_known = succeeds(cudaEventSynchronize(timed.stop)) &&
                        succeeds(cudaEventElapsedTime(&milliseconds, timed.start, timed.stop));
  return is_known ? milliseconds / 1e3 : 0;
}

std::optional<gpu_interval> started_interval(gpu_clocks& clocks, cudaStream_t on, int device) {
  gpu_interval timed = {device, on, nullptr, nullptr};
  if (const auto spare = clocks.spare.extract(device)) {
    std::tie(timed.start, timed.stop) = spare.mapped();
  } else if (!succeeds(cudaEventCreate(&timed.start)) || !succeeds(cudaEventCreate(&timed.stop))) {
    return {};
  }
  return is_recorded(timed.start, on) ? std::optional(timed) : std::nullopt;
}

void read_oldest(gpu_clocks& clocks) {
  const auto [timed, row] = clocks.charged.front();
  clocks.charged.pop_front();
  const device_guard on(timed.device);
  add_gpu_seconds(row, seconds_of(timed));
  clocks.spare.emplace(timed.device, std::pair(timed.start, timed.stop));
}

double measured_copy_speed(gpu_clocks& clocks) {
  constexpr std::size_t bytes = std::size_t{256} << 20;  // several times any GPU's cache
  const device_guard on(clocks.first_device);
  void* block = nullptr;
  if (!succeeds(cudaMalloc(&block, 2 * bytes))) return 0;
  double best = 0;
  for (int trial = 0; trial < 4; ++trial) {
    const auto timed = started_interval(clocks, cudaStreamLegacy, clocks.first_device);
    if (!timed) break;
    ignore_cuda_error(cudaMemcpyAsync(block, static_cast<char*>(block) + bytes, bytes,
                                      cudaMemcpyDeviceToDevice, cudaStreamLegacy));
    end_interval(*timed);
    // The first copy only keeps the GPU busy while the next is queued.
    if (trial == 0) continue;
    if (const double seconds = seconds_of(*timed); seconds > 0)
      best = std::max(best, 2 * bytes / seconds);
  }
  ignore_cuda_error(cudaFree(block));
  return best;
}

}  // namespace

std::optional<gpu_interval> begin_interval(cudaStream_t on, int device) noexcept {
  gpu_clocks& clocks = the_clocks();
  const std::scoped_lock lock(clocks.mutex);
  if (clocks.has_stopped) return {};
  if (clocks.first_device < 0) {
    clocks.first_device = device;
    // CUDA shuts down before the report is printed, if it was started after the first call.
    static_cast<void>(std::atexit([] { stop_gpu_clocks(); }));
  }
  return started_interval(clocks, on, device);
}

void end_interval(const gpu_interval& timed) noexcept { is_recorded(timed.stop, timed.stream); }

void charge_interval(const gpu_interval& timed, std::size_t row) {
  gpu_clocks& clocks = the_clocks();
  const std::scoped_lock lock(clocks.mutex);
  clocks.charged.emplace_back(timed, row);
  while (clocks.charged.size() > unread_intervals) {
    const gpu_interval& oldest = clocks.charged.front().first;
    const device_guard on(oldest.device);
    if (clocks.charged.size() < max_intervals && cudaEventQuery(oldest.stop) == cudaErrorNotReady)
      break;
    read_oldest(clocks);
  }
}

double stop_gpu_clocks() {
  gpu_clocks& clocks = the_clocks();
  if (getpid() != clocks.process) return 0;
  const std::scoped_lock lock(clocks.mutex);
  if (!std::exchange(clocks.has_stopped, true) && clocks.first_device >= 0) {
    while (!clocks.charged.empty()) read_oldest(clocks);
    clocks.copy_speed = measured_copy_speed(clocks);
  }
  return clocks.copy_speed;
}

}  // namespace ndcuda::detail
