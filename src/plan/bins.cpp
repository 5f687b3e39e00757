// Proposes the bin family, for large jobs that add by offset.
#include "graph/fusion.hpp"
#include "graph/index_math.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "plan/effects.hpp"

namespace ndcuda::detail {
namespace {

// A block's 32-bit counts cannot overflow below this.
constexpr i64 max_block_elements = i64{1} << 31;

// Counting is one instruction, which a copy for each bank keeps from conflicts. Other sums retry
// when another warp comes between, so they gain from more.
constexpr i64 max_sum_copies = 256;

// Each multiprocessor gets one block, whose warps all share its table.
constexpr int block_threads = 1024;
constexpr int loaded_words = 24;
constexpr int row_lanes = 4;

// Rows that reach memory are bound by the instructions for their index, which lanes share. So even
// short ones get several, and more items than this would not fit in registers.
constexpr i64 min_dealt_row_items = 4;
constexpr int max_dealt_elements = 16;

/// Whether neighbours in an operand go to neighbouring bins, as when rows are added.
bool has_rows(const job& work, int operand) {
  const instruction* term = &effect_argument(work, 1);
  while (calls(*term, ops::add::name) || calls(*term, ops::step_along::name))
    term = &item(work.program, term->arguments[0]);
  if (term->what != instruction::kind::input) return false;
  const job_operand& input = item(work.inputs, term->arguments[0]);
  const int axis = fastest_axis(work, operand_of(work, operand));
  return input.what == job_operand::kind::index && axis >= 0 && input.strides[axis] != 0;
}

/// The order of additions is free, so the loops may follow an input.
plan blank_following(const job& work, int guide) {
  job turned = work;
  std::ranges::copy(operand_of(work, guide).strides, turned.outputs[0].strides);
  return blank_plan(turned, make_loop_nest(turned, taps_of(work)));
}

/// With a spare bin for what is skipped.
i64 padded(i64 span) { return round_up(span + 1, warp_size); }

/// A warp that adds a row has no conflicts within a copy of its own. Otherwise copies interleave.
bin_walk lay_out_copies(i64 span, i64 copies, i64 sum_bytes, bool is_by_rows) {
  if (is_by_rows && copies < warp_size)
    return {span, padded(span) * copies, copies, padded(span) * sum_bytes, sum_bytes, 5, 0};
  return {span, padded(span) * copies, copies, sum_bytes, copies * sum_bytes, 0, 0};
}

/// Rows of a large target are followed there, in items of at most a vector of `entry_bytes`.
plan plan_turns(const request& asked, bool is_cache, bool is_by_rows, int guide, i64 entry_bytes) {
  const bool follows_target = is_cache && is_by_rows;
  plan made = follows_target ? asked.blank : blank_following(asked.work, guide);
  made.nest.guide = guide;
  made.threads = made.most_threads = block_threads;
  made.least_blocks = 1;
  if (follows_target) {
    plan_items(made, asked.work, static_cast<int>(vector_bytes / entry_bytes), loaded_words,
               min_dealt_row_items);
    made.unroll = std::min(made.unroll, max_dealt_elements / made.lanes);
  } else {
    plan_items(made, asked.work, is_by_rows ? row_lanes : vector_bytes, loaded_words);
  }
  // Deep threads would leave most multiprocessors idle.
  if (2 * made.rows.items < i64{made.threads} * made.unroll * asked.gpu.multiprocessors)
    made.unroll = 1;
  return made;
}

}  // namespace

void propose_bins(const request& asked, std::vector<plan>& candidates) {
  const job& work = asked.work;
  const target& gpu = asked.gpu;
  if (!ends_in(work, offset_write::add) || asked.is_small()) return;
  const addressed_operand& bins = item(work.addressed, effect_argument(work, 0).arguments[1]);
  const offset_range reach = reach_of(bins.shape(), bins.array.strides);
  const i64 span = reach.highest - reach.lowest + 1;
  const bool counts = effect_argument(work, 3).what == instruction::kind::scalar;
  const i64 sum_bytes = counts ? 4 : std::max(size_of(bins.array.type), 4);
  const i64 table_bytes = padded(span) * sum_bytes;
  const int grant = gpu.shared_bytes_per_multiprocessor - 1024;
  const bool is_cache = table_bytes > grant;
  const bool has_wide_bins = span > highest<i32>;
  const i64 key_bytes = has_wide_bins ? 8 : 4;
  const int guide = largest_operand(work);
  const bool is_by_rows = has_rows(work, is_cache ? 0 : guide);

  plan& made = candidates.emplace_back(
      plan_turns(asked, is_cache, is_by_rows, guide, std::max(sum_bytes, key_bytes)));
  made.variant = is_cache ? "cache" : "table";
  made.reason = is_cache ? "the bins are many, so only popular ones are summed in shared memory"
                         : "the bins fit in shared memory";
  const i64 turns = divide_up(made.rows.items, i64{made.threads} * made.unroll);
  made.blocks = std::min(
      turns, std::max<i64>(gpu.multiprocessors, divide_up(made.nest.size(), max_block_elements)));

  const i64 slot_bytes = sum_bytes + (is_cache ? key_bytes : 0);
  // Copies leave room for the L1 cache, which loads in flight need, and summing them must stay a
  // small part of a block's work.
  const int copies =
      power_at_most(std::min({counts ? warp_size : max_sum_copies, grant * 2 / 3 / table_bytes,
                              made.nest.size() / made.blocks / padded(span)}));
  bin_walk walk = lay_out_copies(span, copies, sum_bytes, is_by_rows);
  const bool deals_lanes = is_cache && is_by_rows && made.lanes > 1;
  const i64 dealt_bytes = deals_lanes ? slot_bytes * made.threads * made.lanes : 0;
  if (is_cache)
    walk.slots =
        power_at_most(std::min<i64>(gpu.shared_bytes_per_block, grant - dealt_bytes) / slot_bytes);
  walk.turns = turns;
  made.pass(walk);
  made.add_shared(walk.slots * slot_bytes + dealt_bytes);
  made.shared_grant = grant;
  made.compile_in("counts", counts);
  made.compile_in("is_cache", is_cache);
  made.compile_in("has_rows", is_by_rows);
  made.compile_in("deals_lanes", deals_lanes);
  made.compile_in("has_wide_bins", has_wide_bins);
}

}  // namespace ndcuda::detail
