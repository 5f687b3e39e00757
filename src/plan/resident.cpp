// Proposes the resident family.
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

}  // namespace

void propose_resident(const request& asked, std::vector<plan>& candidates) {
  if (asked.work.what != job::kind::resident) return;
  team_plan team(asked);
  plan& made = team.made;
  const loop_nest& nest = made.nest;
  if (team.walk.count > max_resident_row) return;
  team.set_budget(resident_elements / std::max(made.lanes, 2));
  const i64 across = std::abs(team.guide.strides[nest.first_rank]);
  if (across != 0 && across < std::abs(team.guide.strides[0]) && team.walk.folded_items <= 16) {
    team.depth = static_cast<int>(team.walk.folded_items);  // a thread for each row
  } else {
    team.shape_rows({1, 3, made.lanes == 1 ? 5 : 4, team.budget});
    if (team.steps() > 1) spread_over_warps(team);
  }
  team.budget = std::min(team.budget * 3 / 2, most_items(team));
  team.widen(8);
  made.threads = std::max(min_resident_threads, team.warps * warp_size);
  while (made.threads < made.most_threads && team.warps == 1 &&
         nest.size() < min_block_elements * team.kept_blocks())
    made.threads *= 2;
  // Slots that end inside the row in every thread need no masks.
  const i64 inside = made.rows.length / made.lanes / team.warps / team.along;
  const i64 most = team.depth - depth_unit(team.depth);
  made.compile_in("inside_slots", nest.first_rank == 1 ? std::min(inside, most) : 0);
  made.style = program_style::arrays;
  made.reason = "a row fits on chip, so it is read once and its reductions go back to it there";
  add_row_demand(candidates.emplace_back(team.finish(1, true)), asked.work);
}

}  // namespace ndcuda::detail
