// Proposes the resident family.
#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

constexpr int resident_elements = 16;  // for each thread
constexpr int min_resident_threads = 64;
constexpr int max_resident_threads = 512;

/// A long row takes more warps, and then deeper threads: 8, 10, 16, 20 and so on.
void spread_over_warps(team_plan& team) {
  const int per_warp = static_cast<int>(divide_up(team.walk.folded_items, warp_size));
  const int most = team.budget + team.budget / 4;
  while (team.warps * warp_size < max_resident_threads && per_warp > most * team.warps)
    team.warps *= 2;
  team.depth = static_cast<int>(divide_up(per_warp, team.warps));
  if (team.depth <= most) return;
  const int power = power_at_most(team.depth - 1);
  team.depth = power >= 8 && team.depth <= power / 4 * 5 ? power / 4 * 5 : 2 * power;
}

}  // namespace

void propose_resident(const request& asked, std::vector<plan>& candidates) {
  if (asked.work.what != job::kind::resident) return;
  team_plan team(asked);
  plan& made = team.made;
  const loop_nest& nest = made.nest;
  for (int i = 0; i < nest.operands.size(); ++i) {
    if (nest.operands[i].stays_along(0, nest.first_rank)) made.operands[i].roles |= role::per_row;
  }
  team.set_budget(resident_elements / std::max(made.lanes, 2));
  const i64 across = std::abs(team.guide.strides[nest.first_rank]);
  if (across != 0 && across < std::abs(team.guide.strides[0]) && team.walk.folded_items <= 16) {
    team.depth = static_cast<int>(team.walk.folded_items);  // a thread for each row
  } else {
    team.shape_rows({1, 3, made.lanes == 1 ? 5 : 4, team.budget});
    if (team.steps() > 1) spread_over_warps(team);
  }
  team.budget = std::min(team.budget * 3 / 2, 20 / made.lanes);
  team.widen(8);
  made.threads = std::max(min_resident_threads, team.warps * warp_size);
  made.most_threads = max_resident_threads;
  // Slots that end inside the row in every thread need no masks. Half of a deep thread's always do.
  const i64 inside = made.rows.length / made.lanes / team.warps / team.along;
  const i64 most = team.depth > 5 ? team.depth / 2 : team.depth - 1;
  made.compile_in("inside_slots", nest.first_rank == 1 ? std::min(inside, most) : 0);
  made.style = program_style::arrays;
  made.reason = "a row fits on chip, so it is read once and its reductions go back to it there";
  candidates.push_back(team.finish(1, true));
}

}  // namespace ndcuda::detail
