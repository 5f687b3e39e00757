// How the values of a resident job relate to its rows.
#pragma once

#include "graph/job.hpp"

namespace ndcuda::detail {

struct row_use {
  /// A value for each element is early if a fold needs it, and else is computed after them all.
  bool is_early() const { return varies && needed.before; }
  bool is_late() const { return varies && !needed.before; }

  phases needed;
  bool varies = false;  ///< From one element of a row to the next.
  bool follows_fold = false;
};

/// One for each instruction.
list<row_use> row_uses_of(const job& work);

/// How much of a row the job's program leaves room for.
struct row_limits {
  int thread_elements;  ///< The most that a thread's registers hold beside the math.
  bool has_heavy_math;  ///< Each element takes so much that a thread should hold few of them.
  /// The most elements that stay on chip if the row runs across memory, where each thread of a warp
  /// has a row of its own.
  int longest_crossing_row;
};

row_limits row_limits_of(const job& work);

/// The bytes of its largest fold's state, in whole words.
int largest_state_of(const job& work);

inline constexpr int most_elements_per_row_thread = 32;

}  // namespace ndcuda::detail
