#include "plan/plan.hpp"

#include <limits>

#include "base/text.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

#define NDCUDA_FAMILY(name) \
  void propose_##name(const request& asked, std::vector<plan>& candidates);
#define NDCUDA_EFFECT_FAMILY NDCUDA_FAMILY
#include "plan/families.inc"

namespace {

// Planning takes time too, so no other family is asked once a candidate is this close to what its
// bytes must take. No kernel reaches the memory's peak.
constexpr double best_share_of_peak = 0.92;
constexpr double negligible_seconds = 1e-6;

// Each kernel must be compiled, so a later family takes over only where it is clearly quicker.
constexpr double incumbent_share = 0.98;

constexpr std::array all_families = {
#define NDCUDA_FAMILY(name) family{#name, propose_##name, prices_of(#name)},
#define NDCUDA_EFFECT_FAMILY(name)
#include "plan/families.inc"
};

constexpr std::array effect_families = {
#define NDCUDA_FAMILY(name)
#define NDCUDA_EFFECT_FAMILY(name) family{#name, propose_##name, {}},
#include "plan/families.inc"
};

bool needs_wide_index(const plan& blank) {
  const loop_nest& nest = blank.nest;
  const i64 limit = current_tuning.narrow_index_limit;
  // Ragged rows add items, but never as many again as there are elements.
  return nest.size() >= limit / (nest.rank == 1 ? 1 : 2) ||
         std::ranges::any_of(blank.classes, [&](int operand) {
           const auto [lowest, highest] =
               reach_of(nest.axes(nest.extents), nest.operands[operand].strides);
           return std::max(highest, -lowest) >= limit;
         });
}

/// Has the kernel check the chunks that could reach outside borrowed memory.
void add_guards(plan& candidate) {
  const auto buffer_of = [&](int operand) { return candidate.nest.operands[operand].buffer; };
  for (int i = candidate.nest.output_count; i < candidate.operands.size(); ++i) {
    operand_form& input = candidate.operands[i];
    const bool is_exact = input.how == reach::aligned && candidate.has_whole_items;
    if (input.has_readable_ends || !moves_chunks(input.how) || is_exact) continue;
    auto& guards = candidate.guards;
    input.guard =
        static_cast<int>(std::ranges::find(guards, buffer_of(i), buffer_of) - guards.begin());
    if (input.guard == guards.size()) guards.push_back(i);
  }
}

/// A 16-bit float takes the bits of a float.
int numbers_in_block(dtype type) {
  constexpr int block_bytes = 16;
  return block_bytes / (type == dtype::float16 || type == dtype::bfloat16 ? 4 : size_of(type));
}

/// Each group of lanes computes a whole block of random bits, however few of them it uses.
void add_wasted_random_bits(plan& candidate, const job& work) {
  constexpr double block_instructions = 64;
  for (const instruction& step : work.program) {
    const int input = counter_of(work, step);
    if (input < 0) continue;
    const operand_form& counter = candidate.operands[candidate.nest.output_count + input];
    const double blocks = real(candidate.nest.size()) *
                          (1.0 / counter.counter_group - 1.0 / counter.per_random_block);
    candidate.demand[work_kind::arithmetic] += blocks * block_instructions / warp_size;
  }
}

request request_for(const job& work, const target& gpu) {
  list<tap> taps(work.inputs.get_allocator());
  if (element_count(work.shape) > current_tuning.small_elements) taps = taps_of(work);
  plan blank = blank_plan(work, make_loop_nest(work, taps));
  return {work, gpu, std::move(taps), std::move(blank)};
}

void ask(const family& kind, const request& asked, std::vector<plan>& candidates) {
  const auto first = std::ssize(candidates);
  kind.propose(asked, candidates);
  for (plan& added : std::span(candidates.begin() + first, candidates.end())) {
    added.kind = &kind;
    add_guards(added);
    add_lookups_by_lane(added, asked);
    add_wasted_random_bits(added, asked.work);
    if (!asked.is_small()) added.seconds = predicted_seconds(added, asked.gpu, kind.price);
  }
  std::erase_if(candidates, [&](const plan& each) {
    return each.blocks > std::numeric_limits<std::int32_t>::max() ||
           each.shared_bytes > std::max(asked.gpu.shared_bytes_per_block, each.shared_grant);
  });
}

std::vector<plan> effect_candidates(const request& asked) {
  std::vector<plan> candidates;
  if (!writes_by_offset(asked.work)) return candidates;
  for (const family& kind : effect_families) ask(kind, asked, candidates);
  return candidates;
}

plan cheapest(const request& asked) {
  if (std::vector<plan> only = effect_candidates(asked); !only.empty()) return std::move(only[0]);
  const std::string_view forced = current_tuning.forced;
  const family* leader = nullptr;
  const auto rank = [&](const plan& each) {
    const bool is_forced = !forced.empty() && (forced == each.kind->name ||
                                               forced == text(each.kind->name, " ", each.variant));
    return std::pair(!is_forced, each.seconds * (each.kind == leader ? incumbent_share : 1));
  };
  const double least = asked.is_small() ? 0 : least_seconds(asked.blank, asked.gpu);
  const double enough = least / best_share_of_peak + negligible_seconds;
  std::vector<plan> candidates;
  for (const family& kind : all_families) {
    ask(kind, asked, candidates);
    if (candidates.empty()) continue;
    const plan& best = *std::ranges::min_element(candidates, {}, rank);
    leader = best.kind;
    if (forced.empty() && best.seconds <= enough) break;
  }
  if (candidates.empty())
    throw shape_error(text("assign: shape ", asked.work.shape, " is too large for one launch"));
  return std::move(*std::ranges::min_element(candidates, {}, rank));
}

}  // namespace

plan blank_plan(const job& work, loop_nest nest) {
  plan blank;
  blank.operands.resize(work.outputs.size() + work.inputs.size());
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& array = nest.operands[i];
    const auto known = std::ranges::find_if(blank.classes, [&](int first) {
      return std::equal(array.strides, array.strides + nest.rank, nest.operands[first].strides);
    });
    operand_form& form = blank.operands[i];
    form.stride_class = static_cast<int>(known - blank.classes.begin());
    if (known == blank.classes.end()) blank.classes.push_back(i);
    if (array.is_index) form.roles |= role::index;
    if (i < nest.output_count) form.roles |= role::output;
    if (i >= nest.output_count && !nest.folds) form.roles |= role::read_before;
    form.has_readable_ends = has_readable_ends(operand_of(work, i), work.shape);
  }
  for (const instruction& step : work.program) {
    const int input = counter_of(work, step);
    if (input < 0) continue;
    int& count = blank.operands[nest.output_count + input].per_random_block;
    count = std::max(count, numbers_in_block(step.type));
  }
  const list<phases> needs = nest.folds ? phases_of(work) : list<phases>();
  for (int value = 0; value < std::ssize(needs); ++value) {
    const instruction& step = item(work.program, value);
    if (step.what != instruction::kind::input) continue;
    blank.operands[nest.output_count + step.arguments[0]].roles |=
        (item(needs, value).before ? role::read_before : 0) |
        (item(needs, value).after ? role::read_after : 0);
  }
  blank.nest = std::move(nest);
  blank.has_wide_index = needs_wide_index(blank);
  return blank;
}

std::span<const family> families() { return all_families; }

std::vector<plan> candidates_for(const job& work, const target& gpu) {
  const request asked = request_for(work, gpu);
  std::vector<plan> candidates = effect_candidates(asked);
  if (!candidates.empty()) return candidates;
  for (const family& kind : all_families) ask(kind, asked, candidates);
  return candidates;
}

plan make_plan(const job& work, const target& gpu) {
  const request asked = request_for(work, gpu);
  return asked.is_small() ? cheapest(asked) : remembered_plan(asked, cheapest);
}

}  // namespace ndcuda::detail
