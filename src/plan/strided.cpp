// Plans the contiguous and strided families.
#include <algorithm>
#include <cstdlib>

#include "base/integers.hpp"
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// Gathered lanes each hold an address and a register, so wide items of them gain nothing.
constexpr int max_gathered_lanes = 4;

// A row of fewer items than this wastes too many lanes at its ends.
constexpr int min_ragged_items = 8;

void choose_lanes(plan& chosen, int operation_count, const tuning& tuned) {
  const loop_nest& nest = chosen.nest;
  const nest_operand& output = nest.operands[0];
  kernel_form& form = chosen.form;
  form.lanes = widest_lanes(nest, operation_count, tuned);

  const auto has_whole_items = [&] {
    return nest.length(0, form.lane_rank) % form.lanes == 0 &&
           rows_start_aligned(nest, form.lane_rank, form.lanes);
  };
  while (!has_whole_items() && form.lane_rank < nest.rank &&
         nest.length(0, form.lane_rank) * output.item_size < tuned.long_row_bytes &&
         output.is_uniform(nest.extents, 0, form.lane_rank + 1)) {
    ++form.lane_rank;
  }
  const bool gathers = std::ranges::any_of(nest.operands, [&](const nest_operand& each) {
    return !each.is_uniform(nest.extents, 0, form.lane_rank);
  });
  if (gathers) form.lanes = std::min(form.lanes, max_gathered_lanes);
  while (form.lanes > 1 && form.lane_rank < nest.rank && !has_whole_items() &&
         nest.length(0, form.lane_rank) < std::int64_t{min_ragged_items} * form.lanes) {
    form.lanes /= 2;
  }
}

std::int64_t misaligned_inputs(const plan& chosen) {
  return std::count_if(chosen.operands.begin() + chosen.nest.output_count, chosen.operands.end(),
                       [](const operand_form& input) { return input.how == reach::unit; });
}

bool is_broadcast(const loop_nest& nest, const nest_operand& input) {
  return std::count(input.strides, input.strides + nest.rank, 0) > 0;
}

/// Whether an earlier input is the same array, a few steps away, as in a stencil.
bool has_earlier_twin(const plan& chosen, int operand) {
  const loop_nest& nest = chosen.nest;
  const nest_operand& input = nest.operands[operand];
  const std::int64_t outermost = nest.rank == 1 ? 1024 : std::abs(input.strides[nest.rank - 1]);
  for (int other = nest.output_count; other < operand; ++other) {
    if (chosen.operands[other].stride_class == chosen.operands[operand].stride_class &&
        std::abs(nest.operands[other].origin - input.origin) <= 8 * outermost * input.item_size) {
      return true;
    }
  }
  return false;
}

int wanted_unroll(const plan& chosen, const tuning& tuned) {
  const loop_nest& nest = chosen.nest;
  int streamed = 0;  // bytes for each element that reach memory, not just a cache
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& each = nest.operands[i];
    const bool is_cached = each.is_index || is_broadcast(nest, each) || has_earlier_twin(chosen, i);
    if (!is_cached) streamed += each.item_size;
  }
  // Twins share cache lines between rows, which a thread that takes more rows makes use of.
  const bool is_stencil = misaligned_inputs(chosen) >= tuned.stencil_inputs;
  int unroll = 1;
  while (unroll < tuned.max_unroll &&
         (is_stencil || unroll * chosen.form.lanes * streamed < tuned.bytes_in_flight))
    unroll *= 2;
  return unroll;
}

void count_items(plan& chosen, std::int64_t slack) {
  const loop_nest& nest = chosen.nest;
  const kernel_form& form = chosen.form;
  const std::int64_t per_row = divide_up(chosen.rows.length + slack, form.lanes);
  if (form.lane_rank < nest.rank)
    chosen.rows.items_per_row = make_divisor(per_row, form.has_wide_index);
  if (form.unrolls_rows) {
    const std::int64_t groups = divide_up(nest.extents[form.lane_rank], form.unroll);
    chosen.rows.row_groups = make_divisor(groups, form.has_wide_index);
    chosen.rows.items = per_row * groups * nest.length(form.lane_rank + 1, nest.rank);
    chosen.blocks = divide_up(chosen.rows.items, form.threads);
  } else {
    chosen.rows.items = per_row * nest.length(form.lane_rank, nest.rank);
    chosen.blocks = divide_up(chosen.rows.items, std::int64_t{form.threads} * form.unroll);
  }
}

}  // namespace

void plan_strided(plan& chosen, int operation_count, const tuning& tuned) {
  const loop_nest& nest = chosen.nest;
  kernel_form& form = chosen.form;
  if (nest.size() <= tuned.small_elements) {
    chosen.reason = "the arrays are small, so each thread takes one element";
    chosen.rows.length = nest.extents[0];
    count_items(chosen, 0);
    return;
  }

  choose_lanes(chosen, operation_count, tuned);
  std::int64_t slack = align_rows(chosen, tuned);
  choose_reaches(chosen);
  if (misaligned_inputs(chosen) >= tuned.stencil_inputs && form.lanes > tuned.stencil_lanes) {
    form.lanes = tuned.stencil_lanes;
    slack = align_rows(chosen, tuned);
    choose_reaches(chosen);
  }
  form.unroll = affordable_unroll(chosen, wanted_unroll(chosen, tuned), operation_count, tuned);
  form.unrolls_rows = form.unroll > 1 && form.lane_rank < nest.rank &&
                      chosen.rows.length * nest.operands[0].item_size >= tuned.long_row_bytes &&
                      nest.extents[form.lane_rank] >= std::int64_t{8} * form.unroll;
  count_items(chosen, slack);
  chosen.reason = nest.rank == 1        ? "the axes merge into one"
                  : form.lane_rank == 1 ? "the operands' strides keep the axes from merging"
                                        : "the rows are short, so vectors run across them";
}

}  // namespace ndcuda::detail
