// Proposes the tiled family. kernels/staging.cuh and kernels/tiled.cuh explain the terms.
#include <numeric>

#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// Inputs and outputs move in runs of about this size, and short axes are joined to reach it.
constexpr int tile_run_bytes = 256;

// Transposed planes with fewer elements than this stay in the L1 cache without a tile.
constexpr int min_tile_elements = 512;

// Longer output rows gain nothing from ending on a cache line.
constexpr int max_joined_row_bytes = 4096;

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
constexpr int warp_shift = levels_over(warp_size);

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

/// The axis along which an input's neighbours in memory lie, or 0 if it needs no tile.
int run_axis(const loop_nest& nest, const nest_operand& input) {
  if (input.is_index || input.strides[0] == 0) return 0;
  const int fastest = nest.order_of(input)[0];
  return std::abs(input.byte_stride(fastest)) <= sector_bytes ? fastest : 0;
}

/// The output runs along axes [0, `first_y_`), and the staged inputs along those from there to
/// `first_outer_`.
class tile_planner {
 public:
  explicit tile_planner(const request& asked) : asked_(asked) {}

  /// Empty if the plane is too small to need a tile, or if rows were joined to no gain.
  std::optional<plan> run(int y, bool may_join) {
    for (int i = nest_.output_count; i < nest_.operands.size() && !staged_.is_full(); ++i) {
      if (run_axis(nest_, nest_.operands[i]) == y) staged_.push_back(i);
    }
    choose_x_axes(y, may_join);
    choose_y_axes(y);
    if (nest_.length(0, first_outer_) < min_tile_elements) return std::nullopt;
    size_ = choose_size();
    choose_lanes();
    int staged_bytes = staged_size();
    for (int i = 1; i < staged_.size(); ++i)
      staged_bytes += nest_.operands[staged_[i]].element_size;
    int elements = std::min(size_.staged_bytes * std::min(staged_.size(), 2) / staged_bytes,
                            max_output_bytes / output_size());
    do {
      size_tiles(elements);
      place_stages();
    } while (plan_.shared_bytes > asked_.gpu.shared_bytes_per_block && (elements /= 2) > 0);
    const auto is_slow = [this](int operand) { return fills_slowly(operand); };
    if (joins_long_rows_ && std::ranges::any_of(staged_, is_slow)) return std::nullopt;
    choose_reaches(plan_);
    finish();
    add_own_demand();
    return std::move(plan_);
  }

 private:
  int output_size() const { return nest_.output().element_size; }
  int staged_size() const { return nest_.operands[staged_[0]].element_size; }
  i64 slack() const { return plan_.rows.phase_mask; }

  /// Whether the output's rows end inside cache lines, which tiles could write whole by going on
  /// along the next axis. No input that is read directly may have to be gathered for that.
  bool cuts_cache_lines() const {
    for (int i = nest_.output_count; i < nest_.operands.size(); ++i) {
      const nest_operand& input = nest_.operands[i];
      if (!contains(staged_, i) && input.is_uniform(nest_.extents, 0, first_y_) &&
          !input.is_uniform(nest_.extents, 0, first_y_ + 1))
        return false;
    }
    const i64 bytes = nest_.length(0, first_y_) * output_size();
    return output_size() < vector_bytes && bytes < max_joined_row_bytes &&
           bytes % cache_line_bytes != 0;
  }

  /// Joins further axes to the first while that helps and the output's runs stay unbroken.
  void choose_x_axes(int y, bool may_join) {
    for (; first_y_ < y; ++first_y_) {
      const i64 row = nest_.length(0, first_y_);
      const bool is_unbroken = nest_.output().is_uniform(nest_.extents, 0, first_y_ + 1);
      // The shortest rows are joined even across gaps, so that a warp stores neighbours.
      if (row * output_size() < tile_run_bytes && (is_unbroken || row < warp_size)) continue;
      if (!may_join || !is_unbroken || !cuts_cache_lines()) break;
      joins_long_rows_ = true;
    }
    tiles_.x_length = nest_.length(0, first_y_);
  }

  /// Likewise for the staged inputs' runs, whose axes then move up behind the x axes.
  void choose_y_axes(int y) {
    axis_list order;
    for (int axis = 0; axis < first_y_; ++axis) order.push_back(axis);
    order.push_back(y);
    tiles_.y_length = nest_.extents[y];
    for (int next = first_y_; next < nest_.rank && tiles_.y_length * staged_size() < tile_run_bytes;
         ++next) {
      const bool continues = std::ranges::all_of(staged_, [&](int operand) {
        const i64* const strides = nest_.operands[operand].strides;
        return strides[next] == strides[y] * tiles_.y_length;
      });
      if (!continues) continue;
      tiles_.y_length *= nest_.extents[next];
      order.push_back(std::exchange(next, first_y_ - 1));
    }
    first_outer_ = order.size();
    nest_.reorder(nest_.completed(order).begin());
  }

  tile_size choose_size() const {
    if (nest_.inputs().size() > 1) return usual_tiles;
    if (joins_long_rows_ && first_y_ == 2 && nest_.inputs()[0].steps_by(vector_bytes, 0, 2))
      return large_tiles;
    const bool is_narrow = first_outer_ == 2 &&
                           tiles_.x_length * output_size() >= 2 * tile_run_bytes &&
                           tiles_.y_length * staged_size() < sector_bytes;
    return is_narrow ? narrow_tiles : usual_tiles;
  }

  /// Whether an input is read in runs under a cache line, or in pieces under 8 bytes.
  bool fills_slowly(int operand) const {
    const int size = nest_.operands[operand].element_size;
    const bool is_by_elements = plan_.operands[operand].how == reach::staged_elements;
    return tiles_.y_length * size < cache_line_bytes || (is_by_elements && size < 8);
  }

  void choose_lanes() {
    const nest_operand& output = nest_.output();
    int& lanes = plan_.lanes;
    lanes = output.is_uniform(nest_.extents, 0, first_y_) ? widest_lanes(nest_, asked_.work) : 1;
    const i64 row = tiles_.x_length;
    const bool has_whole_strips =
        row % (lanes << usual_strip_shift) == 0 && rows_start_aligned(nest_, first_y_, lanes);
    interleaved_ = !has_whole_strips && row * output_size() < 2 * i64{tile_run_bytes} &&
                   output.is_uniform(nest_.extents, 0, first_outer_);
    plan_.lane_rank = interleaved_ ? first_outer_ : first_y_;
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
      const i64 row_items = divide_up(plan_.rows.length + slack(), lanes);
      const bool stores_singly = lanes == 1 && output_size() < vector_bytes;
      i64& shift = tiles_.strip_shift;
      shift = std::min(stores_singly ? warp_shift : usual_strip_shift, levels_over(row_items));
      const i64 x_unit = steps_for(std::max(alignment, lanes << shift));
      const i64 run = std::min(size_.run_bytes / staged_size(), size_.run_elements);
      // A short x leaves room for longer runs, and a short y for more of them.
      const i64 most_y =
          std::min(std::max(run, elements / round_up(crossed_length, x_unit)), elements / x_unit);
      y_step = tiles_.y_length <= most_y ? tiles_.y_length
                                         : balanced_step(tiles_.y_length, most_y, y_unit);
      tiles_.x_step = balanced_step(crossed_length, elements / y_step, x_unit);
      // Wider strips store better, and narrower ones spread small elements over more banks.
      while (staged_size() >= 4 && shift < warp_shift &&
             tiles_.x_step % (lanes << (shift + 1)) == 0)
        ++shift;
    }
    plan_.rows.items = tiles_.x_step * y_step / lanes;
    tiles_.y_step = make_divisor(y_step, false);
    const i64 x_tiles = interleaved_ ? 1 : divide_up(crossed_length, tiles_.x_step);
    const i64 y_tiles = divide_up(interleaved_ ? crossed_length : tiles_.y_length, y_step);
    tiles_.x_tiles = make_divisor(x_tiles, false);
    tiles_.y_tiles = make_divisor(y_tiles, false);
  }

  /// Whether a tile passes the end of the first x axis at most once. Single bytes have no
  /// instructions to spare for asking which side of it they are on.
  bool may_jump(const nest_operand& input) const {
    return first_y_ == 2 && !interleaved_ && input.element_size > 1 &&
           tiles_.x_step + tiles_.halo <= nest_.extents[0];
  }

  reach staging_of(const nest_operand& input) const {
    const bool keeps_alignment =
        first_y_ == 1 || input.steps_by(vector_bytes, 0, first_y_) || may_jump(input);
    if (input.strides[first_y_] != 1 || !keeps_alignment) return reach::staged_elements;
    const i64 run = tiles_.y_length;
    const i64 x_stride = input.strides[0];
    const bool is_one_block = !interleaved_ && first_y_ == 1 && tiles_.y_tiles.value == 1 &&
                              x_stride >= run && x_stride <= 2 * run;
    return is_one_block ? reach::staged_block : reach::staged_runs;
  }

  bool runs_start_aligned(const nest_operand& input) const {
    const i64 steps =
        (tiles_.y_tiles.value == 1 ? 0 : tiles_.y_step.value) | (interleaved_ ? tiles_.halo : 0);
    return (input.origin | input.drift | steps * input.element_size) % vector_bytes == 0 &&
           input.steps_by(vector_bytes, 0, first_y_) &&
           input.steps_by(vector_bytes, first_outer_, nest_.rank);
  }

  void place_stages() {
    const i64 rows = tiles_.x_step + (interleaved_ ? 0 : tiles_.halo);
    const i64 run = tiles_.y_step.value + (interleaved_ ? tiles_.halo : 0);
    plan_.shared_bytes = 0;
    stages_.clear();
    for (const int operand : staged_) {
      const nest_operand& input = nest_.operands[operand];
      const reach how = plan_.operands[operand].how = staging_of(input);
      stage& placed = stages_.emplace_back();
      placed.base = plan_.shared_bytes;
      const i64 x_bytes = input.byte_stride(0);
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
          placed.jump = (input.byte_stride(1) - nest_.extents[0] * x_bytes) & (vector_bytes - 1);
      }
      // Neighbouring threads read `lanes` rows apart. If that is 16 * 2^k bytes times an odd
      // number, eight of them differ in k address bits above the banks, which are folded back in.
      if (const int k = std::countr_zero(static_cast<u64>(placed.pitch * plan_.lanes)) - 4; k > 0) {
        placed.swizzle_shift = std::max(k, 3);
        placed.swizzle_mask = ((1 << std::min(k, 3)) - 1) << 4;
      }
      const i64 bytes = rows * placed.pitch + placed.jump + 2 * vector_bytes;
      plan_.add_shared(round_up(bytes, cache_line_bytes));
    }
  }

  void finish() {
    plan_.variant = "tiles";
    plan_.reason = "an input's fastest axis is not the output's";
    plan_.most_threads = plan_.threads = size_.threads;
    const i64 across = tiles_.x_tiles.value;
    const i64 down = tiles_.y_tiles.value;
    plan_.blocks = across * down * nest_.length(first_outer_, nest_.rank);
    tiles_.y_first = across > max_leading_tiles && down > 1 && down < across ? 1 : 0;
    if (plan_.shared_bytes > crowding_thread_bytes * plan_.threads && asked_.gpu.architecture == 90)
      plan_.shared_percent = crowded_shared_percent;
    plan_.unroll = affordable_unroll(plan_, asked_.work, plan_.lanes >= 8 ? 1 : size_.unroll);

    const bool swizzles = std::ranges::any_of(stages_, &stage::swizzle_mask);
    const bool jumps = std::ranges::any_of(stages_, &stage::jump);
    const bool has_uneven_strips = slack() > 0 && tiles_.strip_shift == usual_strip_shift &&
                                   !swizzles && !jumps && !interleaved_;
    // Wider elements, and statements with more inputs, run out of something else before banks.
    const bool is_limited_by_banks = nest_.inputs().size() == 1 && staged_size() < 4 &&
                                     plan_.lanes * staged_size() == vector_bytes;
    plan_.compile_in("rotates", has_uneven_strips && is_limited_by_banks);
    plan_.compile_in("prefetches",
                     down > 1 && plan_.operands[staged_[0]].how == reach::staged_runs);
    plan_.compile_in("swizzles", swizzles);
    plan_.compile_in("jumps", jumps);
    plan_.compile_in("interleaved", interleaved_);
    plan_.compile_in("x_rank", first_y_);
    plan_.compile_in("y_rank", first_outer_ - first_y_);
    plan_.compile_in("staged", stages_.size());
    plan_.pass(tiles_);
    for (int i = 0; i < stages_.size(); ++i) {
      plan_.compile_in("stage", i, staged_[i]);
      plan_.pass(stages_[i]);
    }
  }

  void add_own_demand() {
    const i64 lanes = plan_.lanes;
    const i64 turns = divide_up(plan_.rows.items, i64{plan_.threads} * plan_.unroll);
    const bool loads_directly = staged_.size() < std::ssize(nest_.inputs());
    const i64 strip = i64{1} << tiles_.strip_shift;
    traversal path = {
        .warp = plane_of(nest_, first_y_, first_outer_, lanes * strip, warp_size / strip),
        .block = plane_of(nest_, first_y_, first_outer_, tiles_.x_step, tiles_.y_step.value),
        .items = real(turns * plan_.unroll),
        .steps = 1 + (loads_directly ? real(turns) : 0),
        .registers = loads_directly ? 48 : 32};
    if (interleaved_) path.warp = spread(one_element, nest_, 0, first_outer_, warp_size * lanes);
    for (int axis = first_y_; tiles_.y_first != 0 && axis < first_outer_; ++axis)
      path.order.push_back(axis);
    add_demand(plan_, asked_.work, asked_.gpu, path);

    demands& demand = plan_.demand;
    const double items = plan_.warps() * path.items;
    const double reads = items * real(lanes);
    demand[work_kind::indexing] += items * (first_outer_ - first_y_);
    for (int i = 0; i < staged_.size(); ++i) {
      const int size = nest_.operands[staged_[i]].element_size;
      const bool is_by_elements = plan_.operands[staged_[i]].how == reach::staged_elements;
      const int copies_in_piece = is_by_elements ? elements_per_piece : 1;
      const double chunks = is_by_elements ? 0 : real(stages_[i].pitch) / vector_bytes;
      const double in_row = std::max(real(stages_[i].pieces.value * copies_in_piece), chunks);
      const double copies = real(plan_.blocks * tiles_.x_step) * in_row / warp_size;
      demand[work_kind::accesses] += reads + copies;
      demand[work_kind::shared_passes] += reads * std::max(size / 4, 1) + copies;
      demand[work_kind::indexing] +=
          (interleaved_ ? reads : 0) + copies * first_y_ / copies_in_piece;
      // Elements under four bytes have no asynchronous copy.
      if (is_by_elements && size < 4) demand[work_kind::exchanges] += copies;
    }
  }

  const request& asked_;
  plan plan_ = asked_.blank;
  loop_nest& nest_ = plan_.nest;
  bounded_vector<int, 8> staged_;  ///< Operands.
  int first_y_ = 1;
  int first_outer_ = 0;
  tile_size size_{};
  tile_walk tiles_{};
  counted_vector<stage> stages_;
  bool interleaved_ = false;
  bool joins_long_rows_ = false;  ///< So as to write whole cache lines.
};

}  // namespace

void propose_tiled(const request& asked, std::vector<plan>& candidates) {
  const loop_nest& nest = asked.blank.nest;
  if (nest.folds || asked.is_small()) return;
  // Inputs may disagree. The axis that the most bytes run along wins, and the rest read directly.
  int votes[max_loops] = {};
  for (const nest_operand& input : nest.inputs())
    votes[run_axis(nest, input)] += input.element_size;
  const auto y = static_cast<int>(std::max_element(votes + 1, votes + max_loops) - votes);
  if (votes[y] == 0) return;
  std::optional<plan> made = tile_planner(asked).run(y, true);
  if (!made) made = tile_planner(asked).run(y, false);
  if (made) candidates.push_back(std::move(*made));
}

}  // namespace ndcuda::detail
