// Plans the brick family. kernels/bricks.cuh and kernels/brick_staging.cuh explain the terms.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>
#include <utility>

#include "base/integers.hpp"
#include "layout/strides.hpp"
#include "plan/brick_shape.hpp"
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// In instructions.
constexpr int seat_instructions = 80;
constexpr int state_instructions = 8;

// The states of a fold's seats may take this much beyond one for each result.
constexpr std::int64_t spare_state_bytes = 4096;

// After a split reduction, up to this many results can each have a block to combine their parts.
constexpr std::int64_t few_results = 40;
// The results of this many bricks are still too few to keep the GPU busy with that.
constexpr std::int64_t few_bricks = 8;

constexpr int max_batched_operations = 16;

// A longer running sum would lose accuracy.
constexpr std::int64_t max_folded_line = 128;

/// How the runs of an operand's copy lie apart.
struct spacing {
  int phase;  ///< The modulus to which they keep their addresses.
  int padding;
};

class brick_planner {
 public:
  brick_planner(plan& chosen, const brick_problem& problem, const job& work,
                std::int64_t shared_bytes)
      : plan_(chosen),
        nest_(chosen.nest),
        bricks_(chosen.bricks),
        problem_(problem),
        work_(work),
        shape_(choose_brick(problem, shared_bytes)),
        counts_(counts_of(problem, shape_)) {}

  /// False if the brick does not fit shared memory.
  bool run() {
    order_seats();
    set_halo();
    choose_batch();
    bricks_.stages.clear();
    for (const brick_operand& array : problem_.operands) {
      if (array.is_staged) place_stage(array);
    }
    if (!choose_lines()) return false;
    for (const brick_operand& array : problem_.operands)
      plan_.operands[array.number].line_stride = line_stride_of(array, plan_.form.line_axis);
    number_axes();
    spread();
    return used_ <= problem_.tuned.max_brick_bytes;
  }

 private:
  bool is_scan() const { return work_.what == job::kind::scan; }
  bool is_reduction() const { return work_.what == job::kind::reduction; }
  int threads() const { return plan_.form.threads; }

  /// An operand's axes, and then those along which it is broadcast.
  axis_order full_order(int operand) const {
    axis_order order = order_of(nest_, nest_.operands[operand]);
    for (int axis = 0; axis < nest_.rank; ++axis) {
      if (nest_.operands[operand].strides[axis] == 0) order.push_back(axis);
    }
    return order;
  }

  void order_seats() { seat_order_ = full_order(is_reduction() ? nest_.guide : 0); }

  void set_halo() {
    if (shape_.halo == 0) return;
    plan_.form.halo_axis = shape_.halo_axis;
    bricks_.walk.halo = shape_.halo;
    bricks_.walk.halo_bytes =
        shape_.halo * item(problem_.operands[0].byte_strides, shape_.halo_axis);
  }

  /// Small items leave few instructions for each element, so their loops take more at a time.
  void choose_batch() {
    const bool has_small_items = std::ranges::any_of(problem_.operands, [](const auto& array) {
      return array.is_staged && array.item_size < 4;
    });
    plan_.form.unroll = has_small_items && work_.operation_count <= max_batched_operations ? 8 : 4;
    if (gathers(work_)) plan_.form.unroll = problem_.tuned.gathered_brick_batch;
  }

  /// How many passes shared memory takes over the first warp's accesses.
  int bank_passes(const std::int64_t* strides, int item_size, const axis_values& seats,
                  int line_axis = -1, std::int64_t line_gap = 1) const {
    // A pass serves 128 bytes, so wide items go by parts of a warp.
    const int word = std::max(item_size, 4);
    const int banks = bank_row_bytes / word;
    std::array<std::int64_t, warp_size> words{};
    std::array<int, warp_size> hits{};
    axis_values at{};
    std::int64_t byte = max_shared_bytes;
    for (int lane = 0; lane < banks; ++lane) {
      item(words, lane) = byte / word;
      if (std::count(words.begin(), words.begin() + lane, byte / word) == 0)
        ++item(hits, byte / word & (banks - 1));
      for (const int axis : seat_order_) {
        const std::int64_t stride = strides[axis] * (axis == line_axis ? line_gap : 1);
        byte += stride;
        if (++item(at, axis) < item(seats, axis)) break;
        byte -= stride * std::exchange(item(at, axis), 0);
      }
    }
    return std::ranges::max(hits) * (word / 4);
  }

  /// Sets the strides of an operand's copy, and returns the bytes from its lowest to its highest.
  std::int64_t lay_out(const nest_operand& array, const runs& parts, spacing between,
                       std::int64_t* strides) const {
    std::int64_t bytes = parts.bytes;
    for (const int axis : seat_order_) {
      const std::int64_t own = array.strides[axis] * array.item_size;
      strides[axis] = item(size_, axis) == 1 ? 0 : own;
      if (!has_axis(parts.outer_axes, axis)) continue;
      // Neighbouring runs may share no chunk.
      const std::int64_t least =
          bytes + vector_bytes - array.item_size + std::exchange(between.padding, 0);
      strides[axis] = least + ((own - least) & (between.phase - 1));
      bytes += (item(size_, axis) - 1) * strides[axis];
    }
    return bytes;
  }

  /// Gives up some of the phase where that spreads the runs over more banks.
  spacing choose_spacing(const brick_operand& operand, const runs& parts) const {
    const int wanted = phase_of(operand, parts);
    spacing best = {wanted, 0};
    int fewest = std::numeric_limits<int>::max();
    for (int phase = wanted; phase >= vector_bytes && parts.count > 1; phase /= 2) {
      // Shared memory limits small items, and wider ones can spare it a pass.
      const int spare = phase < wanted && operand.item_size >= 4 ? 1 : 0;
      for (const int padding : {0, phase}) {
        if (fewest <= 1 + spare) return best;
        axis_values strides{};
        lay_out(nest_.operands[operand.number], parts, {phase, padding}, strides.data());
        const int passes = bank_passes(strides.data(), operand.item_size, size_);
        if (passes + spare >= fewest) continue;
        fewest = passes;
        best = {phase, padding};
      }
    }
    return best;
  }

  void place_stage(const brick_operand& operand) {
    const nest_operand& array = nest_.operands[operand.number];
    const runs parts = runs_of(operand, size_);
    operand_form& form = plan_.operands[operand.number];
    form.how = reach::brick;
    form.stage = bricks_.stages.size();
    form.outer_axes = parts.outer_axes;
    staged_brick& placed = bricks_.stages.extend();

    const auto [phase, padding] = choose_spacing(operand, parts);
    const std::int64_t bytes = lay_out(array, parts, {phase, padding}, placed.strides);
    std::int64_t below = 0;  // what flipped axes put before the corner
    for (int axis = 0; axis < nest_.rank; ++axis)
      below -= std::min<std::int64_t>(placed.strides[axis], 0) * (item(size_, axis) - 1);
    const int unit = operand.is_output ? sector_bytes : vector_bytes;
    const std::int64_t pieces = round_up(parts.bytes + unit - array.item_size, unit) / vector_bytes;
    placed.stage = {round_up(used_ + below, phase), make_divisor(pieces, false), phase - 1,
                    pieces * parts.count, parts.count};
    used_ = round_up(placed.stage.base + phase + bytes - below, vector_bytes);
  }

  std::int64_t seat_count(const axis_values& seats) const {
    return element_count({seats.data(), static_cast<std::size_t>(nest_.rank)});
  }

  /// Only the commonest strides are compiled in, or each new shape would need a kernel.
  int line_stride_of(const brick_operand& array, int axis) const {
    const std::int64_t stride = nest_.operands[array.number].strides[axis];
    return array.is_staged && std::abs(stride) <= 1 ? static_cast<int>(stride) : varying_stride;
  }

  /// Lines of `length` elements. A scan's are stretches, and the others take turns.
  double instructions_for(int axis, std::int64_t length, const axis_values& seats) const {
    std::int64_t each = work_.operation_count + 1;
    for (const brick_operand& array : problem_.operands) {
      if (array.is_staged) {
        const std::int64_t* strides = bricks_.stages[plan_.operands[array.number].stage].strides;
        const int stride = line_stride_of(array, axis);
        if (stride == 0) continue;  // one load serves a whole batch
        if (stride != varying_stride) --each;
        const std::int64_t passes =
            bank_passes(strides, array.item_size, seats, axis, is_scan() ? length : 1);
        each += 3 * passes;
      } else if (!array.is_per_result) {
        // A direct store wants a warp's threads side by side.
        each += axis == seat_order_[0] ? 4 * divide_up(warp_size, item(seats, axis)) : 4;
      }
    }
    const std::int64_t count = seat_count(seats);
    const std::int64_t segments = item(seats, axis);
    std::int64_t per_warp = seat_instructions + length * each;
    if (is_reduction() && count > counts_.kept_size) per_warp += state_instructions;
    if (is_scan() && segments > 1) per_warp = 2 * per_warp + 4 * segments;
    // Idle warps cost no instructions, but they hide no latency either.
    const std::int64_t warps = divide_up(count, warp_size);
    const std::int64_t with_idle = round_up(count, threads()) / warp_size;
    return static_cast<double>(per_warp * (2 * warps + with_idle));
  }

  bool choose_lines() {
    double least = std::numeric_limits<double>::infinity();
    for (int axis = 0; axis < nest_.rank; ++axis) {
      if (problem_.folded_axes != 0 && !problem_.is_folded(axis)) continue;
      const std::int64_t extent = item(size_, axis);
      for (std::int64_t wanted = 1; wanted <= std::min<std::int64_t>(extent, threads());
           wanted *= 2) {
        // An odd length keeps the stretches of a row in different banks.
        const std::int64_t length = divide_up(extent, wanted) | (is_scan() && wanted > 1 ? 1 : 0);
        axis_values seats = size_;
        item(seats, axis) = is_scan() ? divide_up(extent, length) : wanted;
        const std::int64_t count = seat_count(seats);
        const bool has_room =
            (count - counts_.kept_size) * work_.state_bytes <=
            std::max<std::int64_t>(spare_state_bytes, std::int64_t{threads()} * work_.state_bytes);
        if (!has_room || (problem_.folded_axes != 0 && length > max_folded_line)) continue;
        const double instructions = instructions_for(axis, length, seats);
        if (instructions < least) {
          least = instructions;
          seats_ = seats;
          plan_.form.line_axis = axis;
          bricks_.walk.line_gap = is_scan() ? length : 1;
          plan_.form.line_step = is_scan() ? 1 : static_cast<int>(wanted);
          bricks_.walk.line_reach = is_scan() ? length : extent;
        }
        if (count >= std::int64_t{2} * threads()) break;
      }
    }
    return least < std::numeric_limits<double>::infinity();
  }

  /// Numbers things along some axes, the first of them fastest.
  template <class Count>
  void set_digits(digit brick_axis::* which, const axis_order& order, std::uint32_t axes,
                  const Count& count_along_axis) {
    std::int64_t before = 1;
    for (const int axis : order) {
      if (!has_axis(axes, axis)) continue;
      const std::int64_t count = count_along_axis(axis);
      bricks_.axes[axis].*which = {make_divisor(before, false), make_divisor(count, false)};
      before *= count;
    }
  }

  /// Bricks that share sectors should run at about the same time, so each operand's first cut axis
  /// comes before the rest.
  axis_order brick_order() const {
    axis_order order;
    const auto add = [&](int axis) {
      if (std::ranges::count(order, axis) == 0) order.push_back(axis);
    };
    for (const brick_operand& array : problem_.operands) {
      const int cut = first_cut(nest_, array, size_);
      if (cut >= 0 && !array.is_per_result) add(cut);
    }
    for (const int axis : seat_order_) add(axis);
    return order;
  }

  void number_axes() {
    const std::uint32_t folded = problem_.folded_axes;
    bricks_.axes.clear();
    std::int64_t results_before = 1;
    for (int axis = 0; axis < nest_.rank; ++axis) {
      brick_axis& added = bricks_.axes.push_back({});
      added.size = make_divisor(item(size_, axis), false);
      if (item(size_, axis) > 1) plan_.form.spanned_axes |= 1U << axis;
      if (!has_axis(folded, axis))
        added.partial_stride = std::exchange(results_before, results_before * nest_.extents[axis]);
    }
    for (const std::uint32_t axes : {folded, ~folded})
      set_digits(&brick_axis::brick, brick_order(), axes,
                 [this](int axis) { return shape_.count_along(nest_, axis); });
    const auto seats_along = [&](int axis) { return item(seats_, axis); };
    set_digits(&brick_axis::seat, seat_order_, ~0U, seats_along);
    // The states of the results come first, in the output's order, and then those of later seats.
    for (const std::uint32_t axes : {folded, ~folded})
      set_digits(&brick_axis::result, full_order(0), axes, seats_along);
    for (int axis = 0; axis < nest_.rank; ++axis) {
      bricks_.axes[axis].state_stride =
          bricks_.axes[axis].result.before.value * (has_axis(folded, axis) ? counts_.kept_size : 1);
    }
  }

  /// Each split leaves a brick of partial results. Large ones are not worth combining if there are
  /// blocks enough without them, or if too few blocks would share that work.
  std::int64_t choose_splits() const {
    const int wave = problem_.tuned.wave_bricks;
    const bool has_costly_partials =
        counts_.kept_size > few_results &&
        (counts_.kept_bricks >= wave + wave / 2 || counts_.kept_bricks <= few_bricks);
    return problem_.splits_for(counts_, has_costly_partials ? wave : problem_.wanted_bricks);
  }

  void spread() {
    brick_walk& walk = bricks_.walk;
    team_walk& teams = plan_.teams;
    const std::int64_t splits = choose_splits();
    walk.seats = seat_count(seats_);
    walk.steps = counts_.steps;
    walk.kept_size = counts_.kept_size;
    walk.folded_seats = walk.seats / walk.kept_size;
    walk.states_base = used_;
    teams.count = nest_.size() / problem_.results;
    teams.kept_items = problem_.results;
    teams.kept_blocks = make_divisor(counts_.kept_bricks, false);
    teams.splits = make_divisor(splits, false);
    plan_.blocks = counts_.kept_bricks * splits;

    std::int64_t states = is_reduction() || walk.folded_seats > 1 ? walk.seats : 0;
    if (is_scan() && walk.steps > 1) states = walk.seats + 2 * walk.kept_size;
    if (splits > 1) {
      // As many threads share a result as leaves each a few partial ones, read as whole sectors
      // unless that would leave the work to a handful of blocks.
      const std::int64_t side_by_side =
          problem_.results <= few_results ? 1 : divide_up(sector_bytes, work_.state_bytes);
      const auto sharing = std::bit_floor(
          static_cast<u64>(std::clamp<std::int64_t>(splits / 4, 1, threads() / side_by_side)));
      walk.finish_shift = std::countr_zero(static_cast<u64>(threads()) / sharing);
      teams.scratch_bytes = splits * problem_.results * work_.state_bytes;
      plan_.extra_blocks = divide_up(problem_.results, std::int64_t{1} << walk.finish_shift);
      states = std::max<std::int64_t>(states, threads());
    }
    used_ += states * work_.state_bytes;
    plan_.shared_bytes = static_cast<int>(used_);
  }

  plan& plan_;
  const loop_nest& nest_;
  brick_plan& bricks_;
  const brick_problem& problem_;
  const job& work_;
  const brick_shape shape_;
  const axis_values& size_ = shape_.size;
  brick_counts counts_;
  axis_values seats_{};
  axis_order seat_order_;
  std::int64_t used_ = 0;
};

}  // namespace

std::optional<plan> search_bricks(const plan& chosen, const job& work, const tuning& tuned) {
  const brick_problem problem(chosen, work, tuned);
  const auto staged = std::ranges::count(problem.operands, true, &brick_operand::is_staged);
  const bool may_read_chunks =
      std::ranges::all_of(chosen.nest.inputs(), &nest_operand::has_readable_ends);
  if (staged == 0 || staged > max_staged || !may_read_chunks) return std::nullopt;

  // The model of shared memory is rough, and a fold's seats may be too many for their states.
  for (std::int64_t bytes = tuned.brick_bytes; bytes >= tuned.brick_bytes / 8;
       bytes = bytes * 7 / 8) {
    plan bricks = chosen;
    bricks.form.is_bricks = bricks.form.has_whole_items = true;
    bricks.form.folded_axes = problem.folded_axes;
    bricks.rows.length = 1;
    if (!brick_planner(bricks, problem, work, bytes).run()) continue;
    bricks.reason = "no other family would move these layouts in long runs";
    return bricks;
  }
  return std::nullopt;
}

}  // namespace ndcuda::detail
