// Lets several rounds of a loop share a kernel, where a round is one statement.
#pragma once

#include <cstdint>
#include <optional>

#include "recording/recorded_work.hpp"

namespace ndcuda::detail {

struct joined_rounds {
  /// It takes the place of the loop's first `loop.end` steps, and counts them from 0.
  recorded_loop loop;
  node_ptr step;  ///< The `replayed` leaf for that count, which the recording must be told of.
};

/// For a loop whose statements have been merged, and not yet scheduled.
std::optional<joined_rounds> join_rounds(const recorded_loop& loop);

}  // namespace ndcuda::detail
