#include "plan/brick_shape.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>

#include "base/integers.hpp"
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// The costs are in bytes of memory traffic.
constexpr double seat_cost = 10;
// With this many blocks, the GPU's time doubles, because too few of them are in flight.
constexpr double starving_blocks = 300;

constexpr int max_trades = 4;

// A run's room in shared memory also covers the chunks at its ends, and the padding.
constexpr std::int64_t run_margin = 24;

// The states of a longer line would lose accuracy, and its block would take too long.
constexpr std::int64_t max_steps_in_split = 128;

std::int64_t shared_bytes_of(const brick_problem& problem, const axis_values& size) {
  std::int64_t bytes = 0;
  for (const brick_operand& array : problem.operands) {
    if (!array.is_staged) continue;
    const runs parts = runs_of(array, size);
    bytes += parts.count * (parts.bytes + run_margin + phase_of(array, parts) / 2);
  }
  const brick_counts counts = counts_of(problem, {size});
  const int rows = problem.what == job::kind::reduction ? 1 : counts.steps > 1 ? 3 : 0;
  return bytes + rows * counts.kept_size * problem.state_bytes;
}

double real(std::int64_t count) { return static_cast<double>(count); }

/// The share of an output's runs whose ends are inside sectors.
double cut_share(const brick_problem& problem, const brick_operand& output,
                 const brick_shape& shape) {
  if (shape.halo > 0) return 1 / real(shape.count_along(problem.nest, shape.halo_axis));
  const std::int64_t bytes = runs_of(output, shape.size).bytes;
  const bool keeps_sectors = problem.nest.operands[0].origin % sector_bytes == 0 &&
                             bytes % sector_bytes == 0 &&
                             std::ranges::all_of(output.order, [&](int axis) {
                               const std::int64_t stride = item(output.byte_strides, axis);
                               return stride < bytes || stride % sector_bytes == 0;
                             });
  return keeps_sectors ? 0 : 1;
}

double cost_per_element(const brick_problem& problem, const brick_shape& shape) {
  const axis_values& size = shape.size;
  const brick_counts counts = counts_of(problem, shape);
  const std::int64_t splits = problem.splits_for(counts, problem.wanted_bricks);
  double bytes = problem.tuned.brick_cost;
  for (const brick_operand& array : problem.operands) {
    const runs parts = runs_of(array, size);
    const double ends = array.is_output && array.is_staged
                            ? problem.tuned.write_run_cost +
                                  problem.tuned.cut_run_cost * cut_share(problem, array, shape)
                            : array.run_cost;
    bytes += real(parts.count) * (real(parts.bytes) + ends) /
             real(array.is_per_result ? counts.steps : 1);
  }
  if (splits > 1)
    bytes += real(2 * splits * counts.kept_size * problem.state_bytes) / real(counts.steps);

  std::int64_t line = 1;
  for (int axis = 0; axis < problem.nest.rank; ++axis) {
    if (problem.folded_axes == 0 || problem.is_folded(axis))
      line = std::max(line, item(size, axis));
  }
  double full = real(counts.kept_size * counts.folded_size);
  if (shape.halo > 0) full *= 1 - real(shape.halo) / real(item(size, shape.halo_axis));
  const double mean = real(problem.nest.size()) / real(counts.kept_bricks * counts.steps);
  // A brick that the array's edge cuts short still takes about half the time for what it lacks.
  const double each = (bytes / full + seat_cost / real(line)) * (1 + full / mean) / 2;
  return each * (1 + starving_blocks / real(counts.kept_bricks * splits));
}

/// The same bricks with a halo that lets them write whole sectors, if they can have one.
std::optional<brick_shape> overlapped(const brick_problem& problem, const axis_values& size) {
  const brick_operand& output = problem.operands[0];
  const int axis = problem.may_overlap ? first_cut(problem.nest, output, size) : -1;
  if (axis < 0 || problem.is_folded(axis)) return std::nullopt;
  const std::int64_t stride = item(output.byte_strides, axis);
  brick_shape shape = {size, axis, divide_up(sector_bytes - output.item_size, stride)};
  if (item(size, axis) < 2 * shape.halo || runs_of(output, size).bytes != item(size, axis) * stride)
    return std::nullopt;
  item(shape.size, axis) = shape.halo + divide_up(problem.nest.extents[axis] - shape.halo,
                                                  shape.count_along(problem.nest, axis));
  return shape;
}

struct costed_shape {
  brick_shape shape;
  double cost;
};

costed_shape cheapest_of_size(const brick_problem& problem, const axis_values& size) {
  const costed_shape plain = {{size}, cost_per_element(problem, {size})};
  const std::optional<brick_shape> other = overlapped(problem, size);
  if (!other) return plain;
  const double cost = cost_per_element(problem, *other);
  return cost < plain.cost ? costed_shape{*other, cost} : plain;
}

/// An extent of about `wanted` that cuts the axis evenly, and keeps whole sectors where it can.
std::int64_t even_cut(const brick_problem& problem, int axis, std::int64_t wanted) {
  const std::int64_t extent = problem.nest.extents[axis];
  const std::int64_t even = even_share(extent, wanted);
  std::int64_t unit = 1;
  for (const brick_operand& array : problem.operands) {
    const std::int64_t sector = sector_bytes / array.item_size;
    const bool runs_along = item(array.byte_strides, axis) == array.item_size;
    if (runs_along && even > sector && extent % sector == 0) unit = std::max(unit, sector);
  }
  return std::min(round_up(even, unit), extent);
}

class brick_search {
 public:
  brick_search(const brick_problem& problem, std::int64_t shared_bytes)
      : problem_(problem), shared_bytes_(shared_bytes) {
    size_.fill(1);
    cost_ = cheapest_of_size(problem, size_).cost;
  }

  const axis_values& best() const { return size_; }
  double cost() const { return cost_; }

  /// Doubles the runs of whichever operand loses most at their ends, while the brick fits.
  void lengthen_runs() {
    for (int axis = costliest_cut(); axis >= 0; axis = costliest_cut()) {
      const axis_values grown = scaled(size_, axis, 8);
      if (grown == size_ || shared_bytes_of(problem_, grown) > shared_bytes_) break;
      size_ = grown;
    }
    cost_ = cost_of(size_);
  }

  void improve() {
    grow(8);
    for (int turn = 0; turn < max_trades && trade(); ++turn) grow(8);
    grow(6);
    grow(5);
  }

 private:
  int costliest_cut() const {
    std::int64_t greatest = 0;
    int chosen = -1;
    for (const brick_operand& array : problem_.operands) {
      const int cut = first_cut(problem_.nest, array, size_);
      const std::int64_t cost = runs_of(array, size_).count * array.run_cost;
      if (cut < 0 || array.is_per_result || cost <= greatest) continue;
      greatest = cost;
      chosen = cut;
    }
    return chosen;
  }

  /// Scales one axis after another by so many quarters: each time, the one that gains most for its
  /// growth.
  void grow(int quarters) {
    for (double best_gain = 1; best_gain > 0;) {
      const axis_values start = size_;
      const double start_cost = cost_;
      best_gain = 0;
      for (int axis = 0; axis < problem_.nest.rank; ++axis) {
        const axis_values grown = scaled(start, axis, quarters);
        const double kept =
            static_cast<double>(item(start, axis)) / static_cast<double>(item(grown, axis));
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
    const axis_values start = size_;
    for (int giver = 0; giver < problem_.nest.rank; ++giver) {
      for (int taker = 0; taker < problem_.nest.rank && item(start, giver) > 1; ++taker) {
        if (taker == giver || item(start, taker) == problem_.nest.extents[taker]) continue;
        const axis_values traded = scaled(scaled(start, giver, 2), taker, 8);
        if (const double cost = cost_of(traded); cost < cost_) {
          size_ = traded;
          cost_ = cost;
        }
      }
    }
    return size_ != start;
  }

  axis_values scaled(axis_values size, int axis, int quarters) const {
    item(size, axis) = even_cut(problem_, axis, divide_up(item(size, axis) * quarters, 4));
    return size;
  }

  double cost_of(const axis_values& size) const {
    return shared_bytes_of(problem_, size) > shared_bytes_ ? std::numeric_limits<double>::infinity()
                                                           : cheapest_of_size(problem_, size).cost;
  }

  const brick_problem& problem_;
  std::int64_t shared_bytes_;
  axis_values size_;
  double cost_;
};

}  // namespace

axis_order order_of(const loop_nest& nest, const nest_operand& array) {
  axis_order order;
  for (int axis = 0; axis < nest.rank; ++axis) {
    if (array.strides[axis] != 0) order.push_back(axis);
  }
  std::ranges::sort(order, {},
                    [&](int axis) { return std::pair(std::abs(array.strides[axis]), axis); });
  return order;
}

brick_problem::brick_problem(const plan& chosen, const job& work, const tuning& numbers)
    : nest(chosen.nest),
      tuned(numbers),
      what(work.what),
      state_bytes(work.state_bytes),
      wanted_bricks(gathers(work) ? std::min(tuned.wanted_bricks, tuned.wanted_gathered_bricks)
                                  : tuned.wanted_bricks) {
  for (int axis = 0; axis < nest.rank; ++axis) {
    if (what != job::kind::elementwise && (axis < nest.first_rank) == nest.folds_first) {
      folded_axes |= 1U << axis;
    } else {
      results *= nest.extents[axis];
    }
  }
  if (what == job::kind::reduction) {
    most_splits = std::max<std::int64_t>(allowed_scratch(nest, tuned) / (results * state_bytes), 1);
  }
  const bool has_bytes = std::ranges::count(nest.operands, 1, &nest_operand::item_size) > 0;
  const int read_cost = has_bytes ? tuned.byte_read_run_cost : tuned.read_run_cost;
  const int write_cost = tuned.write_run_cost + tuned.cut_run_cost / 2;
  for (int number = 0; number < nest.operands.size(); ++number) {
    const nest_operand& array = nest.operands[number];
    if (array.is_index) continue;
    brick_operand& added = operands.extend();
    added.number = number;
    added.item_size = array.item_size;
    added.is_output = number < nest.output_count;
    added.is_per_result = what == job::kind::reduction && !chosen.operands[number].is_read_before;
    added.run_cost = added.is_output ? write_cost : read_cost;
    added.order = order_of(nest, array);
    for (int axis = 0; axis < nest.rank; ++axis)
      item(added.byte_strides, axis) = std::abs(array.strides[axis]) * array.item_size;
    // An output is staged only if it has runs with no gaps, which fill whole chunks.
    std::int64_t run = array.item_size;
    for (const int axis : added.order)
      run *= item(added.byte_strides, axis) == run ? nest.extents[axis] : 1;
    added.is_staged = !added.is_per_result && (!added.is_output || run >= sector_bytes);
  }
  // With several outputs, one brick could overwrite what another still reads for a different one.
  // A scan reads whole lines, so in place it would read what its neighbour has stored.
  may_overlap = nest.output_count == 1 && !operands.empty() && operands[0].is_output &&
                operands[0].is_staged && !(what == job::kind::scan && nest.is_in_place());
}

std::int64_t brick_problem::splits_for(const brick_counts& counts,
                                       std::int64_t wanted_blocks) const {
  const std::int64_t wanted =
      std::max(wanted_blocks / counts.kept_bricks, divide_up(counts.steps, max_steps_in_split));
  return std::min({wanted, most_splits, counts.steps});
}

runs runs_of(const brick_operand& array, const axis_values& size) {
  // Reading a gap costs nothing while it is shorter than a sector.
  const std::int64_t widest_gap = array.is_output && array.is_staged ? 0 : sector_bytes - 1;
  runs result = {array.item_size};
  for (const int axis : array.order) {
    if (item(size, axis) == 1) continue;
    if (item(array.byte_strides, axis) - result.bytes <= widest_gap) {
      result.bytes += (item(size, axis) - 1) * item(array.byte_strides, axis);
    } else {
      result.count *= item(size, axis);
      result.outer_axes |= 1U << axis;
    }
  }
  return result;
}

int phase_of(const brick_operand& array, const runs& parts) {
  if (array.is_output) return vector_bytes;
  return power_at_most(std::clamp<std::int64_t>(parts.bytes / 2, vector_bytes, bank_row_bytes));
}

int first_cut(const loop_nest& nest, const brick_operand& array, const axis_values& size) {
  const int* const cut = std::ranges::find_if(
      array.order, [&](int axis) { return item(size, axis) < nest.extents[axis]; });
  return cut == array.order.end() ? -1 : *cut;
}

std::int64_t brick_shape::count_along(const loop_nest& nest, int axis) const {
  const std::int64_t shared = axis == halo_axis ? halo : 0;
  return divide_up(nest.extents[axis] - shared, item(size, axis) - shared);
}

brick_counts counts_of(const brick_problem& problem, const brick_shape& shape) {
  brick_counts counts;
  for (int axis = 0; axis < problem.nest.rank; ++axis) {
    const bool is_folded = problem.is_folded(axis);
    (is_folded ? counts.folded_size : counts.kept_size) *= item(shape.size, axis);
    (is_folded ? counts.steps : counts.kept_bricks) *= shape.count_along(problem.nest, axis);
  }
  return counts;
}

brick_shape choose_brick(const brick_problem& problem, std::int64_t shared_bytes) {
  // Either start alone gets stuck on some layouts.
  brick_search from_one(problem, shared_bytes);
  brick_search from_long_runs = from_one;
  from_long_runs.lengthen_runs();
  from_one.improve();
  from_long_runs.improve();
  const brick_search& better = from_one.cost() < from_long_runs.cost() ? from_one : from_long_runs;
  return cheapest_of_size(problem, better.best()).shape;
}

}  // namespace ndcuda::detail
