// Proposes the contiguous and strided families, whose operands move straight to and from registers.
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// Distinct bytes that each thread should read and write, to cover memory latency. A GPU also cannot
// start blocks fast enough to run at full speed on fewer.
constexpr int bytes_in_flight = 32;
constexpr int max_strided_unroll = 4;

// Rows this long are walked one by one. Shorter ones are joined where the output allows it.
constexpr int long_row_bytes = 1024;

// Gathered lanes each hold an address and a register, so wide items of them gain nothing.
constexpr int max_gathered_lanes = 4;

// A row of fewer items than this wastes too many lanes at its ends.
constexpr int min_ragged_row_items = 8;

bool is_contiguous(const loop_nest& nest) {
  return nest.rank == 1 && std::ranges::all_of(nest.operands, [](const nest_operand& each) {
           return each.is_index || each.strides[0] == 0 || each.strides[0] == 1;
         });
}

void fit_lanes_to_rows(plan& made, bool joins_rows) {
  const loop_nest& nest = made.nest;
  const auto row = [&] { return nest.length(0, made.lane_rank); };
  const auto has_cut_rows = [&] {
    return made.lane_rank < nest.rank &&
           (row() % made.lanes != 0 || !rows_start_aligned(nest, made.lane_rank, made.lanes));
  };
  const auto may_lengthen_rows = [&] {
    return row() * nest.output().element_size < long_row_bytes &&
           nest.output().is_uniform(nest.extents, 0, made.lane_rank + 1);
  };
  while (joins_rows && has_cut_rows() && may_lengthen_rows()) ++made.lane_rank;
  for (const nest_operand& each : nest.operands) {
    if (!each.is_uniform(nest.extents, 0, made.lane_rank))
      made.lanes = std::min(made.lanes, max_gathered_lanes);
  }
  while (has_cut_rows() && row() < i64{min_ragged_row_items} * made.lanes) made.lanes /= 2;
}

int unroll_for(const plan& made, const job& work) {
  const loop_nest& nest = made.nest;
  int streamed = 0;  // bytes for each element that reach memory, not just a cache
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& each = nest.operands[i];
    const bool is_broadcast = contains(nest.axes(each.strides), 0);
    if (!each.is_index && !is_broadcast && each.window == i) streamed += each.element_size;
  }
  // Indexed loads are not among the operands, and a thread's random numbers share their round keys.
  const bool wants_more =
      !work.addressed.empty() || std::ranges::any_of(work.program, draws_random_numbers);
  const int wanted = wants_more ? 2 * bytes_in_flight : bytes_in_flight;
  int unroll = 1;
  while (unroll < max_strided_unroll && unroll * made.lanes * streamed < wanted) unroll *= 2;
  return affordable_unroll(made, work, unroll);
}

void count_items(plan& made, bool unrolls_rows) {
  const loop_nest& nest = made.nest;
  row_walk& rows = made.rows;
  const i64 per_row = divide_up(rows.length + rows.phase_mask, made.lanes);
  if (made.lane_rank < nest.rank) rows.items_per_row = make_divisor(per_row, made.has_wide_index);
  if (unrolls_rows) {
    const i64 groups = divide_up(nest.extents[made.lane_rank], made.unroll);
    rows.row_groups = make_divisor(groups, made.has_wide_index);
    rows.items = per_row * groups * nest.length(made.lane_rank + 1, nest.rank);
  } else {
    rows.items = per_row * nest.length(made.lane_rank, nest.rank);
  }
  made.blocks = divide_up(rows.items, i64{made.threads} * (unrolls_rows ? 1 : made.unroll));
  made.kernel = "strided";
  made.compile_in("unrolls_rows", unrolls_rows);
}

plan plan_lanes(const request& asked, const char* variant, int most_lanes = vector_bytes,
                bool joins_rows = true) {
  plan made = asked.blank;
  const loop_nest& nest = made.nest;
  made.variant = variant;
  made.lanes = std::min(most_lanes, widest_lanes(nest, asked.work));
  for (const nest_operand& input : nest.inputs())
    made.lanes = std::min(made.lanes, lanes_for_step(input));
  fit_lanes_to_rows(made, joins_rows);
  align_rows(made, long_row_bytes);
  choose_reaches(made);
  join_records(made);
  made.unroll = unroll_for(made, asked.work);
  const bool has_long_rows = made.rows.length * nest.output().element_size >= long_row_bytes;
  const i64 rows = made.lane_rank < nest.rank ? nest.extents[made.lane_rank] : 1;
  const bool unrolls_rows = made.unroll > 1 && has_long_rows && rows >= i64{8} * made.unroll;
  count_items(made, unrolls_rows);
  made.reason = nest.rank == 1        ? "the axes merge into one"
                : made.lane_rank == 1 ? "the operands' strides keep the axes from merging"
                                      : "the rows are short, so vectors run across them";

  const int items_in_row = unrolls_rows ? 1 : made.unroll;
  traversal path = {.warp = first_elements(nest, i64{warp_size} * made.lanes),
                    .block = first_elements(nest, i64{made.threads} * made.lanes * items_in_row),
                    .items = real(made.unroll),
                    .registers = 24 + 2 * made.lanes * made.unroll};
  if (unrolls_rows) path.block[made.lane_rank] *= made.unroll;
  add_demand(made, asked.work, asked.gpu, path);
  made.demand[work_kind::indexing] +=
      made.warps() * made.classes.size() * items_in_row * (nest.rank - made.lane_rank);
  return made;
}

plan plan_small(const request& asked) {
  plan made = asked.blank;
  made.variant = "small";
  made.reason = "the arrays are small, so each thread takes one element";
  made.rows.length = made.nest.extents[0];
  count_items(made, false);
  return made;
}

}  // namespace

void propose_contiguous(const request& asked, std::vector<plan>& candidates) {
  const loop_nest& nest = asked.blank.nest;
  if (nest.folds || !is_contiguous(nest)) return;
  if (asked.is_small()) return candidates.push_back(plan_small(asked));
  plan& made = candidates.emplace_back(plan_lanes(asked, "vectors"));
  const auto is_one_vector = [](const operand_form& each) {
    return each.how == reach::aligned && each.has_readable_ends;
  };
  if (made.unroll == 1 && std::ranges::all_of(made.operands, is_one_vector))
    made.kernel = "vectors";
}

void propose_strided(const request& asked, std::vector<plan>& candidates) {
  const loop_nest& nest = asked.blank.nest;
  if (nest.folds || is_contiguous(nest)) return;
  if (asked.is_small()) return candidates.push_back(plan_small(asked));
  const plan& wide = candidates.emplace_back(plan_lanes(asked, "vectors"));
  // Gathered lanes cost divisions, and others that load one by one cost passes of the L1 cache.
  const auto has = [&](reach how) {
    return std::ranges::count(wide.operands, how, &operand_form::how) > 0;
  };
  const bool loads_singly = wide.lanes > 1 && has(reach::strided);
  const auto repeats = [&](const tap& each) { return each.buffer != &each - asked.taps.data(); };
  const bool gathers_views = has(reach::gathered) && std::ranges::any_of(asked.taps, repeats);
  if (gathers_views && nest.extents[0] >= warp_size)
    candidates.push_back(plan_lanes(asked, "rows", vector_bytes, false));
  if (loads_singly) candidates.push_back(plan_lanes(asked, "elements", 1));
}

}  // namespace ndcuda::detail
