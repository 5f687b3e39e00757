#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/integers.hpp"
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// Memory is fetched in pairs of sectors.
constexpr int fetch_bytes = 64;

// Operands may fill this part of the L2 cache before what a block left there is gone.
constexpr double l2_share = 0.3;

constexpr int max_resident_blocks = 32;

double volume_of(const box& extents) {
  return real(std::reduce(extents.begin(), extents.end(), i64{1}, std::multiplies()));
}

/// Counts what one operand moves, for each element of the statement.
class mover {
 public:
  mover(const plan& candidate, int number)
      : array_(candidate.nest.operands[number]),
        order_(order_of(candidate.nest, array_)),
        bytes_(i64{array_.element_size} * candidate.operands[number].span) {
    // Rows that move back to a boundary start on it, wherever the array's own rows do.
    if (candidate.operands[number].stride_class ==
        candidate.operands[candidate.nest.guide].stride_class)
      alignment_ = (candidate.rows.phase_mask + 1) * array_.element_size;
  }

  /// The aligned units of this many bytes that a box touches, on average.
  double units(const box& extents, int unit) const {
    const runs parts = runs_of(array_, order_, extents, unit - 1, bytes_);
    const double each = std::ceil(real(parts.bytes) / real(alignment_of(parts, unit)) - 1);
    return real(parts.count) * (1 + each * real(alignment_of(parts, unit)) / unit) /
           volume_of(extents);
  }

  double run_count(const box& extents) const {
    return real(runs_of(array_, order_, extents, fetch_bytes, bytes_).count) / volume_of(extents);
  }

  /// The sectors of which a box covers only a part.
  double cut_sectors(const box& extents) const {
    const runs parts = runs_of(array_, order_, extents, 0, bytes_);
    const double ends = 2 - 2 * real(alignment_of(parts, sector_bytes)) / sector_bytes;
    return std::min(units(extents, sector_bytes), real(parts.count) * ends / volume_of(extents));
  }

 private:
  i64 alignment_of(const runs& parts, int unit) const {
    i64 starts = array_.origin | unit | parts.bytes;
    for (const int axis : order_) {
      const i64 stride = std::abs(array_.strides[axis]) * array_.element_size;
      if (stride >= parts.bytes) starts |= stride;
    }
    return std::clamp<i64>(alignment_, starts & -starts, unit);
  }

  const nest_operand& array_;
  axis_list order_;
  i64 bytes_;
  i64 alignment_ = 1;
};

box whole_of(const loop_nest& nest) { return spread(one_element, nest, 0, nest.rank, nest.size()); }

bool is_streamed(const plan& candidate, int number) {
  const nest_operand& array = candidate.nest.operands[number];
  return !array.is_index && array.window == number && candidate.operands[number].span > 0;
}

/// The box of the blocks that run close enough in time to share the L2 cache.
box cached_box(const plan& candidate, const target& gpu, const traversal& path) {
  const loop_nest& nest = candidate.nest;
  axis_list order = path.order;
  for (int axis = 0; axis < nest.rank; ++axis) add_if_new(order, axis);
  box grown = path.block;
  for (const int axis : order) {
    const i64 least = std::exchange(item(grown, axis), nest.extents[axis]);
    double bytes = 0;
    for (int i = 0; i < nest.operands.size(); ++i) {
      if (is_streamed(candidate, i))
        bytes += mover(candidate, i).units(grown, fetch_bytes) * fetch_bytes * volume_of(grown);
    }
    const double share = l2_share * real(gpu.l2_bytes) / bytes;
    if (share >= 1) continue;
    item(grown, axis) = std::max(least, static_cast<i64>(real(nest.extents[axis]) * share));
    break;
  }
  return grown;
}

/// Whether an earlier tap brings the same rows into the L1 cache.
bool follows_in_row(const loop_nest& nest, int number) {
  const nest_operand& own = nest.operands[number];
  return std::any_of(&nest.operands[own.window], &own, [&](const nest_operand& other) {
    return other.window == own.window &&
           std::equal(own.steps + 1, own.steps + nest.rank, other.steps + 1);
  });
}

void add_memory_demand(plan& candidate, int number, const traversal& path, const box& cached) {
  const mover moves(candidate, number);
  const double elements = real(candidate.nest.size());
  demands& demand = candidate.demand;
  demand[work_kind::far_runs] += elements * moves.run_count(cached);
  if (number >= candidate.nest.output_count) {
    demand[work_kind::bytes_read] += elements * moves.units(cached, fetch_bytes) * fetch_bytes;
    demand[work_kind::read_runs] += elements * moves.run_count(path.block);
    return;
  }
  const box whole = whole_of(candidate.nest);
  const bool is_per_result = path.results != one_element;
  const box& kept = is_per_result ? whole : cached;
  const box& own = is_per_result ? path.results : path.block;
  demand[work_kind::bytes_written] += elements * moves.units(kept, sector_bytes) * sector_bytes;
  demand[work_kind::cut_bytes] += elements * moves.cut_sectors(kept) * sector_bytes;
  demand[work_kind::written_runs] += elements * moves.run_count(own);
}

void add_cache_demand(plan& candidate, int number, const traversal& path, double warp_items) {
  const mover moves(candidate, number);
  const operand_form& form = candidate.operands[number];
  const bool is_output = number < candidate.nest.output_count;
  const bool is_per_result = is_output && path.results != one_element;
  const box& together = is_per_result ? path.results : is_staged(form.how) ? path.block : path.warp;
  const double elements = real(candidate.nest.size());
  const int parts = is_per_result ? 1 : accesses_for(candidate, number);
  demands& demand = candidate.demand;
  demand[work_kind::global_passes] += elements * moves.units(together, cache_line_bytes) * parts;
  if (!is_per_result && !is_staged(form.how)) demand[work_kind::accesses] += warp_items * parts;
  // A warp that holds the end of a row masks it, and stores its lanes one by one.
  const row_walk& rows = candidate.rows;
  if (form.how == reach::aligned && rows.length > 0 &&
      (rows.phase_mask != 0 || rows.length % candidate.lanes != 0))
    demand[work_kind::masks] += std::min(warp_items, 2 * elements / real(rows.length) *
                                                         (is_output ? 1 : candidate.unroll)) *
                                candidate.lanes;
  if (form.how == reach::gathered)
    demand[work_kind::indexing] += warp_items * candidate.lanes * candidate.lane_rank;
  if (is_output) {
    const double sectors = elements * moves.units(together, sector_bytes) * parts;
    demand[work_kind::sectors_written] += sectors;
    demand[work_kind::cut_stores] +=
        parts > 1 ? sectors
                  : elements * moves.cut_sectors(
                                   path.writes_whole_sectors ? whole_of(candidate.nest) : together);
  } else if (!follows_in_row(candidate.nest, number)) {
    demand[work_kind::sectors_read] += elements * moves.units(path.block, sector_bytes);
  }
}

}  // namespace

box spread(box extents, const loop_nest& nest, int from, int to, i64 count) {
  for (int axis = from; axis < to; ++axis) {
    item(extents, axis) = std::clamp<i64>(count, 1, nest.extents[axis]);
    count = (count + nest.extents[axis] / 2) / nest.extents[axis];
  }
  return extents;
}

axis_list order_of(const loop_nest& nest, const nest_operand& array) {
  axis_list order;
  for (int axis = 0; axis < nest.rank; ++axis) {
    if (array.strides[axis] != 0) order.push_back(axis);
  }
  std::ranges::sort(order, {},
                    [&](int axis) { return std::pair(std::abs(array.strides[axis]), axis); });
  return order;
}

runs runs_of(const nest_operand& array, const axis_list& order, const box& extents, i64 widest_gap,
             i64 element_bytes) {
  runs result = {element_bytes};
  for (const int axis : order) {
    const i64 stride = std::abs(array.strides[axis]) * array.element_size;
    if (item(extents, axis) == 1) continue;
    if (stride - result.bytes <= widest_gap) {
      result.bytes += (item(extents, axis) - 1) * stride;
    } else {
      result.count *= item(extents, axis);
      result.outer_axes |= 1U << axis;
    }
  }
  return result;
}

void add_demand(plan& candidate, const job& work, const target& gpu, const traversal& path) {
  const double warps = real(candidate.blocks * candidate.threads / warp_size);
  const box cached = cached_box(candidate, gpu, path);
  int words = std::max(work.state_bytes / 4, 1);
  for (int i = 0; i < candidate.operands.size(); ++i) {
    const nest_operand& array = candidate.nest.operands[i];
    if (array.is_index || candidate.operands[i].span == 0) continue;
    words = std::max(words, array.element_size / 4);
    if (array.element_size < 4)
      candidate.demand[work_kind::repacking] += warps * path.items * candidate.lanes;
    if (array.window == i) add_memory_demand(candidate, i, path, cached);
    if (candidate.operands[i].how != reach::tap)
      add_cache_demand(candidate, i, path, warps * path.items);
  }
  const int places =
      std::max(std::min({gpu.threads_per_multiprocessor / candidate.threads, max_resident_blocks,
                         gpu.registers_per_multiprocessor / (path.registers * candidate.threads),
                         gpu.shared_bytes_per_multiprocessor / (candidate.shared_bytes + 1024)}),
               1);
  const double waves = std::max(real(candidate.blocks) / (places * gpu.multiprocessors), 1.0);
  demands& demand = candidate.demand;
  demand[work_kind::launches] = candidate.extra_blocks > 0 ? 2 : 1;
  demand[work_kind::bytes_written] += 2 * real(candidate.scratch_bytes);
  demand[work_kind::arithmetic] +=
      warps * path.items * candidate.lanes * (work.operation_count + 1) * words;
  demand[work_kind::warps] += warps;
  demand[work_kind::round_trips] += waves * path.steps;
  demand[work_kind::block_starts] += waves;
  demand[work_kind::serial_steps] +=
      waves * (path.serial > 0 ? path.serial : path.items * candidate.lanes) * words *
      candidate.operands.size();
  demand[work_kind::last_wave] = 1 / waves;
}

double predicted_seconds(const plan& candidate, const target& gpu, const prices& price) {
  using namespace work_kind;
  const demands& demand = candidate.demand;
  const auto total = [&](int first, int end) {
    return std::inner_product(demand.begin() + first, demand.begin() + end, price.begin() + first,
                              0.0);
  };
  const double cycles = gpu.cycles_per_second;
  const double busy = std::min<double>(gpu.multiprocessors, real(candidate.blocks));
  const double parts[] = {total(bytes_read, sectors_read) / gpu.bytes_per_second,
                          total(sectors_read, global_passes) / busy / cycles,
                          total(global_passes, arithmetic) / busy / cycles,
                          total(arithmetic, round_trips) / 4 / busy / cycles,
                          total(round_trips, last_wave) / cycles};
  // The slowest part sets the pace, and the others hold it up the more, the closer they come.
  double fourth_powers = 0;
  for (const double part : parts) fourth_powers += part * part * part * part;
  return 1e-6 * total(launches, bytes_read) +
         std::sqrt(std::sqrt(fourth_powers)) * (1 + total(last_wave, count));
}

double least_seconds(const plan& blank, const target& gpu) {
  double sectors = 0;
  for (int i = 0; i < blank.operands.size(); ++i) {
    if (is_streamed(blank, i)) sectors += mover(blank, i).units(whole_of(blank.nest), sector_bytes);
  }
  return sectors * real(blank.nest.size()) * sector_bytes / gpu.bytes_per_second;
}

}  // namespace ndcuda::detail
