// Decides which reductions become elementwise math, and which of those join the jobs that read
// them.
#pragma once

#include <cstdint>

#include "graph/schedule.hpp"

namespace ndcuda::detail {

/// The most elements that may go into each result of an unrolled reduction.
struct unrolling_limits {
  std::int64_t on_gpu = 16;
  /// Sliding windows share their elements, which only unrolled reads can make use of.
  std::int64_t in_gpu_window = 128;
  /// The CPU's own folds take four elements at once, which is quicker wherever there are four.
  std::int64_t on_cpu = 3;

  bool operator==(const unrolling_limits&) const = default;
};

/// The values in force. Tests change them, while no statement is running.
inline constinit unrolling_limits current_unrolling_limits;

/// It comes before the search for overlap, since it makes jobs read their arrays later.
void unroll_short_axes(schedule& planned, bool on_gpu);

}  // namespace ndcuda::detail
