#include "plan/cost.hpp"

#include <cmath>
#include <numeric>

#include "plan/plan.hpp"

namespace ndcuda::detail {
namespace {

// Memory is fetched in pairs of sectors.
constexpr int fetch_bytes = 64;

// Operands may fill this part of the L2 cache before what a block left there is gone.
constexpr double l2_share = 0.6;

constexpr int max_resident_blocks = 32;

double boxes_in(const loop_nest& nest, const box& extents) {
  return real(nest.size()) / real(element_count(extents));
}

/// Counts what one operand moves over the whole statement, if that goes box by box.
class mover {
 public:
  mover(const plan& candidate, int number)
      : nest_(candidate.nest),
        array_(nest_.operands[number]),
        bytes_(i64{array_.element_size} * candidate.operands[number].span) {
    // Rows that move back to a boundary start on it, wherever the array's own rows do.
    if (candidate.operands[number].stride_class == candidate.operands[nest_.guide].stride_class)
      alignment_ = (candidate.rows.phase_mask + 1) * array_.element_size;
  }

  /// The aligned units of this many bytes that the boxes touch, on average.
  double units(const box& extents, int unit) const {
    const runs parts = runs_of(array_, order_, extents, unit - 1, bytes_);
    const i64 alignment = alignment_within(parts, unit);
    return total(parts, extents) * (1 + real(round_up(parts.bytes, alignment) - alignment) / unit);
  }

  double run_count(const box& extents) const {
    return total(runs_of(array_, order_, extents, fetch_bytes, bytes_), extents);
  }

  /// The sectors of which a box covers only a part.
  double cut_sectors(const box& extents) const {
    const runs parts = runs_of(array_, order_, extents, 0, bytes_);
    const double ends = 2 - 2 * real(alignment_within(parts, sector_bytes)) / sector_bytes;
    return std::min(units(extents, sector_bytes), total(parts, extents) * ends);
  }

 private:
  double total(const runs& parts, const box& extents) const {
    return real(parts.count) * boxes_in(nest_, extents);
  }

  i64 alignment_within(const runs& parts, int unit) const {
    return std::min<i64>(std::max(alignment_, alignment_of(array_, order_, parts)), unit);
  }

  const loop_nest& nest_;
  const nest_operand& array_;
  axis_list order_ = nest_.order_of(array_);
  i64 bytes_;
  i64 alignment_ = 1;
};

/// The bytes that memory moves in units of this size, if each box is fetched once.
double streamed_bytes(const plan& candidate, const box& extents, int unit) {
  double units = 0;
  for (int i = 0; i < candidate.operands.size(); ++i) {
    const nest_operand& array = candidate.nest.operands[i];
    if (!array.is_index && array.window == i && candidate.operands[i].span > 0)
      units += mover(candidate, i).units(extents, unit);
  }
  return units * unit;
}

/// The box of the blocks that run close enough in time to share the L2 cache.
box cached_box(const plan& candidate, const target& gpu, const traversal& path) {
  const loop_nest& nest = candidate.nest;
  box grown = path.block;
  for (const int axis : nest.completed(path.order)) {
    grown[axis] = nest.extents[axis];
    const double bytes = streamed_bytes(candidate, grown, fetch_bytes) / boxes_in(nest, grown);
    const double share = l2_share * real(gpu.l2_bytes) / bytes;
    if (share >= 1) continue;
    grown[axis] = std::max(path.block[axis], static_cast<i64>(real(grown[axis]) * share));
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

/// The instructions that move one item of an operand.
int accesses_for(const operand_form& form, int lanes) {
  if (form.how == reach::splat || form.how == reach::aligned || is_staged(form.how)) return 1;
  if (form.how == reach::shifted || form.how == reach::reversed) return 2;
  return form.how == reach::record ? form.words : lanes;
}

void add_operand_demand(plan& candidate, int number, const traversal& path, const box& cached) {
  const loop_nest& nest = candidate.nest;
  const operand_form& form = candidate.operands[number];
  const mover moves(candidate, number);
  const box whole = first_elements(nest, nest.size());
  const bool is_output = number < nest.output_count;
  const bool is_per_result = is_output && path.results != one_element;
  const box& block = is_per_result ? path.results : path.block;
  demands& demand = candidate.demand;
  if (is_output) {
    const box& joined = is_per_result ? whole : cached;
    demand[work_kind::bytes_written] += moves.units(joined, sector_bytes) * sector_bytes;
    demand[work_kind::cut_bytes] += moves.cut_sectors(joined) * sector_bytes;
    demand[work_kind::written_runs] += moves.run_count(block);
  } else if (nest.operands[number].window == number) {
    demand[work_kind::bytes_read] += moves.units(cached, fetch_bytes) * fetch_bytes;
    // Each warp that gathers starts its own short runs.
    demand[work_kind::read_runs] +=
        moves.run_count(form.how == reach::gathered ? path.warp : block);
  }
  if (form.how == reach::tap) return;  // the window family counts its shared loads

  const bool moves_by_warps = !is_per_result && !is_staged(form.how);
  const box& together = moves_by_warps ? path.warp : block;
  const int parts = is_per_result ? 1 : accesses_for(form, candidate.lanes);
  if (is_output) {
    const double sectors = moves.units(together, sector_bytes) * parts;
    demand[work_kind::sectors_written] += sectors;
    demand[work_kind::cut_stores] +=
        parts > 1 ? sectors : moves.cut_sectors(path.writes_whole_sectors ? whole : together);
  } else if (!follows_in_row(nest, number)) {
    demand[work_kind::sectors_read] += moves.units(together, sector_bytes);
  }
  demand[work_kind::global_passes] += moves.units(together, cache_line_bytes) * parts;

  const double items = candidate.warps() * path.items;
  if (moves_by_warps) demand[work_kind::accesses] += items * parts;
  if (form.how == reach::gathered)
    demand[work_kind::indexing] += items * candidate.lanes * candidate.lane_rank;
  // A warp that holds the end of a row masks it, and stores its lanes one by one.
  const row_walk& rows = candidate.rows;
  const bool is_ragged = rows.phase_mask != 0 || rows.length % candidate.lanes != 0;
  if (form.how != reach::aligned || !is_ragged) return;
  const double ends =
      2 * real(nest.size()) / real(rows.length) * (is_output ? 1 : candidate.unroll);
  demand[work_kind::masks] += std::min(items, ends) * candidate.lanes;
}

}  // namespace

box spread(box extents, const loop_nest& nest, int from, int to, i64 count) {
  for (int axis = from; axis < to; ++axis) {
    extents[axis] = std::clamp<i64>(count, 1, nest.extents[axis]);
    count = (count + nest.extents[axis] / 2) / nest.extents[axis];
  }
  return extents;
}

box first_elements(const loop_nest& nest, i64 count) {
  return spread(one_element, nest, 0, nest.rank, count);
}

box plane_of(const loop_nest& nest, int split, int end, i64 across, i64 down) {
  return spread(spread(one_element, nest, 0, split, across), nest, split, end, down);
}

runs runs_of(const nest_operand& array, const axis_list& order, const box& extents, i64 widest_gap,
             i64 element_bytes) {
  runs result = {element_bytes};
  for (const int axis : order) {
    const i64 stride = std::abs(array.byte_stride(axis));
    if (extents[axis] == 1) continue;
    if (stride - result.bytes <= widest_gap) {
      result.bytes += (extents[axis] - 1) * stride;
    } else {
      result.count *= extents[axis];
      result.outer_axes |= 1U << axis;
    }
  }
  return result;
}

i64 alignment_of(const nest_operand& array, const axis_list& order, const runs& parts) {
  i64 starts = array.origin | array.drift | parts.bytes;
  for (const int axis : order) {
    if (std::abs(array.byte_stride(axis)) >= parts.bytes) starts |= array.byte_stride(axis);
  }
  return starts & -starts;
}

void add_demand(plan& candidate, const job& work, const target& gpu, const traversal& path) {
  demands& demand = candidate.demand;
  const double lanes = candidate.warps() * path.items * candidate.lanes;
  const box cached = cached_box(candidate, gpu, path);
  // A row on chip takes its folds one at a time.
  int words = work.what == job::kind::resident ? 1 : std::max(work.state_bytes / 4, 1);
  for (int i = 0; i < candidate.operands.size(); ++i) {
    const nest_operand& array = candidate.nest.operands[i];
    if (array.is_index || candidate.operands[i].span == 0) continue;
    words = std::max(words, array.element_size / 4);
    if (array.element_size < 4) demand[work_kind::repacking] += lanes;
    add_operand_demand(candidate, i, path, cached);
  }
  const int places =
      std::min({gpu.threads_per_multiprocessor / candidate.threads, max_resident_blocks,
                gpu.registers_per_multiprocessor / (path.registers * candidate.threads),
                gpu.shared_bytes_per_multiprocessor / (candidate.shared_bytes + 1024)});
  const int wave = std::max(places, 1) * gpu.multiprocessors;
  const double waves = std::max(real(candidate.blocks) / wave, 1.0);
  demand[work_kind::launches] = real(std::max<i64>(std::ssize(candidate.launches), 1));
  const double read = demand[work_kind::bytes_read];
  const double idle = std::clamp(lanes * warp_size / real(candidate.nest.size()) - 1, 0.0, 1.0);
  demand[work_kind::mixed_bytes] = std::min(read, demand[work_kind::bytes_written]);
  demand[work_kind::unasked_bytes] = read * idle;
  demand[work_kind::bytes_written] += 2 * real(candidate.scratch_bytes);
  demand[work_kind::arithmetic] += lanes * (instructions_in(work) + 1) * words;
  demand[work_kind::warps] += candidate.warps();
  demand[work_kind::round_trips] += waves * path.steps;
  demand[work_kind::last_wave] = 1 / waves;
}

double predicted_seconds(const plan& candidate, const target& gpu, const prices& price) {
  using namespace work_kind;
  const double* const demand = candidate.demand.data();
  const auto total = [&](int first, int end) {
    return std::inner_product(demand + first, demand + end, price.begin() + first, 0.0);
  };
  const double cycles = gpu.cycles_per_second;
  const double busy = std::min<double>(gpu.multiprocessors, real(candidate.blocks));
  const double parts[] = {total(bytes_read, sectors_read) / gpu.bytes_per_second,
                          total(sectors_read, global_passes) / busy / cycles,
                          total(global_passes, arithmetic) / busy / cycles,
                          total(arithmetic, round_trips) / 4 / busy / cycles,
                          total(round_trips, last_wave) / cycles};
  // The slowest part sets the pace, and the others hold it up the more, the closer they come.
  double cubes = 0;
  for (const double part : parts) cubes += part * part * part;
  return 1e-6 * total(launches, bytes_read) + std::cbrt(cubes) * (1 + total(last_wave, count));
}

double least_seconds(const plan& blank, const target& gpu) {
  const box whole = first_elements(blank.nest, blank.nest.size());
  return streamed_bytes(blank, whole, sector_bytes) / gpu.bytes_per_second;
}

}  // namespace ndcuda::detail
