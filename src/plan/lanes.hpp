// The rules about lanes that every kernel family shares.
#pragma once

#include "plan/plan.hpp"

namespace ndcuda::detail {

/// The limit on a thread's lanes times the operations on each.
inline constexpr int code_budget = 512;

/// The most lanes that a 16-byte access, the registers and a sensible code size allow.
int widest_lanes(const loop_nest& nest, const job& work);

/// The most lanes that keep an input's evenly spaced elements within a few cache lines of a warp.
int lanes_for_step(const nest_operand& input);

/// Halves `unroll` until the same budgets allow it.
int affordable_unroll(const plan& candidate, const job& work, int unroll);

/// Whether each of the guide's rows starts on a multiple of `elements`, a power of two.
bool rows_start_aligned(const loop_nest& nest, int lane_rank, i64 elements);

/// Sets the row length and the phase mask. Rows of `long_bytes` move back to a sector's boundary.
void align_rows(plan& candidate, int long_bytes);

/// Picks the reach of each operand that is not staged.
void choose_reaches(plan& candidate);

/// Lets the inputs that are interleaved in memory share their loads.
void join_records(plan& candidate);

/// The bytes that a fold's partial results may take.
i64 allowed_scratch(const loop_nest& nest, const job& work);

}  // namespace ndcuda::detail
