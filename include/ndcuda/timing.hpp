// Timing work on the GPU. See docs/tuning.md.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <vector>

namespace ndcuda {

/// How `measure` times its work.
struct timing_options {
  /// Read plus written by one call. With it, the result has a speed and a share of copy speed.
  std::int64_t bytes = 0;
  int samples = 9;
  int warm_up_calls = 1;  ///< Not timed. The first compiles what the work needs.
  /// A sample is as many calls back to back as take about this long, from 1 to `max_calls`.
  double sample_seconds = 4e-3;
  int max_calls = 100;
  /// Evicts the L2 cache before each call. This makes each sample a single call.
  bool flush_l2 = false;
  /// Runs before each call, and is not timed. This too makes each sample a single call.
  std::function<void()> before_each{};
};

/// The GPU's time for one call.
struct timing_result {
  double seconds = 0;             ///< The median of the samples.
  double spread = 0;              ///< Their interquartile range, as a fraction of the median.
  std::vector<double> samples{};  ///< In the order taken.
  int calls_per_sample = 0;
  double bytes_per_second = 0;  ///< Zero without `timing_options::bytes`.
  double share_of_copy = 0;     ///< `bytes_per_second` over `copy_speed()`.
};

/// Times what `work` queues on the current stream, between events, and waits for it.
timing_result measure(const std::function<void()>& work, const timing_options& options = {});

/// The bytes read plus written in a second by a copy of 256 MiB within the current GPU. The first
/// call measures it, and needs 512 MiB for that.
double copy_speed();

/// As in "183.2 us, spread 0.4%, 2930 GB/s, 0.97 of copy speed".
std::ostream& operator<<(std::ostream& out, const timing_result& result);

}  // namespace ndcuda
