// The tree through which a scan's tiles pass on their totals. See kernels/lookback.cuh.
#pragma once

#include "plan/plan.hpp"

namespace ndcuda::detail {

struct scan_tree {
  i64 tiles;  ///< Of each line.
  i64 shift;  ///< Log2 of the branches.
  i64 kept_blocks;
  i64 block_lines;   ///< The kept items of each.
  i64 lines;         ///< Those of all.
  i64 line_bytes;    ///< Of a total.
  bool goes_across;  ///< Neighbouring blocks take neighbouring lines, not a line's next tile.
};

/// Gives a scan its scratch and launches, and `walk` what the kernel needs of them. Where the whole
/// tree would pass the allowed scratch, the launches take a section each, and use the same room.
void add_tree(plan& candidate, const job& work, const scan_tree& tree, team_walk& walk);

}  // namespace ndcuda::detail
