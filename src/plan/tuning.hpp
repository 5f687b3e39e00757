// The switches with which tests and benchmarks steer the planner.
#pragma once

#include <cstdint>
#include <string_view>

#include "plan/target.hpp"

namespace ndcuda::detail {

struct tuning {
  /// Up to this many elements, launch overhead hides any layout, so one plain kernel serves all.
  std::int64_t small_elements = 32768;
  /// Offsets and counts that reach this need 64-bit arithmetic. The margin covers idle lanes.
  std::int64_t narrow_index_limit = (std::int64_t{1} << 31) - (1 << 20);
  /// The shared memory that a brick should take. With more, only four would share one of Hopper's
  /// multiprocessors.
  int brick_bytes = 45000;
  /// A limit beside the one that follows from a fold's input.
  std::int64_t most_scratch = std::int64_t{1} << 62;
  /// "family" or "family variant": the candidate to take wherever it is proposed.
  std::string_view forced;
  /// Stands in for the real GPU, which then runs kernels from PTX.
  const target* pretended = nullptr;

  bool operator==(const tuning&) const = default;
};

/// The values in force. They may change only while no statement is running.
inline constinit tuning current_tuning;

}  // namespace ndcuda::detail
