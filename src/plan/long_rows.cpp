// Proposes the long_rows family.
#include "graph/row_values.hpp"
#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

constexpr int full_block = 1024;  // as many threads as a multiprocessor has registers for
constexpr int min_block_threads = 128;
constexpr int min_row_elements = 512;

// Up to here, shallower threads are as quick, provided that they move this much for each element.
constexpr int shallow_row_elements = 4096;
constexpr int shallow_element_bytes = 8;

/// The blocks that share a row, chosen to keep the most threads busy.
i64 splits_for(i64 busy, bool reads_late, const target& gpu) {
  const auto score = [&](i64 splits) {
    const i64 blocks = full_block / round_up(divide_up(busy, splits), warp_size);
    // A multiprocessor loads while it computes only if it has several blocks. And a cluster's
    // start empties the L1 cache, where late inputs that all rows share would be.
    const double overlap = blocks >= 4 ? 1 : blocks >= 2 ? 0.96 : 0.75;
    return real(blocks * busy) / real(splits) * overlap *
           (splits == 1  ? 1
            : reads_late ? 0.72
                         : 0.9);
  };
  i64 best = divide_up(busy, gpu.row_threads() / gpu.cluster_blocks());
  for (i64 splits = best + 1; splits <= gpu.cluster_blocks() && busy > full_block / 4 &&
                              busy / splits > min_block_threads - warp_size;
       ++splits) {
    if (score(splits) > score(best)) best = splits;
  }
  return best;
}

/// For each element of a row.
struct row_traffic {
  int moved_bytes = 0;  ///< To or from memory, and not just a cache.
  int late_bytes = 0;   ///< Read after the folds.
};

row_traffic row_traffic_of(const plan& made) {
  const loop_nest& nest = made.nest;
  row_traffic traffic;
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& each = nest.operands[i];
    const int roles = made.operands[i].roles;
    if ((roles & (role::per_row | role::index)) != 0) continue;
    if (!each.stays_along(nest.first_rank, nest.rank) ||
        nest.length(nest.first_rank, nest.rank) == 1)
      traffic.moved_bytes += each.element_size;
    if ((roles & (role::output | role::read_before)) == 0)
      traffic.late_bytes += each.element_size * (made.rows.phase_mask == 0 ? 1 : 2);
  }
  return traffic;
}

/// The threads that a row takes. Rounding lets each warp's loads start at a cache line.
i64 busy_at(const team_plan& team, i64 depth) {
  return round_up(divide_up(team.walk.folded_items, depth), team.made.lanes > 1 ? 8 : 1);
}

int row_depth_for(const team_plan& team, int late_bytes) {
  const int lanes = team.made.lanes;
  const auto warps_at = [&](i64 depth) { return divide_up(busy_at(team, depth), warp_size); };
  // Items take registers for their addresses too, unless they are vectors along one axis.
  const bool has_plain_items = team.nest.first_rank == 1 && (lanes > 1 || team.item_bytes() >= 8);
  const row_limits limits = row_limits_of(team.work);
  const bool goes_deep = has_plain_items && !limits.has_heavy_math;
  const int elements =
      std::min({limits.thread_elements, goes_deep ? most_elements_per_row_thread : 16,
                power_at_most(4 * code_budget / std::ssize(team.work.program))});
  int depth = std::max(elements / lanes, 1);
  // Three quarters of the depth may do with as many warps, or keep late inputs from spilling.
  const int shallower = depth * lanes == 32 && depth >= 4 ? depth / 4 * 3 : depth;
  const bool is_short = team.walk.count <= shallow_row_elements;
  if ((is_short && warps_at(shallower) == warps_at(depth)) ||
      (late_bytes > 4 && busy_at(team, shallower) <= 256))
    depth = shallower;
  // Spilling some registers is still quicker than reading the row again.
  while (busy_at(team, depth) > team.asked.gpu.row_threads())
    depth = static_cast<int>(round_up(depth + 1, std::max(8 / lanes, 1)));
  return depth;
}

long_row_walk shape_row_blocks(team_plan& team, bool reads_late) {
  plan& made = team.made;
  const i64 busy = busy_at(team, team.depth);
  const i64 splits = splits_for(busy, reads_late, team.asked.gpu);
  const i64 own_threads = round_up(divide_up(busy, splits), warp_size);
  const i64 rows_per_block = splits > 1 ? 1 : std::max<i64>(min_block_threads / own_threads, 1);
  made.threads = static_cast<int>(own_threads * rows_per_block);
  made.most_threads = full_block;
  made.least_blocks = 1;
  made.cluster_blocks = static_cast<int>(splits);
  made.blocks = divide_up(team.walk.kept_items, rows_per_block) * splits;
  const i64 mailbox_bytes =
      round_up(splits * made.threads / warp_size * largest_state_of(team.work), vector_bytes);
  made.add_shared(inbox_bytes + 2 * mailbox_bytes);
  return {make_divisor(own_threads * splits, false), busy, rows_per_block, mailbox_bytes};
}

void write_row_form(team_plan& team, const long_row_walk& walk) {
  plan& made = team.made;
  const bool in_clusters = made.cluster_blocks > 1;
  made.unroll = team.depth;
  made.style = program_style::arrays;
  made.reason = in_clusters ? "a row fits on chip across a cluster of blocks, so it is read once"
                            : "a row fits on chip in one block, so it is read once";
  // Slots that end inside the row in every thread need no masks.
  const bool has_inside = team.nest.first_rank == 1 &&
                          (team.depth - 1) * walk.busy_threads < made.rows.length / made.lanes;
  made.compile_in("inside_slots", has_inside ? team.depth - 1 : 0);
  made.compile_in("in_clusters", in_clusters);
  made.compile_in("depth", team.depth);
  for (const char* name : {"lanes_kept", "overlaps_strips"}) made.compile_in(name, false);
  made.compile_in("results", 1);
  made.rows.items_per_row = make_divisor(team.per_row, made.has_wide_index);
  team.walk.splits = make_divisor(made.cluster_blocks, false);
  made.pass(team.walk);
  made.pass(walk);
  choose_reaches(made);
}

}  // namespace

void propose_long_rows(const request& asked, std::vector<plan>& candidates) {
  if (asked.work.what != job::kind::resident) return;
  team_plan team(asked);
  plan& made = team.made;
  const loop_nest& nest = made.nest;
  const auto [moved_bytes, late_bytes] = row_traffic_of(made);
  const i64 count = team.walk.count;
  if (count < min_row_elements ||
      (count <= shallow_row_elements && moved_bytes >= shallow_element_bytes)) {
    return;
  }
  team.depth = row_depth_for(team, late_bytes);
  const long_row_walk walk = shape_row_blocks(team, late_bytes > 0);
  write_row_form(team, walk);

  add_demand(made, asked.work, asked.gpu,
             {.warp = plane_of(nest, nest.first_rank, nest.rank, i64{warp_size} * made.lanes, 1),
              .block = plane_of(nest, nest.first_rank, nest.rank,
                                divide_up(count, made.cluster_blocks), walk.rows_per_block),
              .items = real(team.depth),
              .registers = 64});
  add_row_demand(made, asked.work);
  candidates.push_back(std::move(made));
}

}  // namespace ndcuda::detail
