#include "plan/lanes.hpp"

#include <algorithm>

#include "base/integers.hpp"

namespace ndcuda::detail {
namespace {

bool fits_budgets(const loop_nest& nest, int lanes, int unroll, int operation_count,
                  const tuning& tuned) {
  std::int64_t words = 0;
  for (const nest_operand& input : nest.inputs()) {
    if (!input.is_index) words += divide_up(std::int64_t{input.item_size} * lanes, 4);
  }
  return words * unroll <= tuned.register_budget &&
         (operation_count + nest.operands.size()) * lanes * unroll <= tuned.code_budget;
}

/// Whether an operand's items are aligned vectors. If rows move back, they follow the guide's.
bool is_in_phase(const plan& chosen, const nest_operand& array) {
  const nest_operand& guide = chosen.nest.operands[chosen.nest.guide];
  const std::int64_t follows = chosen.rows.phase_mask == 0 ? 0 : 1;
  const std::int64_t mask = chosen.form.lanes - 1;
  if (((array.origin / array.item_size - follows * guide.origin / guide.item_size) & mask) != 0)
    return false;
  for (int axis = chosen.form.lane_rank; axis < chosen.nest.rank; ++axis) {
    if (((array.strides[axis] - follows * guide.strides[axis]) & mask) != 0) return false;
  }
  return true;
}

reach lane_reach_of(const plan& chosen, const nest_operand& array, bool is_output) {
  const int lanes = chosen.form.lanes;
  if (!array.is_uniform(chosen.nest.extents, 0, chosen.form.lane_rank)) return reach::gathered;
  const std::int64_t stride = array.strides[0];
  if (stride == 0 && !is_output) return reach::splat;
  if (array.is_index || (stride != 1 && stride != -1)) return reach::strided;

  const bool may_move_vectors = lanes > 1 && lanes * array.item_size <= vector_bytes &&
                                (is_output || array.has_readable_ends);
  if (stride == 1 && may_move_vectors && is_in_phase(chosen, array)) return reach::aligned;
  // Words and larger are as quick to load one by one as to shift into place.
  if (may_move_vectors && !is_output && array.item_size < 4 && array.item_size * lanes >= 4) {
    return stride == 1 ? reach::shifted : reach::reversed;
  }
  return stride == 1 ? reach::unit : reach::strided;
}

}  // namespace

int widest_lanes(const loop_nest& nest, int operation_count, const tuning& tuned) {
  if (nest.operands[0].strides[0] != 1) return 1;
  int lanes = tuned.max_lanes;
  for (const nest_operand& each : nest.operands) {
    if (!each.is_index) lanes = std::min(lanes, vector_bytes / each.item_size);
  }
  while (lanes > 1 && !fits_budgets(nest, lanes, 1, operation_count, tuned)) lanes /= 2;
  return lanes;
}

int affordable_unroll(const plan& chosen, int unroll, int operation_count, const tuning& tuned) {
  while (unroll > 1 &&
         !fits_budgets(chosen.nest, chosen.form.lanes, unroll, operation_count, tuned)) {
    unroll /= 2;
  }
  return unroll;
}

bool rows_start_aligned(const loop_nest& nest, int lane_rank, std::int64_t elements) {
  const nest_operand& guide = nest.operands[nest.guide];
  const std::int64_t mask = elements - 1;
  return (guide.origin / guide.item_size & mask) == 0 &&
         std::all_of(guide.strides + lane_rank, guide.strides + nest.rank,
                     [mask](std::int64_t stride) { return (stride & mask) == 0; });
}

std::int64_t align_rows(plan& chosen, const tuning& tuned) {
  const nest_operand& output = chosen.nest.operands[0];
  chosen.rows.length = chosen.nest.length(0, chosen.form.lane_rank);
  const int long_bytes = chosen.form.is_tiled ? tuned.aligned_tile_row_bytes : tuned.long_row_bytes;
  const bool is_long =
      output.strides[0] == 1 && chosen.rows.length * output.item_size >= long_bytes;
  const std::int64_t alignment =
      std::max(chosen.form.lanes, is_long ? tuned.store_alignment / output.item_size : 1);
  const bool is_aligned = rows_start_aligned(chosen.nest, chosen.form.lane_rank, alignment);
  return chosen.rows.phase_mask = is_aligned ? 0 : alignment - 1;
}

std::int64_t allowed_scratch(const loop_nest& nest, const tuning& tuned) {
  return std::max(nest.size() / 101 * nest.operands[nest.guide].item_size,
                  tuned.free_scratch_bytes);
}

void choose_reaches(plan& chosen) {
  for (int i = 0; i < chosen.operands.size(); ++i) {
    if (is_staged(chosen.operands[i].how)) continue;
    chosen.operands[i].how =
        lane_reach_of(chosen, chosen.nest.operands[i], i < chosen.nest.output_count);
  }
}

}  // namespace ndcuda::detail
