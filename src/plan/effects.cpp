#include "plan/effects.hpp"

#include "graph/fusion.hpp"
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

constexpr int max_unroll = 8;

bool is_affordable(const plan& made, const job& work, int most_words) {
  i64 words = 0;
  for (const nest_operand& input : made.nest.inputs()) {
    const i64 lanes = input.strides[0] == 0 ? 1 : made.lanes;
    const i64 bytes = std::max(input.element_size, std::abs(input.strides[0]) > 1 ? 4 : 1);
    if (!input.is_index) words += divide_up(lanes * bytes, 4);
  }
  return words * made.unroll <= most_words &&
         (instructions_in(work) + 4) * made.lanes * made.unroll <= code_budget;
}

}  // namespace

int largest_operand(const job& work) {
  const auto bytes = [&](const job_operand& input) {
    return distinct_elements(work, input) * size_of(input.type);
  };
  const auto largest = std::ranges::max_element(work.inputs, {}, bytes);
  if (largest == work.inputs.end() || bytes(*largest) == 0) return 0;
  return static_cast<int>(std::ssize(work.outputs) + (largest - work.inputs.begin()));
}

void plan_items(plan& made, const job& work, int most_lanes, int most_words, i64 min_ragged_items) {
  const loop_nest& nest = made.nest;
  const i64 row = made.rows.length = nest.extents[0];
  made.style = program_style::effects;
  made.lanes = most_lanes;
  for (const nest_operand& input : nest.inputs()) {
    const i64 step = std::abs(input.byte_stride(0));
    if (input.is_index || step == 0 || step >= cache_line_bytes) continue;
    made.lanes = std::min({made.lanes, vector_bytes / input.element_size, lanes_for_step(input)});
  }
  const auto moves_back = [&] {
    const nest_operand& guide = nest.guiding();
    return !guide.is_index && guide.strides[0] == 1 && !rows_start_aligned(nest, 1, made.lanes);
  };
  const auto is_ragged = [&] { return row % made.lanes != 0 || moves_back(); };
  while (made.lanes > 1 && (!is_affordable(made, work, most_words) ||
                            (is_ragged() && row < min_ragged_items * made.lanes))) {
    made.lanes /= 2;
  }
  made.unroll = max_unroll;
  while (made.unroll > 1 && !is_affordable(made, work, most_words)) made.unroll /= 2;

  made.has_whole_items = made.lanes == 1 || (nest.rank > 1 && !is_ragged());
  made.rows.phase_mask = moves_back() ? made.lanes - 1 : 0;
  const i64 per_row = divide_up(row + made.rows.phase_mask, made.lanes);
  made.rows.items_per_row = make_divisor(per_row, made.has_wide_index);
  made.rows.items = per_row * nest.length(1, nest.rank);
  choose_reaches(made);
  join_records(made);
}

}  // namespace ndcuda::detail
