// How the values of a resident job relate to its rows.
#pragma once

#include "graph/job.hpp"

namespace ndcuda::detail {

struct row_use {
  bool varies = false;  ///< From one element of a row to the next.
  bool follows_fold = false;
};

/// One for each instruction.
list<row_use> row_uses_of(const job& work);

/// The most elements of a row that a thread's registers hold beside the math.
int elements_per_row_thread(const job& work);

/// Whether each element takes so much math that a thread should hold few of them.
bool has_heavy_row_math(const job& work);

/// The most elements of a row that stay on chip if it runs across memory, where each thread of a
/// warp has a row of its own.
int longest_crossing_row(const job& work);

/// The bytes of its largest fold's state, in whole words.
int largest_state_of(const job& work);

inline constexpr int most_elements_per_row_thread = 32;

}  // namespace ndcuda::detail
