// Proposes the brick family. kernels/bricks.cuh and kernels/brick_staging.cuh explain the terms.
#include <limits>

#include "plan/brick_shape.hpp"
#include "plan/scan_tree.hpp"

namespace ndcuda::detail {
namespace {

// The search takes tens of microseconds, which a statement must be this many times larger than a
// small one to win back. An element of several 4-byte words counts as that many.
constexpr i64 min_small_statements = 32;

constexpr int max_staged_bricks = 8;

// In instructions.
constexpr int seat_instructions = 80;
constexpr int state_instructions = 8;

// The states of a fold's seats may take this much beyond one for each result.
constexpr i64 spare_state_bytes = 4096;

// After a split reduction, up to this many results can each have a block to combine their parts.
constexpr i64 few_results = 40;
// The results of this many bricks are still too few to keep the GPU busy with that.
constexpr i64 few_bricks = 8;

// A longer running sum would lose accuracy.
constexpr i64 max_folded_line = 128;

/// How threads share a brick: each takes `length` elements along `axis`, `step` apart.
struct brick_lines {
  i64 segments() const { return seats[axis]; }

  int axis = 0;
  i64 step = 1;
  i64 length = 1;
  box seats{};
  double instructions = std::numeric_limits<double>::infinity();
  i64 passes = 0;  ///< Of shared memory, for an element of each operand.
};

struct staged_brick {
  const brick_operand* operand;
  runs parts;
  brick_stage stage{};
  box strides{};
};

class brick_planner {
 public:
  brick_planner(const request& asked, const brick_problem& problem, i64 shared_bytes)
      : asked_(asked), problem_(problem), shape_(problem.choose_shape(shared_bytes)) {}

  /// Empty if the brick does not fit shared memory.
  std::optional<plan> run() {
    for (const brick_operand& operand : problem_.operands) {
      if (operand.is_staged) place_stage(operand);
    }
    if (!choose_lines()) return std::nullopt;
    const i64 splits = spread_blocks();
    const bool fits_tree = !problem_.chains || counts_.steps >> chain_levels * chain_shift == 0;
    if (plan_.shared_bytes > max_brick_bytes || !fits_tree) return std::nullopt;
    write_form();
    write_arguments(splits);
    add_own_demand(splits);
    return std::move(plan_);
  }

 private:
  bool is_scan() const { return work_.what == job::kind::scan; }
  bool is_reduction() const { return work_.what == job::kind::reduction; }

  /// An operand's axes, and then those along which it is broadcast.
  axis_list full_order(const nest_operand& array) const {
    return nest_.completed(nest_.order_of(array));
  }

  /// How many passes shared memory takes over the first warp's accesses.
  int bank_passes(const box& strides, int element_size, const box& seats) const {
    // A pass serves 128 bytes, so wide elements go by parts of a warp.
    const int word = std::max(element_size, 4);
    const int banks = cache_line_bytes / word;
    i64 words[warp_size] = {};
    int hits[warp_size] = {};
    box at{};
    i64 byte = i64{1} << 20;
    for (int thread = 0; thread < banks; ++thread) {
      words[thread] = byte / word;
      if (std::count(words, words + thread, byte / word) == 0) ++hits[byte / word & (banks - 1)];
      for (const int axis : seat_order_) {
        byte += strides[axis];
        if (++at[axis] < seats[axis]) break;
        byte -= strides[axis] * std::exchange(at[axis], 0);
      }
    }
    return std::ranges::max(hits) * (word / 4);
  }

  /// Sets the strides of a copy whose runs keep their addresses modulo `phase`, and returns the
  /// bytes from its lowest to its highest.
  i64 lay_out(staged_brick& copy, int phase, int padding) const {
    const nest_operand& array = *copy.operand->array;
    i64 bytes = copy.parts.bytes;
    for (const int axis : seat_order_) {
      const i64 own = array.byte_stride(axis);
      copy.strides[axis] = size_[axis] == 1 ? 0 : own;
      if (!has_axis(copy.parts.outer_axes, axis)) continue;
      // Neighbouring runs may share no chunk.
      const i64 least = bytes + vector_bytes - array.element_size + std::exchange(padding, 0);
      copy.strides[axis] = least + ((own - least) & (phase - 1));
      bytes += (size_[axis] - 1) * copy.strides[axis];
    }
    return bytes;
  }

  /// The phase and the padding. It gives up some of the phase to spread the runs over more banks.
  std::pair<int, int> choose_spacing(staged_brick& copy) const {
    const int wanted = copy.operand->phase_of(copy.parts);
    const int element_size = copy.operand->array->element_size;
    std::pair best(wanted, 0);
    int fewest = std::numeric_limits<int>::max();
    for (int phase = wanted; phase >= vector_bytes && copy.parts.count > 1; phase /= 2) {
      // Shared memory limits small elements, and wider ones can spare it a pass.
      const int spare = phase < wanted && element_size >= 4 ? 1 : 0;
      for (const int padding : {0, phase}) {
        if (fewest <= 1 + spare) return best;
        lay_out(copy, phase, padding);
        const int passes = bank_passes(copy.strides, element_size, size_);
        if (passes + spare >= fewest) continue;
        fewest = passes;
        best = {phase, padding};
      }
    }
    return best;
  }

  void place_stage(const brick_operand& operand) {
    staged_brick& copy = stages_.emplace_back(staged_brick{&operand, operand.runs_in(size_)});
    const auto [phase, padding] = choose_spacing(copy);
    const i64 bytes = lay_out(copy, phase, padding);
    i64 below = 0;  // what flipped axes put before the corner
    for (int axis = 0; axis < nest_.rank; ++axis)
      below -= std::min<i64>(copy.strides[axis], 0) * (size_[axis] - 1);
    const int unit = operand.is_output ? sector_bytes : vector_bytes;
    const i64 pieces =
        round_up(copy.parts.bytes + unit - operand.array->element_size, unit) / vector_bytes;
    copy.stage = {round_up(plan_.shared_bytes + below, phase), make_divisor(pieces, false),
                  phase - 1, pieces * copy.parts.count, copy.parts.count};
    const i64 end = round_up(copy.stage.base + phase + bytes - below, vector_bytes);
    plan_.add_shared(end - plan_.shared_bytes);
  }

  /// Only the commonest strides are compiled in, or each new shape would need a kernel.
  static int line_stride_of(const staged_brick& copy, int axis) {
    const i64 stride = copy.operand->array->strides[axis];
    return std::abs(stride) <= 1 ? static_cast<int>(stride) : varying_stride;
  }

  void consider(brick_lines lines) {
    const int axis = lines.axis;
    lines.seats = size_;
    lines.seats[axis] = lines.step > 1 ? lines.step : divide_up(size_[axis], lines.length);
    const i64 count = element_count(lines.seats);
    const i64 room = std::max<i64>(spare_state_bytes, i64{plan_.threads} * work_.state_bytes);
    if ((count - counts_.kept_size) * work_.state_bytes > room) return;
    if (nest_.folds && lines.length > max_folded_line) return;
    i64 each = work_.operation_count + 1;
    for (const staged_brick& copy : stages_) {
      if (line_stride_of(copy, axis) == 0) continue;  // one load serves a whole batch
      if (line_stride_of(copy, axis) != varying_stride) --each;
      box strides = copy.strides;
      strides[axis] *= lines.step > 1 ? 1 : lines.length;
      lines.passes += bank_passes(strides, copy.operand->array->element_size, lines.seats);
    }
    // A direct store wants a warp's threads side by side.
    const bool is_scattered = axis == seat_order_[0] && lines.step == 1;
    for (const brick_operand& operand : problem_.operands) {
      if (!operand.is_staged && !operand.is_per_result) each += is_scattered ? 4 * warp_size : 4;
    }
    i64 per_warp = seat_instructions + lines.length * (each + 3 * lines.passes);
    if (is_reduction() && count > counts_.kept_size) per_warp += state_instructions;
    if (problem_.chains || (is_scan() && lines.segments() > 1))
      per_warp = 2 * per_warp + (problem_.chains ? 2 : 4) * lines.segments();
    // Idle warps cost no instructions, but they hide no latency either.
    const i64 with_idle = round_up(count, plan_.threads) / warp_size;
    lines.instructions = real(per_warp * (2 * divide_up(count, warp_size) + with_idle)) / 3;
    if (lines.instructions < lines_.instructions) lines_ = lines;
  }

  bool choose_lines() {
    // An odd number of words keeps the stretches of a row in different banks.
    const i64 word = std::max(4 / nest_.guiding().element_size, 1);
    for (int axis = 0; axis < nest_.rank; ++axis) {
      if (nest_.folds && !nest_.is_folded(axis)) continue;
      const i64 extent = size_[axis];
      for (i64 parts = 1; parts <= std::min<i64>(extent, plan_.threads); parts *= 2) {
        const i64 length = divide_up(extent, parts);
        // Threads that take turns have their step compiled in, so there are few such steps.
        const bool is_usual_step = parts == warp_size || (parts == 8 && word > 1) ||
                                   (parts == 64 && (nest_.folds || word > 1));
        if (is_usual_step && !is_scan()) consider({axis, parts, length});
        consider({axis, 1, parts == 1 ? length : length | 1});
        if (parts > 1 && word > 1) consider({axis, 1, (divide_up(length, word) | 1) * word});
        if (element_count(size_) / length >= i64{2} * plan_.threads) break;
      }
    }
    return lines_.instructions < brick_lines{}.instructions;
  }

  /// Gives the number of splits.
  i64 spread_blocks() {
    // Each split leaves a brick of partial results. Large ones are not worth combining if there are
    // blocks enough without them, or if too few blocks would share that work.
    const int wave = problem_.wave_bricks;
    const bool has_costly_partials =
        counts_.kept_size > few_results &&
        (counts_.kept_bricks >= wave + wave / 2 || counts_.kept_bricks <= few_bricks);
    const i64 splits =
        problem_.splits_for(counts_, has_costly_partials ? wave : problem_.wanted_bricks);
    const i64 seats = element_count(lines_.seats);
    plan_.blocks = counts_.kept_bricks * splits;
    teams_.kept_blocks = make_divisor(counts_.kept_bricks, false);
    i64 states = is_reduction() || seats > counts_.kept_size ? seats : 0;
    if (is_scan() && (counts_.steps > 1 || problem_.chains))
      states = seats + (problem_.chains ? chain_levels : 2) * counts_.kept_size;
    if (problem_.chains) {
      add_tree(plan_, work_,
               {.tiles = splits,
                .shift = chain_shift,
                .kept_blocks = counts_.kept_bricks,
                .block_lines = counts_.kept_size,
                .lines = counts_.kept_bricks * counts_.kept_size,
                .line_bytes = work_.state_bytes,
                .goes_across = true},
               teams_);
    } else if (splits > 1) {
      // As many threads share a result as leaves each a few partial ones, read as whole sectors
      // unless that would leave the work to a handful of blocks.
      const i64 side_by_side =
          problem_.results <= few_results ? 1 : divide_up(sector_bytes, work_.state_bytes);
      const int sharing = power_at_most(std::min(splits / 4, plan_.threads / side_by_side));
      walk_.finish_shift = levels_over(plan_.threads / sharing);
      plan_.scratch_bytes = splits * problem_.results * work_.state_bytes;
      plan_.launches = {{plan_.blocks, {}},
                        extra_launch(divide_up(problem_.results, i64{1} << walk_.finish_shift))};
      states = std::max<i64>(states, plan_.threads);
    }
    walk_.states_base = plan_.shared_bytes;
    plan_.add_shared(states * work_.state_bytes);
    return splits;
  }

  void write_form() {
    plan_.reason = "operands move through shared memory in boxes, so each is read in long runs";
    plan_.has_whole_items = true;
    plan_.rows.length = 1;
    // Small elements leave few instructions for each element, so their loops take more at a time.
    plan_.unroll = gathers(work_) ? 16 : 4;
    for (int i = 0; i < stages_.size(); ++i) {
      const int number = stages_[i].operand->number;
      if (nest_.operands[number].element_size < 4 && work_.operation_count <= 16)
        plan_.unroll = std::max(plan_.unroll, 8);
      plan_.operands[number].how = reach::brick;
      plan_.compile_in("stage", i, number);
      plan_.compile_in("outer_axes", stages_[i].parts.outer_axes, number);
      plan_.compile_in("line_stride", line_stride_of(stages_[i], lines_.axis), number);
    }
    int spanned_axes = 0;
    int folded_axes = 0;
    for (int axis = 0; axis < nest_.rank; ++axis) {
      // Leaving out an axis of a low rank would save less than another kernel costs.
      if (size_[axis] > 1 || nest_.rank <= 3) spanned_axes |= 1 << axis;
      if (nest_.is_folded(axis)) folded_axes |= 1 << axis;
    }
    plan_.compile_in("staged", stages_.size());
    plan_.compile_in("spanned_axes", spanned_axes);
    plan_.compile_in("folded_axes", folded_axes);
    plan_.compile_in("halo_axis", is_scan() ? std::max(shape_.halo_axis, 0) : shape_.halo_axis);
    plan_.compile_in("line_axis", lines_.axis);
    plan_.compile_in("line_step", lines_.step);
    plan_.compile_in("scans", is_scan());
    plan_.compile_in("chains", problem_.chains);
    plan_.compile_in("gathers", gathers(work_));
  }

  /// Bricks that share sectors should run at about the same time, so each operand's first cut axis
  /// comes before the rest.
  axis_list brick_order() const {
    axis_list order;
    for (const brick_operand& operand : problem_.operands) {
      const int cut = problem_.first_cut(operand, size_);
      if (cut >= 0 && !operand.is_per_result && !contains(order, cut)) order.push_back(cut);
    }
    for (const int axis : seat_order_) {
      if (!contains(order, axis)) order.push_back(axis);
    }
    return order;
  }

  /// Numbers a box's positions along the axes in order: if `is_parted`, the folded ones apart.
  std::array<digit, max_loops> digits_of(const box& counts, const axis_list& order,
                                         bool is_parted) const {
    std::array<digit, max_loops> digits{};
    i64 befores[] = {1, 1};
    for (const int axis : order) {
      i64& before = befores[is_parted && nest_.is_folded(axis) ? 1 : 0];
      item(digits, axis) = {make_divisor(before, false), make_divisor(counts[axis], false)};
      before *= counts[axis];
    }
    return digits;
  }

  void write_arguments(i64 splits) {
    teams_.count = nest_.size() / problem_.results;
    teams_.kept_items = problem_.results;
    teams_.splits = make_divisor(splits, false);
    plan_.pass(teams_);
    walk_.seats = element_count(lines_.seats);
    walk_.line_gap = lines_.step > 1 ? 1 : lines_.length;
    walk_.line_reach = lines_.step > 1 ? size_[lines_.axis] : lines_.length;
    walk_.steps = counts_.steps;
    walk_.kept_size = counts_.kept_size;
    walk_.folded_seats = walk_.seats / counts_.kept_size;
    walk_.halo = shape_.halo;
    if (shape_.halo > 0)
      walk_.halo_bytes = shape_.halo * std::abs(nest_.output().byte_stride(shape_.halo_axis));
    plan_.pass(walk_);

    box bricks{};
    for (int axis = 0; axis < nest_.rank; ++axis) bricks[axis] = shape_.count_along(nest_, axis);
    const auto of_brick = digits_of(bricks, brick_order(), true);
    const auto of_seat = digits_of(lines_.seats, seat_order_, false);
    // The states of the results come first, in the output's order, and then those of later seats.
    const auto of_result = digits_of(lines_.seats, full_order(nest_.output()), true);
    i64 results_before = 1;
    for (int axis = 0; axis < nest_.rank; ++axis) {
      const bool is_folded = nest_.is_folded(axis);
      const digit& result = item(of_result, axis);
      plan_.pass(brick_axis{make_divisor(size_[axis], false), item(of_brick, axis),
                            item(of_seat, axis), result,
                            result.before.value * (is_folded ? counts_.kept_size : 1),
                            is_folded ? 0 : results_before});
      if (!is_folded) results_before *= nest_.extents[axis];
    }
    for (const staged_brick& copy : stages_) plan_.pass(copy.stage);
    for (const staged_brick& copy : stages_) {
      for (int axis = 0; axis < nest_.rank; ++axis) plan_.pass(copy.strides[axis]);
    }
  }

  void add_own_demand(i64 splits) {
    const double bricks = real(counts_.kept_bricks * counts_.steps);
    const double seat_warps = bricks * real(divide_up(walk_.seats, warp_size));
    const double segments = real(lines_.segments());
    const double turns = is_scan() && segments > 1 ? 2 : 1;
    const double items = turns * seat_warps * real(lines_.length);
    traversal path = {
        .block = size_,
        .order = brick_order(),
        .items = items / plan_.warps(),
        .steps = problem_.chains ? 4 + segments / 128 : real(divide_up(counts_.steps, splits)),
        .registers = 40,
        .writes_whole_sectors = shape_.halo > 0};
    i64 left = warp_size;
    for (const int axis : seat_order_) {
      const bool is_stretched = axis == lines_.axis && lines_.step == 1;
      path.warp[axis] = is_stretched ? 1 : std::min(left, lines_.seats[axis]);
      left = divide_up(left, lines_.seats[axis]);
    }
    for (int axis = 0; axis < nest_.rank && is_reduction(); ++axis)
      path.results[axis] = nest_.is_folded(axis) ? nest_.extents[axis] : size_[axis];
    add_demand(plan_, work_, asked_.gpu, path);
    demands& demand = plan_.demand;
    demand[work_kind::shared_passes] += items * real(lines_.passes);
    demand[work_kind::indexing] += turns * seat_warps * nest_.rank * stages_.size();
    const double exchanges = is_scan() ? segments / (problem_.chains ? 4 : 1) : 1;
    demand[work_kind::exchanges] += seat_warps * exchanges * work_.state_bytes / 4;
    for (const staged_brick& copy : stages_) {
      const double chunks = bricks * real(copy.stage.chunks) / warp_size;
      demand[work_kind::shared_passes] += 4 * chunks;
      demand[work_kind::accesses] += chunks * (1 + std::popcount(copy.parts.outer_axes));
    }
  }

  const request& asked_;
  const brick_problem& problem_;
  const brick_shape shape_;
  const job& work_ = asked_.work;
  const loop_nest& nest_ = problem_.nest;
  const box& size_ = shape_.size;
  const brick_counts counts_ = problem_.counts_of(shape_);
  const axis_list seat_order_ = full_order(is_reduction() ? nest_.guiding() : nest_.output());
  plan plan_ = asked_.blank;
  counted_vector<staged_brick> stages_;
  brick_lines lines_;
  team_walk teams_{};
  brick_walk walk_{};
};

}  // namespace

void propose_bricks(const request& asked, std::vector<plan>& candidates) {
  const loop_nest& nest = asked.blank.nest;
  int words = 1;
  for (const nest_operand& input : nest.inputs())
    words = std::max(words, input.is_index ? 1 : input.element_size / 4);
  if (nest.size() * words < min_small_statements * current_tuning.small_elements) return;
  if (asked.work.what == job::kind::resident || !asked.work.addressed.empty()) return;
  const auto propose = [&](const char* variant, int most, bool chains) {
    const brick_problem problem(asked, chains);
    const auto staged = std::ranges::count(problem.operands, true, &brick_operand::is_staged);
    if (staged == 0 || staged > max_staged_bricks) return true;
    // The estimate of shared memory is rough, and a fold's seats may be too many for their states.
    for (int bytes = most; bytes >= std::max(most / 8, 1); bytes = bytes * 7 / 8) {
      if (std::optional<plan> found = brick_planner(asked, problem, bytes).run()) {
        candidates.emplace_back(std::move(*found)).variant = variant;
        return candidates.back().blocks >= i64{2} * problem.wave_bricks;
      }
    }
    return true;
  };
  const int bytes = current_tuning.brick_bytes;
  const bool fills_gpu = propose("large", bytes, false);
  if (asked.work.what == job::kind::reduction && nest.guiding().element_size < 4)
    propose("small", bytes / 2, false);
  if (asked.work.what == job::kind::scan && !fills_gpu) propose("chained", bytes, true);
}

}  // namespace ndcuda::detail
