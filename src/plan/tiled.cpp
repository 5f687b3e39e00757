// Proposes the tiled family. kernels/staging.cuh and kernels/tiled.cuh explain the terms.
#include <bit>
#include <numeric>

#include "plan/tile_axes.hpp"

namespace ndcuda::detail {
namespace {

struct tile_size {
  int threads;
  int staged_bytes;
  int run_bytes;
  int run_elements;
  int unroll;
};
constexpr tile_size narrow_tiles = {128, 6144, tile_run_bytes, 128, 3};
constexpr tile_size usual_tiles = {256, 16384, tile_run_bytes, 128, 4};
constexpr tile_size large_tiles = {512, 32768, 2 * tile_run_bytes, 256, 4};

constexpr int max_output_bytes = 32768;
constexpr int usual_strip_shift = 3;
constexpr int warp_shift = std::countr_zero(unsigned{warp_size});

// With more tiles than this along x, those beside them along y would run too long after them to
// share sectors in the L2 cache.
constexpr int max_leading_tiles = 512;

// Copies in flight need room in the L1 cache. Where tiles would take more than this for each
// thread, shared memory is held to this part of the chip's.
constexpr int crowding_thread_bytes = 80;
constexpr int crowded_shared_percent = 71;

/// Splits a length evenly into steps that are multiples of `unit` and at most about `most`.
i64 balanced_step(i64 length, i64 most, i64 unit) {
  return round_up(even_share(length, std::max(most / unit, i64{1}) * unit), unit);
}

/// Whether an input's strides along axes [from, to) are whole vectors.
bool keeps_skew(const nest_operand& input, int from, int to) {
  return std::all_of(input.strides + from, input.strides + to,
                     [&](i64 stride) { return stride * input.element_size % vector_bytes == 0; });
}

class tile_planner {
 public:
  tile_planner(const request& asked, const tile_axes& axes, const tile_size& size)
      : asked_(asked), axes_(axes), size_(size) {}

  plan run() {
    order_axes();
    choose_lanes();
    int staged_bytes = 0;
    for (const int operand : axes_.staged) staged_bytes += nest_.operands[operand].element_size;
    int elements = std::min(size_.staged_bytes * std::min(axes_.staged.size(), 2) / staged_bytes,
                            max_output_bytes / output_size());
    do {
      size_tiles(elements);
      place_stages();
    } while (plan_.shared_bytes > asked_.gpu.shared_bytes_per_block && (elements /= 2) > 0);
    choose_reaches(plan_);
    finish();
    add_own_demand();
    return std::move(plan_);
  }

  /// Whether inputs are read in runs of a cache line or more, in pieces of 8 bytes or more.
  bool fills_quickly() const { return fills_quickly_; }

 private:
  int first_y() const { return axes_.x.size(); }
  int first_outer() const { return first_y() + axes_.y.size(); }
  int output_size() const { return nest_.operands[0].element_size; }
  int staged_size() const { return nest_.operands[axes_.staged[0]].element_size; }
  i64 slack() const { return plan_.rows.phase_mask; }

  void order_axes() {
    axis_list order;
    for (int axis = 0; axis <= axes_.x.back(); ++axis) order.push_back(axis);
    for (const int axis : axes_.y) order.push_back(axis);
    for (int axis = 0; axis < nest_.rank; ++axis) add_if_new(order, axis);
    nest_.reorder(order.begin());
    tiles_.x_length = nest_.length(0, first_y());
    tiles_.y_length = nest_.length(first_y(), first_outer());
  }

  void choose_lanes() {
    const nest_operand& output = nest_.operands[0];
    int& lanes = plan_.lanes;
    lanes = output.is_uniform(nest_.extents, 0, first_y()) ? widest_lanes(nest_, asked_.work) : 1;
    const i64 row = tiles_.x_length;
    const bool has_whole_strips =
        row % (lanes << usual_strip_shift) == 0 && rows_start_aligned(nest_, first_y(), lanes);
    interleaved_ = !has_whole_strips && row * output_size() < 2 * i64{tile_run_bytes} &&
                   output.is_uniform(nest_.extents, 0, first_outer());
    plan_.lane_rank = interleaved_ ? first_outer() : first_y();
    while (!interleaved_ && lanes > 1 && row < 2 * i64{lanes}) lanes /= 2;
    align_rows(plan_, tile_run_bytes);
  }

  void size_tiles(i64 elements) {
    const i64 lanes = plan_.lanes;
    const i64 alignment = std::max(lanes, slack() + 1);
    const i64 lanes_per_step = interleaved_ ? tiles_.x_length : 1;
    const i64 crossed_length = divide_up(plan_.rows.length + slack(), lanes_per_step);
    const i64 y_unit = std::max(sector_bytes / staged_size(), 4);
    // The fewest steps along the crossed axis that make a whole number of so many lanes.
    const auto steps_for = [&](i64 count) { return count / std::gcd(count, lanes_per_step); };
    tiles_.inner = make_divisor(lanes_per_step, false);
    tiles_.halo = divide_up(slack(), lanes_per_step);

    i64 y_step = 0;
    if (interleaved_) {
      tiles_.x_step = tiles_.x_length;
      y_step = balanced_step(crossed_length, elements / tiles_.x_length,
                             std::max(steps_for(alignment), y_unit));
    } else {
      const auto row_items = static_cast<u64>(divide_up(plan_.rows.length + slack(), lanes));
      const bool stores_singly = lanes == 1 && output_size() < vector_bytes;
      i64& shift = tiles_.strip_shift;
      shift = std::min(stores_singly ? warp_shift : usual_strip_shift,
                       static_cast<int>(std::bit_width(row_items - 1)));
      const i64 x_unit = steps_for(std::max(alignment, lanes << shift));
      const i64 run = std::min(size_.run_bytes / staged_size(), size_.run_elements);
      const i64 budget = elements;
      // A short x leaves room for longer runs, and a short y for more of them.
      const i64 most_y =
          std::min(std::max(run, budget / round_up(crossed_length, x_unit)), budget / x_unit);
      y_step = tiles_.y_length <= most_y ? tiles_.y_length
                                         : balanced_step(tiles_.y_length, most_y, y_unit);
      tiles_.x_step = balanced_step(crossed_length, budget / y_step, x_unit);
      // Wider strips store better, and narrower ones spread small items over more banks.
      while (staged_size() >= 4 && shift < warp_shift &&
             tiles_.x_step % (lanes << (shift + 1)) == 0)
        ++shift;
    }
    plan_.rows.items = tiles_.x_step * y_step / lanes;
    tiles_.y_step = make_divisor(y_step, false);
    tiles_.x_tiles =
        make_divisor(interleaved_ ? 1 : divide_up(crossed_length, tiles_.x_step), false);
    tiles_.y_tiles =
        make_divisor(divide_up(interleaved_ ? crossed_length : tiles_.y_length, y_step), false);
  }

  /// Whether a tile passes the end of the first x axis at most once. Single bytes have no
  /// instructions to spare for asking which side of it they are on.
  bool may_jump(const nest_operand& input) const {
    return axes_.x.size() == 2 && !interleaved_ && input.element_size > 1 &&
           tiles_.x_step + tiles_.halo <= nest_.extents[0];
  }

  reach staging_of(const nest_operand& input) const {
    const bool keeps_alignment =
        axes_.x.size() == 1 || keeps_skew(input, 0, first_y()) || may_jump(input);
    if (input.strides[first_y()] != 1 || !keeps_alignment) return reach::staged_elements;
    const i64 run = tiles_.y_length;
    const i64 x_stride = input.strides[0];
    const bool is_one_block = !interleaved_ && axes_.x.size() == 1 && tiles_.y_tiles.value == 1 &&
                              x_stride >= run && x_stride <= 2 * run;
    return is_one_block ? reach::staged_block : reach::staged_runs;
  }

  bool runs_start_aligned(const nest_operand& input) const {
    const i64 steps =
        (tiles_.y_tiles.value == 1 ? 0 : tiles_.y_step.value) | (interleaved_ ? tiles_.halo : 0);
    return (input.origin | steps * input.element_size) % vector_bytes == 0 &&
           keeps_skew(input, 0, first_y()) && keeps_skew(input, first_outer(), nest_.rank);
  }

  void place_stages() {
    const i64 rows = tiles_.x_step + (interleaved_ ? 0 : tiles_.halo);
    const i64 run = (tiles_.y_step.value + (interleaved_ ? tiles_.halo : 0));
    i64 used = 0;
    stages_.clear();
    for (const int operand : axes_.staged) {
      const nest_operand& input = nest_.operands[operand];
      const reach how = plan_.operands[operand].how = staging_of(input);
      stage& placed = stages_.emplace_back();
      placed.base = used;
      const i64 x_bytes = input.strides[0] * input.element_size;
      if (how == reach::staged_elements) {
        placed.pitch = (run | 1) * input.element_size;
        placed.pieces = make_divisor(divide_up(run, elements_per_piece), false);
      } else if (how == reach::staged_block) {
        placed.pitch = x_bytes;
      } else {
        // Runs that start inside a chunk need room for the whole chunks at both ends.
        const i64 spill = runs_start_aligned(input) ? 0 : vector_bytes - input.element_size;
        const i64 least = run * input.element_size + spill;
        placed.pitch = least + ((x_bytes - least) & (vector_bytes - 1));
        placed.pieces = make_divisor(divide_up(least, vector_bytes), false);
        if (may_jump(input))
          placed.jump = (input.strides[1] * input.element_size - nest_.extents[0] * x_bytes) &
                        (vector_bytes - 1);
      }
      // Neighbouring threads read `lanes` rows apart. If that is 16 * 2^k bytes times an odd
      // number, eight of them differ in k address bits above the banks, which are folded back in.
      if (const int k = std::countr_zero(static_cast<u64>(placed.pitch * plan_.lanes)) - 4; k > 0) {
        placed.swizzle_shift = std::max(k, 3);
        placed.swizzle_mask = ((1 << std::min(k, 3)) - 1) << 4;
      }
      used += round_up(rows * placed.pitch + placed.jump + 2 * i64{vector_bytes}, cache_line_bytes);
    }
    plan_.shared_bytes = static_cast<int>(std::min<i64>(used, 1 << 30));
  }

  void finish() {
    plan_.variant = "tiles";
    plan_.reason = "an input's fastest axis is not the output's";
    plan_.most_threads = plan_.threads = size_.threads;
    const i64 across = tiles_.x_tiles.value;
    const i64 down = tiles_.y_tiles.value;
    plan_.blocks = across * down * nest_.length(first_outer(), nest_.rank);
    tiles_.y_first = across > max_leading_tiles && down > 1 && down < across ? 1 : 0;
    if (plan_.shared_bytes > crowding_thread_bytes * plan_.threads && asked_.gpu.architecture == 90)
      plan_.shared_percent = crowded_shared_percent;
    plan_.unroll = affordable_unroll(plan_, asked_.work, plan_.lanes >= 8 ? 1 : size_.unroll);

    const bool swizzles = std::ranges::any_of(stages_, &stage::swizzle_mask);
    const bool jumps = std::ranges::any_of(stages_, &stage::jump);
    const bool has_uneven_strips = slack() > 0 && tiles_.strip_shift == usual_strip_shift &&
                                   !swizzles && !jumps && !interleaved_;
    // Wider items, and statements with more inputs, run out of something else before banks.
    plan_.compile_in("rotates", has_uneven_strips && nest_.inputs().size() == 1 &&
                                    staged_size() < 4 &&
                                    plan_.lanes * staged_size() == vector_bytes);
    plan_.compile_in("prefetches",
                     down > 1 && plan_.operands[axes_.staged[0]].how == reach::staged_runs);
    plan_.compile_in("swizzles", swizzles);
    plan_.compile_in("jumps", jumps);
    plan_.compile_in("interleaved", interleaved_);
    plan_.compile_in("x_rank", axes_.x.size());
    plan_.compile_in("y_rank", axes_.y.size());
    plan_.compile_in("staged", stages_.size());
    plan_.pass(tiles_);
    for (int i = 0; i < stages_.size(); ++i) {
      plan_.compile_in("stage", i, axes_.staged[i]);
      plan_.pass(stages_[i]);
    }
  }

  void add_own_demand() {
    const i64 lanes = plan_.lanes;
    const i64 turns = divide_up(plan_.rows.items, i64{plan_.threads} * plan_.unroll);
    const bool loads_directly = axes_.staged.size() < std::ssize(nest_.inputs());
    traversal path = {.items = real(turns * plan_.unroll),
                      .steps = 1 + (loads_directly ? real(turns) : 0),
                      .registers = loads_directly ? 48 : 32};
    path.block = spread(spread(path.block, nest_, 0, first_y(), tiles_.x_step), nest_, first_y(),
                        first_outer(), tiles_.y_step.value);
    path.warp = interleaved_
                    ? spread(path.warp, nest_, 0, first_outer(), warp_size * lanes)
                    : spread(spread(path.warp, nest_, 0, first_y(), lanes << tiles_.strip_shift),
                             nest_, first_y(), first_outer(), warp_size >> tiles_.strip_shift);
    for (int axis = first_y(); tiles_.y_first != 0 && axis < first_outer(); ++axis)
      path.order.push_back(axis);
    add_demand(plan_, asked_.work, asked_.gpu, path);

    demands& demand = plan_.demand;
    const double items = demand[work_kind::warps] * path.items;
    const bool divides_lanes = interleaved_;
    demand[work_kind::indexing] += items * axes_.y.size();
    for (const int operand : axes_.staged) {
      const int size = nest_.operands[operand].element_size;
      const bool is_by_elements = plan_.operands[operand].how == reach::staged_elements;
      const stage& placed = stages_[static_cast<int>(std::ranges::find(axes_.staged, operand) -
                                                     axes_.staged.begin())];
      const double pieces =
          std::max(real(placed.pieces.value) * (is_by_elements ? elements_per_piece : 1),
                   is_by_elements ? 0 : real(placed.pitch) / vector_bytes);
      const double copies = real(plan_.blocks * tiles_.x_step) * pieces / warp_size;
      demand[work_kind::accesses] += items * real(lanes) + copies;
      demand[work_kind::shared_passes] += items * real(lanes) * std::max(size / 4, 1) + copies;
      demand[work_kind::indexing] +=
          (divides_lanes ? items * real(lanes) : 0) +
          copies * axes_.x.size() / (is_by_elements ? elements_per_piece : 1);
      if (tiles_.y_length * size < cache_line_bytes || (is_by_elements && size < 8))
        fills_quickly_ = false;
      // Items under four bytes have no asynchronous copy.
      if (is_by_elements && size < 4) demand[work_kind::exchanges] += copies;
    }
  }

  const request& asked_;
  const tile_axes& axes_;
  const tile_size& size_;
  plan plan_ = asked_.blank;
  loop_nest& nest_ = plan_.nest;
  tile_walk tiles_{};
  counted_vector<stage> stages_;
  bool interleaved_ = false;
  bool fills_quickly_ = true;
};

const tile_size& size_for(const loop_nest& nest, const tile_axes& axes) {
  const nest_operand& input = nest.inputs()[0];
  if (nest.inputs().size() > 1) return usual_tiles;
  if (axes.joins_long_rows && axes.x.size() == 2 && keeps_skew(input, 0, 2)) return large_tiles;
  const bool is_narrow = axes.x.size() == 1 && axes.y.size() == 1 &&
                         nest.extents[0] * nest.operands[0].element_size >= 2 * tile_run_bytes &&
                         nest.extents[axes.y[0]] * input.element_size < sector_bytes;
  return is_narrow ? narrow_tiles : usual_tiles;
}

}  // namespace

void propose_tiled(const request& asked, std::vector<plan>& candidates) {
  const loop_nest& nest = asked.blank.nest;
  if (nest.folds || asked.is_small()) return;
  for (const bool may_join : {true, false}) {
    const std::optional<tile_axes> axes = find_tile_axes(nest, may_join);
    if (!axes) return;
    tile_planner planner(asked, *axes, size_for(nest, *axes));
    plan made = planner.run();
    if (!axes->joins_long_rows || planner.fills_quickly())
      return candidates.push_back(std::move(made));
  }
}

}  // namespace ndcuda::detail
