// Proposes the pairs family.
#include <cmath>

#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

constexpr int kept_bytes_budget = 160;  // for all of a thread's results
constexpr int min_items = 16;           // for each thread, to pay for combining
constexpr int branching_instructions = 32;

}  // namespace

void propose_pairs(const request& asked, std::vector<plan>& candidates) {
  const job& work = asked.work;
  if (work.what != job::kind::reduction || asked.is_small()) return;
  team_plan team(asked, 1);
  plan& made = team.made;
  const loop_nest& nest = made.nest;
  int kept_bytes = 0;
  int loads = 0;
  for (int i = nest.output_count; i < nest.operands.size(); ++i) {
    const nest_operand& input = nest.operands[i];
    if ((made.operands[i].roles & role::read_before) == 0) continue;
    const bool stays_in_first = input.stays_along(0, nest.first_rank);
    const bool stays_in_second = input.stays_along(nest.first_rank, nest.rank);
    if (!stays_in_first && !stays_in_second) return;
    if (nest.folds_first ? stays_in_first : stays_in_second) {
      made.operands[i].roles |= role::per_row;
      kept_bytes += std::max(input.element_size, 4);
    } else if (!input.is_index) {
      ++loads;
    }
  }
  const i64 results = team.walk.kept_items;
  const i64 items = team.walk.folded_items;
  const i64 wave = i64{1024} * asked.gpu.multiprocessors;
  // Exact division and the math library branch, so only other warps can hide their waits.
  const i64 least_threads = instructions_in(work) < branching_instructions ? wave / 2 : wave;
  const int most_along = power_at_most(std::min<i64>(items / min_items, warp_size));
  const i64 affordable =
      std::min<i64>({kept_bytes_budget / (kept_bytes + work.state_bytes),
                     code_budget / instructions_in(work), results * most_along / least_threads, 8});
  if (kept_bytes == 0 || loads == 0 || affordable < 2 || items < min_items) return;

  team.width = power_at_most(affordable);
  team.depth = 4 * team.width * instructions_in(work) <= code_budget ? 4 : 2;
  while (team.along < most_along && results * team.along < 2 * wave * team.width) team.along *= 2;
  const double steps = real(team.steps());
  team.walk.split_items = team.step_items() * std::max<i64>(std::lround(std::sqrt(steps)), 16);
  made.threads = made.most_threads = 128;
  made.reason = "it folds all pairs of two sets, so each load serves several results";
  plan finished = team.finish(1, false);
  // Its loads are shared, and come from the L1 cache.
  for (const auto part : {work_kind::sectors_read, work_kind::global_passes, work_kind::indexing,
                          work_kind::round_trips})
    finished.demand[part] /= 4 * team.width;
  finished.demand[work_kind::accesses] = finished.warps() * steps * team.depth * loads;
  finished.variant.clear();
  candidates.push_back(std::move(finished));
}

}  // namespace ndcuda::detail
