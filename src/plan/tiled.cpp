// Plans the tiled family. kernels/staging.cuh and kernels/tiled.cuh explain the terms.
#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>

#include "base/integers.hpp"
#include "plan/lanes.hpp"
#include "plan/tile_axes.hpp"

namespace ndcuda::detail {
namespace {

// A strip of a whole warp.
constexpr int warp_shift = std::countr_zero(unsigned{warp_size});

/// Splits a length evenly into steps that are multiples of `unit` and at most about `most`.
std::int64_t balanced_step(std::int64_t length, std::int64_t most, std::int64_t unit) {
  return round_up(even_share(length, std::max(most / unit, std::int64_t{1}) * unit), unit);
}

class tile_planner {
 public:
  tile_planner(plan& chosen, const tile_axes& axes, const tuning& tuned)
      : plan_(chosen),
        nest_(chosen.nest),
        form_(chosen.form),
        tiles_(chosen.tiles),
        axes_(axes),
        tuned_(tuned) {}

  /// False if even the smallest tile is too large for shared memory.
  bool run(int operation_count) {
    order_axes();
    choose_lanes(operation_count);
    suit_rows();
    std::int64_t elements = tile_elements();
    for (; elements > 0; elements /= 2) {
      size_tiles(elements);
      place_stages();
      if (plan_.shared_bytes <= max_shared_bytes) break;
    }
    if (plan_.shared_bytes > tuned_.crowding_tile_bytes * form_.threads / tuned_.threads)
      plan_.shared_percent = tuned_.crowded_shared_percent;
    form_.y_first = tiles_.x_tiles.value > tuned_.max_leading_tiles && tiles_.y_tiles.value > 1 &&
                    tiles_.y_tiles.value < tiles_.x_tiles.value;
    form_.prefetches = tiles_.y_tiles.value > 1;
    form_.swizzles = std::ranges::any_of(plan_.stages, &stage::swizzle_mask);
    form_.jumps = std::ranges::any_of(plan_.stages, &stage::jump);
    form_.rotates = is_limited_by_banks();
    choose_reaches(plan_);
    choose_unroll(operation_count);
    plan_.blocks =
        tiles_.x_tiles.value * tiles_.y_tiles.value * nest_.length(first_outer(), nest_.rank);
    return elements > 0;
  }

 private:
  int first_y() const { return form_.inner_rank + form_.x_rank; }
  int first_outer() const { return first_y() + form_.y_rank; }
  std::int64_t inner() const { return nest_.length(0, form_.inner_rank); }
  int output_size() const { return nest_.operands[0].item_size; }
  int staged_size() const { return nest_.operands[axes_.staged[0]].item_size; }

  void order_axes() {
    axis_list order;
    for (int axis = 0; axis <= axes_.x.back(); ++axis) order.push_back(axis);
    for (const int axis : axes_.y) order.push_back(axis);
    for (int axis = 0; axis < nest_.rank; ++axis) {
      if (std::ranges::count(order, axis) == 0) order.push_back(axis);
    }
    nest_.reorder(order.begin());
    form_.is_tiled = true;
    form_.inner_rank = axes_.inner_rank;
    form_.x_rank = axes_.x.size();
    form_.y_rank = axes_.y.size();
    tiles_.x_length = nest_.length(form_.inner_rank, first_y());
    tiles_.y_length = nest_.length(first_y(), first_outer());
  }

  void choose_lanes(int operation_count) {
    const nest_operand& output = nest_.operands[0];
    const bool is_dense = output.is_uniform(nest_.extents, 0, first_y());
    form_.lanes = is_dense ? widest_lanes(nest_, operation_count, tuned_) : 1;
    const std::int64_t strip = std::int64_t{form_.lanes} << tuned_.strip_shift;
    const std::int64_t row = inner() * tiles_.x_length;
    const bool has_whole_strips =
        row % strip == 0 && rows_start_aligned(nest_, first_y(), form_.lanes);
    form_.interleaved = form_.inner_rank == 0 && !has_whole_strips &&
                        row * output_size() < 2 * std::int64_t{tuned_.tile_run_bytes} &&
                        output.is_uniform(nest_.extents, 0, first_outer());
    form_.lane_rank = form_.interleaved ? first_outer() : first_y();
    while (!form_.interleaved && form_.lanes > 1 && row < 2 * std::int64_t{form_.lanes})
      form_.lanes /= 2;
    slack_ = align_rows(plan_, tuned_);
  }

  /// Changes the sizes to aim for, where a lone input's rows are short enough to matter.
  void suit_rows() {
    if (nest_.inputs().size() > 1) return;
    if (axes_.joins_long_rows && form_.x_rank == 2 && has_steady_skew(nest_.inputs()[0]))
      return enlarge(2 * tuned_.tile_run_bytes);
    if (form_.x_rank > 1 || form_.inner_rank > 0 || form_.interleaved) return;
    const std::int64_t row_bytes = tiles_.y_length * staged_size();
    if (row_bytes < sector_bytes) {
      tuned_.tile_bytes = tuned_.narrow_tile_bytes;
      form_.threads /= 2;
    } else if (row_bytes > tuned_.tile_run_bytes && row_bytes <= tuned_.medium_row_bytes &&
               staged_size() >= 4) {
      enlarge(tuned_.medium_run_bytes);
    }
  }

  void enlarge(int run_bytes) {
    tuned_.tile_run_bytes = run_bytes;
    tuned_.tile_run_elements *= 2;
    tuned_.tile_bytes *= 2;
    form_.threads *= 2;
  }

  /// Wider strips store better, and narrower ones spread small items over more banks.
  void widen_strips() {
    const auto has_whole_strips = [&](std::int64_t shift) {
      return tiles_.x_step * inner() % (std::int64_t{form_.lanes} << shift) == 0;
    };
    while (staged_size() >= 4 && tiles_.strip_shift < warp_shift &&
           has_whole_strips(tiles_.strip_shift + 1))
      ++tiles_.strip_shift;
  }

  std::int64_t tile_elements() const {
    int staged_bytes = 0;
    for (const int operand : axes_.staged) staged_bytes += nest_.operands[operand].item_size;
    const int budget = tuned_.tile_bytes * std::min(axes_.staged.size(), 2);
    return std::min(budget / std::max(staged_bytes, 1), tuned_.tile_output_bytes / output_size());
  }

  void size_tiles(std::int64_t elements) {
    const std::int64_t alignment = std::max<std::int64_t>(form_.lanes, slack_ + 1);
    const std::int64_t lanes_per_step = form_.interleaved ? tiles_.x_length : inner();
    const std::int64_t crossed_length = divide_up(plan_.rows.length + slack_, lanes_per_step);
    const std::int64_t y_unit = std::max(sector_bytes / staged_size(), 4);
    // The fewest steps along the crossed axis that make a whole number of `lanes` lanes.
    const auto steps_for = [&](std::int64_t lanes) {
      return lanes / std::gcd(lanes, lanes_per_step);
    };
    tiles_.inner = make_divisor(lanes_per_step, false);
    tiles_.halo = divide_up(slack_, lanes_per_step);

    std::int64_t y_step = 0;
    if (form_.interleaved) {
      tiles_.x_step = tiles_.x_length;
      y_step = balanced_step(crossed_length, elements / tiles_.x_length,
                             std::max(steps_for(alignment), y_unit));
      plan_.rows.items = y_step * tiles_.x_length / form_.lanes;
    } else {
      const std::int64_t row_items = divide_up(plan_.rows.length + slack_, form_.lanes);
      const bool stores_singly = form_.lanes == 1 && output_size() < vector_bytes;
      tiles_.strip_shift =
          std::min<std::int64_t>(stores_singly ? warp_shift : tuned_.strip_shift,
                                 static_cast<int>(std::bit_width(static_cast<u64>(row_items - 1))));
      const std::int64_t x_unit =
          steps_for(std::max(alignment, std::int64_t{form_.lanes} << tiles_.strip_shift));
      const std::int64_t run =
          std::min(tuned_.tile_run_bytes / staged_size(), tuned_.tile_run_elements);
      const std::int64_t budget = elements / inner();
      // A short x leaves room for longer runs, and a short y for more of them.
      const std::int64_t most_y =
          std::min(std::max(divide_up(run, inner()), budget / round_up(crossed_length, x_unit)),
                   budget / x_unit);
      y_step = tiles_.y_length <= most_y
                   ? tiles_.y_length
                   : balanced_step(tiles_.y_length, most_y, form_.inner_rank == 0 ? y_unit : 4);
      tiles_.x_step = balanced_step(crossed_length, budget / y_step, x_unit);
      widen_strips();
      plan_.rows.items = tiles_.x_step * inner() / form_.lanes * y_step;
    }
    tiles_.y_step = make_divisor(y_step, false);
    tiles_.x_tiles =
        make_divisor(form_.interleaved ? 1 : divide_up(crossed_length, tiles_.x_step), false);
    tiles_.y_tiles = make_divisor(
        divide_up(form_.interleaved ? crossed_length : tiles_.y_length, y_step), false);
  }

  /// Wider items, and statements with more inputs, run out of something else first.
  bool is_limited_by_banks() const {
    const bool has_uneven_strips = slack_ > 0 && tiles_.strip_shift == 3 && !form_.swizzles &&
                                   !form_.jumps && !form_.interleaved && form_.inner_rank == 0;
    return has_uneven_strips && nest_.inputs().size() == 1 && staged_size() < 4 &&
           form_.lanes * staged_size() == vector_bytes;
  }

  /// An idle slot costs as many instructions as a busy one.
  void choose_unroll(int operation_count) {
    const int most = affordable_unroll(plan_, form_.lanes >= 8 ? 1 : tuned_.tile_unroll,
                                       operation_count, tuned_);
    const std::int64_t slots = divide_up(plan_.rows.items, form_.threads);
    form_.unroll = static_cast<int>(even_share(slots, most));
  }

  /// Whether all of an input's runs in a tile start equally far into a vector.
  bool has_steady_skew(const nest_operand& input) const {
    return std::all_of(
        input.strides + form_.inner_rank, input.strides + first_y(),
        [&](std::int64_t stride) { return stride * input.item_size % vector_bytes == 0; });
  }

  /// Whether a tile passes the end of the first x axis at most once. Single bytes have no
  /// instructions to spare for asking which side of it they are on.
  bool may_jump(const nest_operand& input) const {
    return form_.x_rank == 2 && form_.inner_rank == 0 && !form_.interleaved &&
           input.item_size > 1 && tiles_.x_step + tiles_.halo <= nest_.extents[0];
  }

  reach staging_of(const nest_operand& input) const {
    const std::int64_t* const x_strides = input.strides + form_.inner_rank;
    const bool keeps_alignment = form_.x_rank == 1 || has_steady_skew(input) || may_jump(input);
    const std::int64_t run_stride = input.strides[form_.inner_rank == 0 ? first_y() : 0];
    if (run_stride != 1 || !input.has_readable_ends || !keeps_alignment)
      return reach::staged_elements;
    const std::int64_t run = inner() * tiles_.y_length;
    const bool is_one_block = !form_.interleaved && form_.x_rank == 1 &&
                              tiles_.y_tiles.value == 1 && x_strides[0] >= run &&
                              x_strides[0] <= 2 * run;
    return is_one_block ? reach::staged_block : reach::staged_runs;
  }

  void place_stages() {
    const std::int64_t rows = tiles_.x_step + (form_.interleaved ? 0 : tiles_.halo);
    const std::int64_t run =
        inner() * (tiles_.y_step.value + (form_.interleaved ? tiles_.halo : 0));
    std::int64_t used = 0;
    plan_.stages.clear();
    for (const int operand : axes_.staged) {
      const nest_operand& input = nest_.operands[operand];
      const reach how = staging_of(input);
      plan_.operands[operand].how = how;
      plan_.operands[operand].stage = plan_.stages.size();
      stage& placed = plan_.stages.push_back({});
      placed.base = used;
      const std::int64_t x_bytes = input.strides[form_.inner_rank] * input.item_size;
      if (how == reach::staged_elements) {
        placed.pitch = (run | 1) * input.item_size;
        placed.pieces = make_divisor(divide_up(run, elements_per_piece), false);
      } else if (how == reach::staged_block) {
        placed.pitch = x_bytes;
      } else {
        // Runs that start inside a chunk need room for the whole chunks at both ends.
        const std::int64_t spill = runs_start_aligned(input) ? 0 : vector_bytes - input.item_size;
        const std::int64_t least = run * input.item_size + spill;
        placed.pitch = least + ((x_bytes - least) & (vector_bytes - 1));
        placed.pieces = make_divisor(divide_up(least, vector_bytes), false);
        if (may_jump(input))
          placed.jump = (input.strides[1] * input.item_size - nest_.extents[0] * x_bytes) &
                        (vector_bytes - 1);
      }
      choose_swizzle(placed);
      used += round_up(rows * placed.pitch + placed.jump + 2 * std::int64_t{vector_bytes},
                       bank_row_bytes);
    }
    plan_.shared_bytes = static_cast<int>(std::min<std::int64_t>(used, max_shared_bytes + 1));
  }

  bool runs_start_aligned(const nest_operand& input) const {
    const auto is_aligned = [&](std::int64_t elements) {
      return elements * input.item_size % vector_bytes == 0;
    };
    const bool steps_keep_it =
        (tiles_.y_tiles.value == 1 || is_aligned(tiles_.y_step.value * inner())) &&
        (!form_.interleaved || is_aligned(tiles_.halo));
    return input.origin % vector_bytes == 0 && steps_keep_it &&
           std::all_of(input.strides + form_.inner_rank, input.strides + first_y(), is_aligned) &&
           std::all_of(input.strides + first_outer(), input.strides + nest_.rank, is_aligned);
  }

  // Neighbouring threads read `lanes` rows apart. If that distance is 16 * 2^k bytes times an odd
  // number, eight of them differ in k address bits above the banks, which are folded back in.
  void choose_swizzle(stage& placed) const {
    const int k = std::countr_zero(static_cast<u64>(placed.pitch * form_.lanes)) - 4;
    if (k <= 0) return;
    placed.swizzle_shift = std::max(k, 3);
    placed.swizzle_mask = ((1 << std::min(k, 3)) - 1) << 4;
  }

  plan& plan_;
  loop_nest& nest_;
  kernel_form& form_;
  tile_walk& tiles_;
  const tile_axes& axes_;
  tuning tuned_;
  std::int64_t slack_ = 0;
};

/// Whether tiles read their inputs in runs of a cache line or more, in pieces of 8 bytes or more.
bool fills_quickly(const plan& tiled) {
  for (int i = 0; i < tiled.operands.size(); ++i) {
    const int size = tiled.nest.operands[i].item_size;
    const reach how = tiled.operands[i].how;
    if (is_staged(how) &&
        (tiled.tiles.y_length * size < line_bytes || (how == reach::staged_elements && size < 8)))
      return false;
  }
  return true;
}

}  // namespace

bool plan_tiled(plan& chosen, int operation_count, const tuning& tuned) {
  const loop_nest& nest = chosen.nest;
  if (nest.rank < 2 || nest.size() <= tuned.small_elements) return false;
  std::optional<tile_axes> axes = find_tile_axes(nest, 0, tuned);
  const bool has_narrow_inner =
      nest.extents[0] * nest.operands[0].item_size < tuned.narrow_inner_bytes;
  if (!axes && nest.rank > 2 && has_narrow_inner) axes = find_tile_axes(nest, 1, tuned);
  if (!axes) return false;

  plan tiled = chosen;
  if (!tile_planner(tiled, *axes, tuned).run(operation_count)) return false;
  if (axes->joins_long_rows && !fills_quickly(tiled)) {
    tuning unjoined = tuned;
    unjoined.joined_row_bytes = 0;
    return plan_tiled(chosen, operation_count, unjoined);
  }
  chosen = tiled;
  chosen.reason = "an input's fastest axis is not the output's";
  return true;
}

}  // namespace ndcuda::detail
