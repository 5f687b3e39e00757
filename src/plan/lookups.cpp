// Proposes the lookup and gather families, for loads that are affine along some of the axes.
#include "graph/lookups.hpp"

#include <numeric>

#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

/// What both families know of a job. Nothing is `found` if lookups lane by lane would keep up with
/// memory, or if the job is too small to win back the time that they take to plan.
struct indexed_job {
  explicit indexed_job(const request& whole) : asked(whole), nest(whole.blank.nest) {
    if (nest.size() > 128 * current_tuning.small_elements) found = lookups_of(asked.work);
    if (!found || !current_tuning.forced.empty()) return;
    const target& gpu = asked.gpu;
    const double issuing = slots_by_lane() / 4 / gpu.multiprocessors / gpu.cycles_per_second;
    const double fetching = found->source_bytes / gpu.bytes_per_second;
    if (issuing < 1.2 * (least_seconds(asked.blank, gpu) + fetching)) found.reset();
  }

  double warps() const { return real(nest.size()) / warp_size; }
  double slots_by_lane() const { return warps() * (found->lookup_slots + found->scatter_slots); }
  const nest_operand& input(int n) const { return nest.operands[nest.output_count + n]; }
  int most_elements() const {
    return power_at_most(code_budget / std::max(found->value_operations + 4, 16));
  }

  /// Operands that stay in place along the axis need no vectors.
  int most_lanes(int axis) const {
    int widest = found->widest_item;
    for (const nest_operand& each : nest.operands)
      widest = std::max(widest, each.is_index || each.strides[axis] == 0 ? 0 : each.element_size);
    return std::min(vector_bytes / widest, most_elements());
  }

  bool is_level(int axis) const {
    return std::ranges::none_of(found->steering,
                                [&](int n) { return input(n).strides[axis] != 0; });
  }

  /// Whether a step along the axis may lead to other rows than the next of each source.
  bool strays(int axis) const {
    const auto stays = [&](const lookup& load) { return input(load.base).strides[axis] == 0; };
    return std::ranges::any_of(found->steering, [&](int n) {
      return input(n).strides[axis] != 0 &&
             (input(n).is_index || std::ranges::any_of(found->loads, stays));
    });
  }

  /// Passes what each load copies for a batch, and gives the bytes of it all.
  i64 add_stages(plan& made, int axis, i64 pass_rows, i64 passes) const {
    const i64 before = divide_up(made.rows.phase_mask, nest.length(0, axis));
    box batch = spread(one_element, nest, 0, axis, nest.size());
    item(batch, axis) = before + pass_rows * passes;
    i64 place = 0;
    for (const lookup& load : found->loads) {
      const nest_operand& base = input(load.base);
      const i64 size = size_of(load.source->array.type);
      const offset_range reach = reach_of({batch.data(), batch.data() + axis + 1}, base.strides);
      const i64 lowest = reach.lowest + load.shifts.lowest;
      const i64 bytes = (reach.highest + load.shifts.highest - lowest + 1) * size;
      const i64 advance = pass_rows * base.strides[axis] * size;
      made.pass(gather_stage{made.operands[nest.output_count + load.base].stride_class,
                             (base.origin + lowest - before * base.strides[axis]) * size, bytes,
                             advance, passes * advance, load.span * size, place});
      place += round_up(bytes, cache_line_bytes) + cache_line_bytes;
    }
    return place;
  }

  /// `slots` are the lookups' share for each element, and `bytes` all that they fetch.
  plan finished(plan made, i64 block, double slots, double bytes) const {
    made.variant = "rows";
    made.style = program_style::lookups;
    made.least_blocks = 1024 / made.most_threads;  // with fewer registers, loads wait in line
    add_demand(made, asked.work, asked.gpu,
               {.warp = spread(one_element, nest, 0, nest.rank, i64{warp_size} * made.lanes),
                .block = spread(one_element, nest, 0, nest.rank, block),
                .items = real(nest.size()) / real(made.blocks * made.threads * made.lanes),
                .registers = 48});
    made.demand[work_kind::arithmetic] = warps() * (found->value_operations + slots);
    made.demand[work_kind::bytes_read] += bytes;
    return made;
  }

  const request& asked;
  const loop_nest& nest;
  std::optional<job_lookups> found;
};

}  // namespace

void add_lookups_by_lane(plan& candidate, const request& asked) {
  if (candidate.style == program_style::lookups || asked.work.addressed.empty()) return;
  if (const indexed_job own(asked); own.found) {
    candidate.demand[work_kind::bytes_read] += own.found->source_bytes;
    candidate.demand[work_kind::arithmetic] += own.slots_by_lane();
  }
}

void propose_lookups(const request& asked, std::vector<plan>& candidates) {
  const indexed_job own(asked);
  const loop_nest& nest = own.nest;
  const auto& found = own.found;
  const i64 row = nest.extents[0];
  const auto is_splat = [&](const lookup& load) { return own.input(load.base).strides[0] == 0; };
  const auto jumps = [&](const lookup& load) { return own.input(load.base).strides[0] >> 1 != 0; };
  if (!found || nest.operands[0].strides[0] != 1 || row > 1 << 26 || !own.is_level(0) ||
      std::ranges::any_of(found->loads, jumps))
    return;
  plan made = asked.blank;
  made.reason = "whole rows are looked up, so they move as vectors";
  // The items at the ends of a ragged row are stored lane by lane.
  const auto is_ragged = [&] {
    return row % made.lanes != 0 || !rows_start_aligned(made.nest, 1, made.lanes);
  };
  made.lanes = own.most_lanes(0);
  while (is_ragged() && row < i64{made.lanes > 4 ? 12 : 4} * made.lanes) made.lanes /= 2;
  align_rows(made, 1024);
  choose_reaches(made);
  const i64 items = divide_up(row + made.rows.phase_mask, made.lanes);
  made.unroll = items < (is_ragged() ? 16 : 8) || made.lanes == own.most_elements() ? 1 : 2;
  const int each = made.lanes * made.unroll;
  made.has_whole_items = made.rows.phase_mask == 0 && row % each == 0;
  made.rows.items_per_row = make_divisor(divide_up(items, made.unroll), made.has_wide_index);
  made.rows.items = made.rows.items_per_row.value * nest.length(1, nest.rank);
  made.blocks = divide_up(made.rows.items, made.threads);
  made.compile_in("splats", found->packed(1, is_splat));
  made.compile_in("cut_ends", found->packed(1, &lookup::has_cut_ends));
  const double slots = (found->lookup_slots + 64.0) / each + (is_ragged() && items < 64 ? 16 : 0);
  candidates.push_back(own.finished(made, i64{made.threads} * each, slots, found->source_bytes));
}

void propose_gathers(const request& asked, std::vector<plan>& candidates) {
  const indexed_job own(asked);
  const loop_nest& nest = own.nest;
  const auto& found = own.found;
  if (!found || !std::ranges::all_of(found->loads, &lookup::is_bounded)) return;
  int axis = nest.rank;  // the one that leads from row to row
  while (axis > 1 && !own.strays(axis - 1)) --axis;
  const i64 row = nest.length(0, axis);
  if (axis == nest.rank || row > i64{1024} * own.most_elements()) return;
  // With a lookup for each element, the L1 cache serves short rows better.
  if (!own.is_level(axis) && found->scatter_slots == 0 && current_tuning.forced.empty()) return;
  plan made = asked.blank;
  made.reason = "loads stay within rows, which pass through shared memory";
  made.lane_rank = axis + 1;
  const nest_operand& output = nest.operands[0];
  const int size = output.element_size;
  const auto rows_for = [&](i64 elements) { return elements / std::gcd(row, elements); };
  if (output.strides[0] == 1 && output.is_uniform(nest.extents, 0, axis + 1))
    made.lanes = std::clamp(8 / size, 1, own.most_lanes(axis));  // more would crowd the banks
  while (made.lanes > 1 && rows_for(made.lanes) * row > (made.lanes * size > 4 ? 4096 : 16384))
    made.lanes /= 2;
  align_rows(made, 0);
  if (made.lanes == 1 && row > 256) made.rows.phase_mask = 0;  // it would cost a row more
  choose_reaches(made);

  // A pass is whole items, and whole sectors too if that keeps it short.
  i64 pass_rows = rows_for(sector_bytes / size);
  if (pass_rows * row > i64{256} * made.lanes) pass_rows = rows_for(made.lanes);
  pass_rows *= std::max<i64>(i64{128} * made.lanes / (pass_rows * row), 1);
  const i64 length = pass_rows * row;
  int each = made.lanes;
  while (each < own.most_elements() && length > i64{each < 8 ? 256 : 1024} * each) each *= 2;
  made.unroll = each / made.lanes;
  made.threads = static_cast<int>(round_up(divide_up(length, each), warp_size));
  made.most_threads = std::max(power_at_most(2 * made.threads - 1), 256);

  // Short-lived blocks are quickest, so one takes only the batches that pay for its lookups.
  i64 pitches = 0;
  for (const lookup& load : found->loads)
    pitches += std::abs(own.input(load.base).strides[axis]) * size_of(load.source->array.type);
  const i64 passes =
      std::max<i64>(i64{64} * made.threads / pass_rows / std::max(pitches, row * size), 1);
  const i64 batches = divide_up(made.rows.length + made.rows.phase_mask, passes * length);
  const i64 turns =
      std::max<i64>(divide_up(found->lookup_slots, passes * 8 * size), made.threads > 512 ? 4 : 1);
  // This multiple keeps a block's batches at one place in a cache line.
  const i64 blocks = std::min(batches, round_up(divide_up(batches, turns), cache_line_bytes));
  made.blocks = blocks * nest.length(axis + 1, nest.rank);
  const i64 bytes = own.add_stages(made, axis, pass_rows, passes);
  made.pass(gather_walk{make_divisor(blocks, made.has_wide_index), batches, length, passes, bytes});
  made.shared_grant = asked.gpu.shared_bytes_per_multiprocessor - 1024;
  if (made.threads > 1024 || bytes > made.shared_grant) return;
  made.shared_bytes = static_cast<int>(blocks < batches ? 2 * bytes : bytes);
  for (int i = 0, n = -nest.output_count; i < nest.operands.size(); ++i, ++n) {
    const bool is_kept = n >= 0 && (own.input(n).strides[axis] == 0 ||
                                    std::ranges::count(found->loads, n, &lookup::base) > 0);
    made.compile_in("is_kept", is_kept, i);
    made.operands[i].span = is_kept ? 0 : 1;
  }
  made.compile_in("is_level", own.is_level(axis));
  made.compile_in("loads", std::ssize(found->loads));
  made.compile_in("leaders", found->packed(3, &lookup::leader));
  const double slots = 8 + found->lookup_slots / (own.is_level(axis) ? real(passes * turns) : 1.4);
  candidates.push_back(
      own.finished(made, passes * length, slots, real(bytes * batches * made.blocks / blocks)));
}

}  // namespace ndcuda::detail
