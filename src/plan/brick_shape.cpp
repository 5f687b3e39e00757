#include "plan/brick_shape.hpp"

#include <limits>

namespace ndcuda::detail {
namespace {

// As bytes moved: starting a brick, finding a line, and the ends of a run. Single bytes spend more
// on instructions than on memory. A written run that ends inside sectors makes the GPU read them.
constexpr double brick_cost = 5000;
constexpr double seat_cost = 10;
constexpr int read_run_cost = 44;
constexpr int byte_read_run_cost = 28;
constexpr int write_run_cost = 32;
constexpr int cut_run_cost = 200;

// With this share of a wave of blocks, the time doubles, because too few are in flight.
constexpr double starving_share = 0.455;

constexpr int max_trades = 4;

// A run's room in shared memory also covers the chunks at its ends, and the padding.
constexpr i64 run_margin = 24;

// The states of a longer line would lose accuracy, and its block would take too long.
constexpr i64 max_steps_in_split = 128;

class brick_search {
 public:
  brick_search(const brick_problem& problem, i64 shared_bytes)
      : problem_(problem), shared_bytes_(shared_bytes) {}

  /// Doubles the runs of whichever operand loses most at their ends, while the brick fits.
  void lengthen_runs() {
    for (int axis = costliest_cut(); axis >= 0; axis = costliest_cut()) {
      const box grown = scaled(size_, axis, 8);
      if (grown == size_ || !fits(grown)) break;
      size_ = grown;
    }
  }

  std::pair<brick_shape, double> improved() {
    cost_ = cost_of(size_);
    grow(8);
    for (int turn = 0; turn < max_trades && trade(); ++turn) grow(8);
    grow(6);
    grow(5);
    return cheapest_of_size(size_);
  }

 private:
  bool fits(const box& size) const {
    const brick_counts counts = problem_.counts_of({size});
    const int carries = problem_.chains ? chain_levels : 2;
    const bool is_reduction = problem_.work.what == job::kind::reduction;
    const int states = is_reduction ? 1 : (counts.steps > 1 ? 1 + carries : 0);
    i64 bytes = states * counts.kept_size * problem_.work.state_bytes;
    for (const brick_operand& operand : problem_.operands) {
      const runs parts = operand.is_staged ? operand.runs_in(size) : runs{0, 0};
      bytes += parts.count * (parts.bytes + run_margin + operand.phase_of(parts) / 2);
    }
    return bytes <= shared_bytes_;
  }

  /// The share of an output's runs whose ends are inside sectors.
  double cut_share(const brick_operand& output, const brick_shape& shape, const runs& parts) const {
    if (shape.halo > 0) return 1 / real(shape.count_along(nest_, shape.halo_axis));
    return alignment_of(*output.array, output.order, parts) < sector_bytes ? 1 : 0;
  }

  double cost_per_element(const brick_shape& shape) const {
    const box& size = shape.size;
    const brick_counts counts = problem_.counts_of(shape);
    const i64 splits = problem_.splits_for(counts, problem_.wanted_bricks);
    double bytes = brick_cost;
    for (const brick_operand& operand : problem_.operands) {
      const runs parts = operand.runs_in(size);
      double ends = operand.run_cost;
      if (operand.is_output && operand.is_staged)
        ends = write_run_cost + cut_run_cost * cut_share(operand, shape, parts);
      const i64 steps_for_each = operand.is_per_result ? counts.steps : 1;
      bytes += real(parts.count) * (real(parts.bytes) + ends) / real(steps_for_each);
    }
    const i64 partials = splits * counts.kept_size * problem_.work.state_bytes;
    if (splits > 1) bytes += real((problem_.chains ? 16 : 2) * partials) / real(counts.steps);

    i64 line = 1;
    for (int axis = 0; axis < nest_.rank; ++axis) {
      if (!nest_.folds || nest_.is_folded(axis)) line = std::max(line, size[axis]);
    }
    double full = real(counts.kept_size * counts.folded_size);
    if (shape.halo > 0) full *= 1 - real(shape.halo) / real(size[shape.halo_axis]);
    const double mean = real(nest_.size()) / real(counts.kept_bricks * counts.steps);
    // A brick that the array's edge cuts short still takes about half the time for what it lacks.
    const double each = (bytes / full + seat_cost / real(line)) * (1 + full / mean) / 2;
    return each * (1 + starving_share * problem_.wave_bricks / real(counts.kept_bricks * splits));
  }

  /// Plain bricks, or those with a halo that lets them write whole sectors.
  std::pair<brick_shape, double> cheapest_of_size(const box& size) const {
    const std::pair plain(brick_shape{size}, cost_per_element({size}));
    const brick_operand& output = problem_.operands[0];
    const int axis = problem_.may_overlap ? problem_.first_cut(output, size) : -1;
    if (axis < 0 || nest_.is_folded(axis)) return plain;
    const i64 stride = std::abs(output.array->byte_stride(axis));
    brick_shape shape = {size, axis, divide_up(sector_bytes - output.array->element_size, stride)};
    if (size[axis] < 2 * shape.halo || output.runs_in(size).bytes != size[axis] * stride)
      return plain;
    const i64 bricks = shape.count_along(nest_, axis);
    shape.size[axis] = shape.halo + divide_up(nest_.extents[axis] - shape.halo, bricks);
    const double cost = cost_per_element(shape);
    return cost < plain.second ? std::pair(shape, cost) : plain;
  }

  double cost_of(const box& size) const {
    return fits(size) ? cheapest_of_size(size).second : std::numeric_limits<double>::infinity();
  }

  int costliest_cut() const {
    i64 greatest = 0;
    int chosen = -1;
    for (const brick_operand& operand : problem_.operands) {
      const int cut = problem_.first_cut(operand, size_);
      const i64 cost = operand.runs_in(size_).count * operand.run_cost;
      if (cut < 0 || operand.is_per_result || cost <= greatest) continue;
      greatest = cost;
      chosen = cut;
    }
    return chosen;
  }

  /// Scales one axis after another by so many quarters: each time, the one that gains most for its
  /// growth.
  void grow(int quarters) {
    for (double best_gain = 1; best_gain > 0;) {
      const box start = size_;
      const double start_cost = cost_;
      best_gain = 0;
      for (int axis = 0; axis < nest_.rank; ++axis) {
        const box grown = scaled(start, axis, quarters);
        const double kept = real(start[axis]) / real(grown[axis]);
        if (kept >= 1) continue;
        const double cost = cost_of(grown);
        const double gain = (start_cost - cost) / (1 - kept);
        if (gain <= best_gain) continue;
        best_gain = gain;
        size_ = grown;
        cost_ = cost;
      }
    }
  }

  /// Halves one axis to double another, if that helps. Growth alone cannot undo an early choice.
  bool trade() {
    const box start = size_;
    for (int giver = 0; giver < nest_.rank; ++giver) {
      for (int taker = 0; taker < nest_.rank && start[giver] > 1; ++taker) {
        if (taker == giver || start[taker] == nest_.extents[taker]) continue;
        const box traded = scaled(scaled(start, giver, 2), taker, 8);
        if (const double cost = cost_of(traded); cost < cost_) {
          size_ = traded;
          cost_ = cost;
        }
      }
    }
    return size_ != start;
  }

  /// The new extent cuts the axis evenly, and keeps whole sectors where it can.
  box scaled(box size, int axis, int quarters) const {
    const i64 extent = nest_.extents[axis];
    const i64 even = even_share(extent, divide_up(size[axis] * quarters, 4));
    i64 unit = 1;
    for (const brick_operand& operand : problem_.operands) {
      const i64 sector = sector_bytes / operand.array->element_size;
      const bool runs_along = std::abs(operand.array->strides[axis]) == 1;
      if (runs_along && even > sector && extent % sector == 0) unit = std::max(unit, sector);
    }
    size[axis] = std::min(round_up(even, unit), extent);
    return size;
  }

  const brick_problem& problem_;
  const loop_nest& nest_ = problem_.nest;
  i64 shared_bytes_;
  box size_ = one_element;
  double cost_ = 0;
};

}  // namespace

brick_problem::brick_problem(const request& asked, bool is_chained)
    : nest(asked.blank.nest),
      work(asked.work),
      chains(is_chained),
      wave_bricks(
          asked.gpu.multiprocessors *
          std::max(asked.gpu.shared_bytes_per_multiprocessor / (max_brick_bytes + 1024), 1)),
      // Where a fold gathers, each split costs more to combine.
      wanted_bricks((gathers(work) ? 2 : 5) * wave_bricks) {
  for (int axis = 0; axis < nest.rank; ++axis)
    results *= nest.is_folded(axis) ? 1 : nest.extents[axis];
  const bool is_reduction = work.what == job::kind::reduction;
  if (is_reduction)
    most_splits = std::max<i64>(allowed_scratch(nest, work) / (results * work.state_bytes), 1);
  const bool has_bytes = std::ranges::count(nest.operands, 1, &nest_operand::element_size) > 0;
  const int read_cost = has_bytes ? byte_read_run_cost : read_run_cost;
  const box whole = first_elements(nest, nest.size());
  for (int number = 0; number < nest.operands.size(); ++number) {
    const nest_operand& array = nest.operands[number];
    if (array.is_index) continue;
    const bool is_output = number < nest.output_count;
    const int roles = asked.blank.operands[number].roles;
    const bool is_per_result = is_reduction && (roles & role::read_before) == 0;
    const axis_list order = nest.order_of(array);
    // An output is staged only if it has runs with no gaps, which fill whole chunks.
    const bool has_gaps = runs_of(array, order, whole, 0, array.element_size).bytes < sector_bytes;
    const bool is_staged = !is_per_result && !(is_output && has_gaps);
    const int run_cost = is_output ? write_run_cost + cut_run_cost / 2 : read_cost;
    operands.push_back({&array, number, is_output, is_staged, is_per_result, run_cost, order});
  }
  // With several outputs, one brick could overwrite what another still reads for a different one.
  // A scan reads whole lines, so in place it would read what its neighbour has stored.
  may_overlap = nest.output_count == 1 && !operands.empty() && operands[0].is_output &&
                operands[0].is_staged && !(work.what == job::kind::scan && nest.is_in_place());
}

brick_counts brick_problem::counts_of(const brick_shape& shape) const {
  brick_counts counts;
  for (int axis = 0; axis < nest.rank; ++axis) {
    (nest.is_folded(axis) ? counts.folded_size : counts.kept_size) *= shape.size[axis];
    (nest.is_folded(axis) ? counts.steps : counts.kept_bricks) *= shape.count_along(nest, axis);
  }
  return counts;
}

i64 brick_problem::splits_for(const brick_counts& counts, i64 wanted_blocks) const {
  const i64 wanted =
      std::max(wanted_blocks / counts.kept_bricks, divide_up(counts.steps, max_steps_in_split));
  return chains ? counts.steps : std::min({wanted, most_splits, counts.steps});
}

int brick_problem::first_cut(const brick_operand& operand, const box& size) const {
  const auto is_cut = [&](int axis) { return size[axis] < nest.extents[axis]; };
  const int* const cut = std::ranges::find_if(operand.order, is_cut);
  return cut == operand.order.end() ? -1 : *cut;
}

brick_shape brick_problem::choose_shape(i64 shared_bytes) const {
  // Either start alone gets stuck on some layouts.
  brick_search from_long_runs(*this, shared_bytes);
  from_long_runs.lengthen_runs();
  const auto first = brick_search(*this, shared_bytes).improved();
  const auto second = from_long_runs.improved();
  return (first.second < second.second ? first : second).first;
}

}  // namespace ndcuda::detail
