#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

// The states of one item's lanes, which must fit registers and the mailboxes in shared memory.
constexpr int max_item_state_bytes = 64;

// A ragged row of fewer items than this wastes too many lanes at its ends.
constexpr int min_ragged_team_items = 24;

// A thread that holds more states than this would spill if its registers were limited.
constexpr int max_limited_state_bytes = 192;

/// Whether an operand is read or written for each element, as opposed to once for each result.
bool moves_in_lanes(const team_plan& team, int operand) {
  const int roles = team.made.operands[operand].roles;
  if ((roles & role::index) != 0) return false;
  return team.work.what != job::kind::reduction || (roles & role::read_before) != 0;
}

void choose_lanes(team_plan& team, int most_item_bytes) {
  const loop_nest& nest = team.nest;
  if (team.is_small || team.guide.strides[0] != 1) return;
  // A guide that is the position of random numbers moves no bytes, but its lanes share a block.
  const int per_block = team.made.operands[nest.guide].per_random_block;
  int lanes = per_block > 0 ? per_block : std::max(most_item_bytes / team.guide.element_size, 1);
  lanes = std::min(lanes, power_at_most(code_budget / std::ssize(team.work.program)));
  for (int i = 0; i < nest.operands.size(); ++i) {
    const int size = nest.operands[i].element_size;
    if (moves_in_lanes(team, i)) lanes = std::min(lanes, vector_bytes / size);
  }
  const bool is_reduction = team.work.what == job::kind::reduction;
  if (team.lanes_kept || team.work.what == job::kind::scan)
    lanes = std::min(lanes, power_at_most(max_item_state_bytes / team.work.state_bytes));

  const i64 length = nest.extents[0];
  // Each count of lanes costs kernels, so every other one is skipped unless it gains most.
  const bool sums_wide_columns = is_reduction && team.lanes_kept && team.guide.element_size >= 4;
  for (; lanes > 1;
       lanes = std::max(lanes / (sums_wide_columns || length == lanes / 2 ? 2 : 4), 1)) {
    const bool is_aligned = rows_start_aligned(nest, 1, lanes);
    if (is_aligned && length % lanes == 0) break;
    if (length < i64{min_ragged_team_items} * lanes) continue;
    // Kept lanes must be the same columns in every row, so they cannot move back to a boundary.
    // A reduction can still shift small elements into place.
    const bool can_shift = is_reduction && team.guide.element_size < 4;
    if (team.lanes_kept && !is_aligned && !can_shift) continue;
    if (!team.lanes_kept && !is_aligned) team.made.rows.phase_mask = lanes - 1;
    break;
  }
  team.made.lanes = lanes;
}

void add_team_demand(team_plan& team, i64 splits) {
  plan& made = team.made;
  const loop_nest& nest = made.nest;
  const bool is_scan = team.work.what == job::kind::scan;
  const auto box_of = [&](i64 kept, i64 folded) {
    if (team.lanes_kept) std::swap(kept, folded);
    return plane_of(nest, nest.first_rank, nest.rank, folded * made.lanes, kept);
  };
  const i64 kept = divide_up(team.walk.kept_items, team.kept_blocks());
  const double steps = real(divide_up(team.steps(), splits));
  const int registers = 32 + made.unroll * made.lanes * team.held_bytes() / 4;
  traversal path = {.warp = box_of(team.seats(), team.along),
                    .block = box_of(kept, team.step_items()),
                    .items = steps * made.unroll,
                    .steps = steps + (splits > 1 && is_scan ? 2 : 0),
                    .registers = std::min(registers, made.least_blocks > 0 ? 64 : 128)};
  if (team.work.what == job::kind::reduction) path.results = box_of(kept, nest.size());
  add_demand(made, team.work, team.asked.gpu, path);

  demands& demand = made.demand;
  const double state_words = made.warps() * team.work.state_bytes / 4;
  const int levels = levels_over(team.along);
  const int exchanges =
      levels * (is_scan ? made.unroll : team.width) + (team.warps > 1 ? team.warps : 0);
  demand[work_kind::exchanges] += state_words * team.results() * exchanges;
  // A scan combines each element with a carry at each level.
  const int carries = is_scan ? levels + (splits > 1 ? 4 : 1) : 0;
  demand[work_kind::arithmetic] += state_words * path.items * made.lanes * carries;
  const int folded_rank = team.lanes_kept ? nest.rank - nest.first_rank : nest.first_rank;
  const double folded_indices = path.items * (folded_rank - (made.has_whole_items ? 1 : 0));
  demand[work_kind::indexing] +=
      made.warps() * (folded_indices + team.width * (nest.rank - folded_rank));
}

}  // namespace

void add_row_demand(plan& candidate, const job& work) {
  // Roughly the instructions that find a row, and that combine and finish each fold.
  candidate.demand[work_kind::arithmetic] += candidate.warps() * (100 + 50 * work.fold_count);
}

team_plan::team_plan(const request& given, int most_item_bytes) : asked(given) {
  walk.count = count_along(work.shape, work.folded_axes);
  for (int i = 0; i < nest.operands.size() && work.what == job::kind::resident; ++i) {
    if (nest.operands[i].stays_along(0, nest.first_rank)) made.operands[i].roles |= role::per_row;
  }
  choose_lanes(*this, most_item_bytes);
  made.rows.length = nest.extents[0];
  made.has_whole_items = made.rows.phase_mask == 0 && made.rows.length % made.lanes == 0;
  per_row = divide_up(made.rows.length + made.rows.phase_mask, made.lanes);
  const i64 first = per_row * nest.length(1, nest.first_rank);
  const i64 second = nest.length(nest.first_rank, nest.rank);
  walk.kept_items = lanes_kept ? first : second;
  walk.folded_items = lanes_kept ? second : first;
  for (int i = nest.output_count; i < nest.operands.size(); ++i) {
    if (moves_in_lanes(*this, i) && nest.operands[i].strides[0] != 0)
      loaded_bytes += nest.operands[i].element_size;
  }
}

void team_plan::set_budget(int items) {
  const i64 affordable = code_budget / (std::ssize(work.program) * made.lanes);
  budget = is_small ? 4 : power_at_most(std::min<i64>(items, affordable));
}

void team_plan::shape_rows(std::initializer_list<int> depths) {
  const i64 items = walk.folded_items;
  // Stores, and loads of whole vectors, want a team's threads side by side over whole cache lines.
  const bool wants_wide_teams = work.what != job::kind::reduction || item_bytes() == vector_bytes;
  depth = budget;
  i64 best = 0;
  for (const int each : depths) {
    const i64 threads = divide_up(items, std::max(each, 1));
    if (is_small || each < 1 || each > budget || threads > warp_size) continue;
    if (wants_wide_teams && best > 0 && threads * item_bytes() < cache_line_bytes) continue;
    // A deeper thread needs fewer shuffles, which is worth a few idle ones.
    const i64 score = 1000 * items * (warp_size / threads) / each * (16 + each);
    if (score > best) depth = each;
    best = std::max(best, score);
  }
  along = static_cast<int>(std::min<i64>(warp_size, divide_up(items, depth)));
}

void team_plan::shape_columns(int strip) {
  // The guide's rows may run on, where only another operand keeps them from merging.
  const i64 row = guide.is_uniform(nest.extents, 0, nest.first_rank) ? walk.kept_items : per_row;
  across = static_cast<int>(row <= warp_size / 2 ? row : even_share(walk.kept_items, warp_size));
  if (strip > 0) across = std::min(across, strip);
  const int short_depth = walk.folded_items <= 4 ? 4 : 16;
  depth = is_small || walk.folded_items > short_depth ? budget : std::min(short_depth, budget);
  along = static_cast<int>(std::min<i64>(warp_size / across, divide_up(walk.folded_items, depth)));
}

void team_plan::widen(int most) {
  if (is_small || warps > 1 || steps() > 1) return;
  const int states = power_at_most(2 * max_item_state_bytes / (work.state_bytes * results()));
  width = std::min({std::max(budget / depth, 1), states, most});
}

plan team_plan::finish(i64 splits, bool may_limit_registers) {
  made.variant = lanes_kept ? "columns" : "rows";
  made.unroll = width * depth;
  if (may_limit_registers && made.unroll * made.lanes * work.state_bytes <= max_limited_state_bytes)
    made.least_blocks = 1024 / made.most_threads;
  made.blocks = kept_blocks() * splits;
  made.shared_bytes += mailbox_bytes();
  made.rows.items_per_row = make_divisor(per_row, made.has_wide_index);
  made.compile_in("depth", depth);
  made.compile_in("width", width);
  made.compile_in("lanes_kept", lanes_kept);
  made.compile_in("overlaps_strips", walk.strip_advance > 0);
  made.compile_in("results", results());
  const bool chains_one_strip = work.what == job::kind::scan && splits > 1 && per_row <= warp_size;
  made.compile_in("is_one_deep", along == 1 && lanes_kept && !is_small && !chains_one_strip);
  walk.across = make_divisor(across, false);
  walk.along = make_divisor(along, false);
  walk.groups = warp_size / (across * along);
  walk.warp_shift = levels_over(warps);
  // A scan's tree may have set fewer, for each section.
  if (walk.kept_blocks.value == 0) walk.kept_blocks = make_divisor(kept_blocks(), false);
  walk.splits = make_divisor(splits, false);
  made.pass(walk);
  if (is_small) return std::move(made);
  choose_reaches(made);
  if (work.what != job::kind::resident) join_records(made);
  add_team_demand(*this, splits);
  return std::move(made);
}

}  // namespace ndcuda::detail
