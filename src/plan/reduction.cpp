// Proposes the reduction family.
#include "plan/teams.hpp"

namespace ndcuda::detail {
namespace {

// Bytes that a thread loads in one step. States that are no larger than the elements, with little
// math, leave registers for twice as many.
constexpr int fold_bytes_in_flight = 64;
constexpr int max_fold_unroll = 8;

// A thread's steps: enough to pay for combining, and few enough to keep sums accurate.
constexpr int min_steps = 4;
constexpr int max_steps = 512;
constexpr int min_column_steps = 12;

// Each step waits for memory, and fewer take no longer than a cluster's barrier.
constexpr int min_cluster_steps = 4;

// The partial results that each thread of the second launch should combine, at most.
constexpr int max_partials = 64;

// Two divisions, or any call of the math library.
constexpr int least_slow_instructions = 16;
constexpr int most_block_threads = 1024;

/// Division and the math library branch, so a thread's elements wait for each other. With doubles
/// that takes longer than memory does.
bool has_slow_elements(const job& work) {
  const list<phases> needs = phases_of(work);
  int instructions = 0;
  for (int value = 0; value < std::ssize(needs); ++value) {
    const instruction& step = item(work.program, value);
    const bool is_wide = step.type == dtype::float64 || step.type == dtype::complex128;
    if (is_wide && item(needs, value).before && instructions_of(step) > 1)
      instructions += instructions_of(step);
  }
  return instructions >= least_slow_instructions;
}

/// Gives each thread one element at a time, and a long row larger blocks.
void spread_over_threads(team_plan& team) {
  team.budget = 1;
  team.made.most_threads = most_block_threads;
  while (team.made.threads < std::min<i64>(team.walk.folded_items, most_block_threads))
    team.made.threads *= 2;
}

/// Several waves. A reduction with under half as many blocks is split.
i64 wanted_blocks(const target& gpu) {
  return std::bit_ceil(24 * static_cast<u32>(gpu.multiprocessors));
}

/// Rounds a number of splits, where their blocks make few waves, so that the last is nearly full.
i64 in_whole_waves(const team_plan& team, i64 splits) {
  const i64 kept = team.kept_blocks();
  const i64 multiprocessors = team.asked.gpu.multiprocessors;
  // Twelve blocks each are whole waves for most counts of registers.
  const i64 even = 12 * multiprocessors / kept;
  if (!team.lanes_kept && even >= 3 && team.steps() >= 2 * even)
    return std::max<i64>(splits / even, 1) * even;

  constexpr i64 many_waves = 4;  // of which the last need not be full
  const i64 wave = multiprocessors * 1024 / team.made.threads;
  i64 waves = std::max<i64>(splits * kept / wave, 1);
  if (waves < many_waves) {
    while (waves < many_waves && waves * wave % kept > wave / 4) ++waves;
    splits = waves * wave / kept;
  }
  return std::min(splits, team.steps() / min_steps);
}

void add_warps(team_plan& team, int least_steps) {
  const target& gpu = team.asked.gpu;
  const auto wants_more = [&] {
    if (team.lanes_kept && team.kept_blocks() >= wanted_blocks(gpu) / 4)
      return team.steps() / 2 >= std::max(least_steps, min_column_steps);
    const i64 wanted = team.lanes_kept ? wanted_blocks(gpu) : i64{16} * gpu.multiprocessors;
    return team.steps() >= (team.kept_blocks() < wanted ? 2 : 2 * least_steps);
  };
  while (team.warps < team.warps_per_block() && wants_more()) team.warps *= 2;
}

void mark_uniform_inputs(plan& made) {
  for (int i = made.nest.output_count; i < made.operands.size(); ++i) {
    const nest_operand& input = made.nest.operands[i];
    int& roles = made.operands[i].roles;
    if (!input.is_index && (roles & role::read_before) != 0 && input.stays_along(0, made.nest.rank))
      roles |= role::uniform;
  }
}

/// Sets each split's items, and gives the number of splits that have any.
i64 deal_steps(team_plan& team, i64 splits) {
  team.walk.split_items =
      (team.lanes_kept ? divide_up(team.steps(), splits) : 1) * team.step_items();
  return team.lanes_kept ? divide_up(team.walk.folded_items, team.walk.split_items) : splits;
}

/// A second launch would cost a small reduction more than it saves, but a cluster needs none.
i64 split_within_cluster(team_plan& team) {
  const target& gpu = team.asked.gpu;
  const bool gains = team.warps == team.warps_per_block() && team.steps() >= min_cluster_steps &&
                     2 * team.mailbox_bytes() <= gpu.shared_bytes_per_block;
  const i64 splits =
      deal_steps(team, gains ? std::min<i64>(team.steps(), gpu.cluster_blocks()) : 1);
  team.made.cluster_blocks = static_cast<int>(splits);
  if (splits > 1) team.made.add_shared(team.mailbox_bytes());
  return splits;
}

i64 split_between_blocks(team_plan& team, int least_steps) {
  const target& gpu = team.asked.gpu;
  const i64 steps = team.steps();
  i64 splits = divide_up(steps, max_steps);
  if (team.kept_blocks() < wanted_blocks(gpu) / 2 && !team.is_small) {
    // Large states cost more to leave and to combine.
    const bool is_heavy = team.work.state_bytes > 8 && team.lanes_kept;
    const i64 wanted = is_heavy ? i64{12} * gpu.multiprocessors : wanted_blocks(gpu);
    const i64 own = std::min(wanted / team.kept_blocks(), steps / least_steps);
    splits = std::max(
        splits, std::min(in_whole_waves(team, own), i64{max_partials} * team.along * team.warps));
  }
  const i64 split_bytes = team.walk.kept_items * team.results() * team.work.state_bytes;
  splits = std::clamp<i64>(std::min(splits, allowed_scratch(team.nest, team.work) / split_bytes), 1,
                           steps);
  splits = deal_steps(team, splits);
  if (splits > 1) {
    team.made.scratch_bytes = splits * split_bytes;
    team.made.launches = {{team.kept_blocks() * splits, {}}, extra_launch(team.kept_blocks())};
  }
  return splits;
}

}  // namespace

void propose_reduction(const request& asked, std::vector<plan>& candidates) {
  const job& work = asked.work;
  if (work.what != job::kind::reduction) return;
  // Each column gathers by itself, so registers serve better in depth than in lanes.
  const bool gathers_columns = !asked.blank.nest.folds_first && gathers(work);
  team_plan team(asked, gathers_columns ? 8 : vector_bytes);
  plan& made = team.made;
  const bool is_plain = work.state_bytes <= team.guide.element_size && work.operation_count <= 4;
  const int in_flight = fold_bytes_in_flight * (is_plain || gathers(work) ? 2 : 1);
  team.set_budget(
      std::min(in_flight / (std::max(team.loaded_bytes, 1) * made.lanes), max_fold_unroll));
  if (!team.is_small) mark_uniform_inputs(made);
  if (team.lanes_kept) {
    // Tall columns are folded in strips of 256 bytes, if they need more blocks.
    const bool has_few = divide_up(team.walk.kept_items, warp_size) < wanted_blocks(asked.gpu);
    team.shape_columns(has_few && team.walk.folded_items >= 64 ? 256 / team.item_bytes() : 0);
  } else {
    if (team.is_small && has_slow_elements(work)) spread_over_threads(team);
    team.shape_rows({1, 2, team.budget});
  }
  const int least_steps = min_steps * std::max(work.state_bytes / 4, 1);
  add_warps(team, least_steps);
  team.widen(4);
  // Columns that a thread folds alone make short-lived blocks, which are better small.
  if (team.lanes_kept && team.warps == 1 && !team.is_small) made.threads /= 2;
  made.compile_in("takes_one_step", !team.is_small && team.steps() == 1);
  const bool in_clusters =
      team.is_small && asked.gpu.cluster_blocks() > 1 && team.steps() <= max_steps;
  made.compile_in("in_clusters", in_clusters);
  const i64 splits =
      in_clusters ? split_within_cluster(team) : split_between_blocks(team, least_steps);
  made.reason = splits > 1 ? "the results are too few to fill the GPU, so blocks share each one"
                : team.lanes_kept ? "the input runs along a kept axis, so each thread folds columns"
                                  : "the input runs along a reduced axis, so a team folds each row";
  candidates.push_back(team.finish(splits, true));
}

}  // namespace ndcuda::detail
