// Proposes the contiguous and strided families, whose operands move straight to and from registers.
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// Distinct bytes that each thread should read and write, to cover memory latency. A GPU also cannot
// start blocks fast enough to run at full speed on fewer.
constexpr int bytes_in_flight = 32;
constexpr int max_unroll = 4;

// Rows this long are walked one by one. Shorter ones are joined where the output allows it.
constexpr int long_row_bytes = 1024;

// Gathered lanes each hold an address and a register, so wide items of them gain nothing.
constexpr int max_gathered_lanes = 4;

// An item whose evenly spaced lanes reach further spreads its warp over too many cache lines.
constexpr int max_item_reach = 48;

// A row of fewer items than this wastes too many lanes at its ends.
constexpr int min_ragged_items = 8;

bool is_contiguous(const loop_nest& nest) {
  return nest.rank == 1 && std::ranges::all_of(nest.operands, [](const nest_operand& each) {
           return each.is_index || each.strides[0] == 0 || each.strides[0] == 1;
         });
}

void fit_lanes_to_rows(plan& made, bool joins_rows) {
  const loop_nest& nest = made.nest;
  const nest_operand& output = nest.operands[0];
  const auto row = [&] { return nest.length(0, made.lane_rank); };
  const auto has_cut_rows = [&] {
    return made.lane_rank < nest.rank &&
           (row() % made.lanes != 0 || !rows_start_aligned(nest, made.lane_rank, made.lanes));
  };
  while (joins_rows && has_cut_rows() && row() * output.element_size < long_row_bytes &&
         output.is_uniform(nest.extents, 0, made.lane_rank + 1)) {
    ++made.lane_rank;
  }
  const bool gathers = std::ranges::any_of(nest.operands, [&](const nest_operand& each) {
    return !each.is_uniform(nest.extents, 0, made.lane_rank);
  });
  if (gathers) made.lanes = std::min(made.lanes, max_gathered_lanes);
  while (has_cut_rows() && row() < i64{min_ragged_items} * made.lanes) made.lanes /= 2;
}

int wanted_unroll(const plan& made, const job& work) {
  const loop_nest& nest = made.nest;
  int streamed = 0;  // bytes for each element that reach memory, not just a cache
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& each = nest.operands[i];
    const bool is_broadcast = std::count(each.strides, each.strides + nest.rank, 0) > 0;
    if (!each.is_index && !is_broadcast && each.window == i) streamed += each.element_size;
  }
  // Indexed loads are not among the operands.
  const int wanted = work.addressed.empty() ? bytes_in_flight : 2 * bytes_in_flight;
  int unroll = 1;
  while (unroll < max_unroll && unroll * made.lanes * streamed < wanted) unroll *= 2;
  return unroll;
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

plan plan_lanes(const request& asked, const char* variant, int lanes, bool joins_rows = true) {
  plan made = asked.blank;
  const loop_nest& nest = made.nest;
  made.variant = variant;
  made.lanes = lanes;
  for (const nest_operand& input : nest.inputs()) {
    const i64 step = input.is_index ? 0 : std::abs(input.strides[0]) * input.element_size;
    if (step > input.element_size && step < cache_line_bytes)
      made.lanes = std::min(made.lanes, power_at_most(max_item_reach / step));
  }
  fit_lanes_to_rows(made, joins_rows);
  align_rows(made, long_row_bytes);
  choose_reaches(made);
  join_records(made);
  made.unroll = affordable_unroll(made, asked.work, wanted_unroll(made, asked.work));
  const bool unrolls_rows = made.unroll > 1 && made.lane_rank < nest.rank &&
                            made.rows.length * nest.operands[0].element_size >= long_row_bytes &&
                            nest.extents[made.lane_rank] >= i64{8} * made.unroll;
  count_items(made, unrolls_rows);
  made.reason = nest.rank == 1        ? "the axes merge into one"
                : made.lane_rank == 1 ? "the operands' strides keep the axes from merging"
                                      : "the rows are short, so vectors run across them";

  traversal path = {.items = real(made.unroll), .registers = 24 + 2 * made.lanes * made.unroll};
  const i64 across = i64{made.threads} * made.lanes;
  path.warp = spread(path.warp, nest, 0, nest.rank, i64{warp_size} * made.lanes);
  path.block = spread(path.block, nest, 0, nest.rank, across * (unrolls_rows ? 1 : made.unroll));
  if (unrolls_rows) item(path.block, made.lane_rank) *= made.unroll;
  add_demand(made, asked.work, asked.gpu, path);
  made.demand[work_kind::indexing] += made.demand[work_kind::warps] * made.classes.size() *
                                      (unrolls_rows ? 1 : made.unroll) *
                                      (nest.rank - made.lane_rank);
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
  plan& made =
      candidates.emplace_back(plan_lanes(asked, "vectors", widest_lanes(nest, asked.work)));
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
  const plan& wide =
      candidates.emplace_back(plan_lanes(asked, "vectors", widest_lanes(nest, asked.work)));
  // Gathered lanes cost divisions, and others that load one by one cost passes of the L1 cache.
  const auto has = [&](reach how) {
    return std::ranges::count(wide.operands, how, &operand_form::how) > 0;
  };
  const bool loads_singly = wide.lanes > 1 && has(reach::strided);
  const bool has_views = std::ranges::any_of(
      asked.taps, [&](const tap& each) { return each.buffer != &each - asked.taps.data(); });
  if (has(reach::gathered) && has_views && nest.extents[0] >= warp_size)
    candidates.push_back(plan_lanes(asked, "rows", widest_lanes(nest, asked.work), false));
  if (loads_singly) candidates.push_back(plan_lanes(asked, "elements", 1));
}

}  // namespace ndcuda::detail
