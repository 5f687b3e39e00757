// The rules about lanes that every kernel family shares.
#pragma once

#include <cstdint>
#include <optional>

#include "plan/plan.hpp"

namespace ndcuda::detail {

inline constexpr int vector_bytes = 16;
inline constexpr int sector_bytes = 32;
inline constexpr int line_bytes = 128;
inline constexpr int bank_row_bytes = 128;
inline constexpr int warp_size = 32;

/// The most lanes that a 16-byte access, the registers and a sensible code size allow.
int widest_lanes(const loop_nest& nest, int operation_count, const tuning& tuned);

/// Halves `unroll` until the same budgets allow it.
int affordable_unroll(const plan& chosen, int unroll, int operation_count, const tuning& tuned);

/// Whether each of the guide's rows starts on a multiple of `elements`, a power of two.
bool rows_start_aligned(const loop_nest& nest, int lane_rank, std::int64_t elements);

/// Sets the row length and the phase mask from the lanes. Returns the most that a row can move
/// back.
std::int64_t align_rows(plan& chosen, const tuning& tuned);

/// Picks the reach of each operand that is not staged.
void choose_reaches(plan& chosen);

/// The bytes that a reduction's partial results may take.
std::int64_t allowed_scratch(const loop_nest& nest, const tuning& tuned);

void plan_strided(plan& chosen, int operation_count, const tuning& tuned);

void plan_teams(plan& chosen, const job& work, const tuning& tuned);

/// Changes nothing and returns false where tiles would not help.
bool plan_tiled(plan& chosen, int operation_count, const tuning& tuned);

/// Judges a finished plan of another family.
bool would_gain_from_bricks(const plan& chosen, const job& work, const tuning& tuned);
/// With fewer blocks than this, they would lose to it after all.
int fewest_useful_bricks(const plan& chosen, const job& work, const tuning& tuned);

/// Empty where bricks cannot serve.
std::optional<plan> plan_bricks(const plan& unshaped, const job& work, const tuning& tuned);

/// What `plan_bricks` does when it remembers no such layout. Whatever this reads must be in the key
/// in brick_memory.cpp.
std::optional<plan> search_bricks(const plan& chosen, const job& work, const tuning& tuned);

}  // namespace ndcuda::detail
