// Proposes the resident family.
#include "graph/row_values.hpp"
#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

constexpr int resident_elements = 16;  // for each thread
constexpr int min_resident_threads = 64;
constexpr int max_resident_row = 4096;

// A GPU cannot start blocks fast enough for those that hold fewer elements than this.
constexpr int min_block_elements = 1536;

/// Depths past 5 are even, and past 10 multiples of 8.
int depth_unit(int depth) { return depth > 10 ? 8 : depth > 5 ? 2 : 1; }

/// A thread may hold a quarter more to fill its row, unless wide elements would then spill.
int most_items(const team_plan& team) {
  return (team.guide.element_size > 4 ? resident_elements : resident_elements * 5 / 4) /
         team.made.lanes;
}

/// A long row takes more warps, and then deeper threads.
void spread_over_warps(team_plan& team) {
  const int per_warp = static_cast<int>(divide_up(team.walk.folded_items, warp_size));
  const int most = std::min(team.budget + team.budget / 4, most_items(team));
  while (team.warps < team.warps_per_block() && per_warp > most * team.warps) team.warps *= 2;
  const auto depth = static_cast<int>(divide_up(per_warp, team.warps));
  team.depth = static_cast<int>(round_up(depth, depth_unit(depth)));
}

/// Threads sit side by side, each on a row of its own, and a team is one thread of several warps.
/// Gives the slots that every thread fills.
int shape_crossing_rows(team_plan& team, const row_limits& limits) {
  const i64 items = team.walk.folded_items;
  const int deepest = std::max(limits.thread_elements, 8);
  const int usual = std::min(deepest, resident_elements);
  // Blocks grow past their usual size only once threads are as deep as they can be.
  while (items > i64{team.warps} * (team.warps < team.warps_per_block() ? usual : deepest))
    team.warps *= 2;
  const i64 depth = divide_up(items, team.warps);
  const int unit = depth > resident_elements ? 8 : 4;
  team.depth = static_cast<int>(round_up(depth, unit));
  if (team.warps > team.warps_per_block()) team.made.most_threads = team.warps * warp_size;
  team.made.threads = team.made.most_threads;
  team.made.least_blocks = 1024 / team.made.most_threads;
  return team.depth - unit;
}

void choose_threads(team_plan& team) {
  plan& made = team.made;
  made.threads = std::max(min_resident_threads, team.warps * warp_size);
  while (made.threads < made.most_threads && team.warps == 1 &&
         made.nest.size() < min_block_elements * team.kept_blocks())
    made.threads *= 2;
}

}  // namespace

void propose_resident(const request& asked, std::vector<plan>& candidates) {
  if (asked.work.what != job::kind::resident) return;
  team_plan team(asked);
  plan& made = team.made;
  const loop_nest& nest = made.nest;
  if (team.walk.count > max_resident_row) return;
  team.set_budget(resident_elements / std::max(made.lanes, 2));
  const i64 across = std::abs(team.guide.strides[nest.first_rank]);
  const bool crosses = across != 0 && across < std::abs(team.guide.strides[0]);
  i64 inside_slots = 0;  // those that end inside the row in every thread, and so need no masks
  const row_limits limits = row_limits_of(asked.work);
  if (crosses && team.walk.count > 16 && team.walk.count <= limits.longest_crossing_row) {
    inside_slots = shape_crossing_rows(team, limits);
  } else {
    if (crosses && team.walk.count <= 16) {
      team.depth = static_cast<int>(team.walk.folded_items);  // a thread for each row
    } else {
      team.shape_rows({1, 3, made.lanes == 1 ? 5 : 4, team.budget});
      if (team.steps() > 1) spread_over_warps(team);
    }
    team.budget = std::min(team.budget * 3 / 2, most_items(team));
    team.widen(8);
    choose_threads(team);
    inside_slots = std::min<i64>(made.rows.length / made.lanes / team.warps / team.along,
                                 team.depth - depth_unit(team.depth));
  }
  made.compile_in("inside_slots", nest.first_rank == 1 ? inside_slots : 0);
  made.style = program_style::arrays;
  made.reason = "a row fits on chip, so it is read once and its reductions go back to it there";
  add_row_demand(candidates.emplace_back(team.finish(1, true)), asked.work);
}

}  // namespace ndcuda::detail
