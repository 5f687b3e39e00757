#include "graph/fusion.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <unordered_set>
#include <vector>

#include "base/integers.hpp"
#include "cuda/target.hpp"
#include "graph/row_values.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// Any GPU holds this much of a row, in a quarter of a multiprocessor's registers. A longer one is
// worth holding only if it lies together in memory, since few rows are then read at once.
constexpr std::int64_t resident_row_bytes = 65536;

// Of all the inputs together, since a thread holds 16 elements or more.
constexpr std::int64_t resident_element_bytes = 16;

// A row this short belongs to one thread, so it need not be contiguous.
constexpr std::int64_t private_row_elements = 16;

// Up to here, reading across memory costs less than another launch.
constexpr std::int64_t cached_elements = 1 << 16;

/// Whether the folds' inputs run along different axes, though those of each fold agree. Separate
/// passes then need no tiles, and read nothing twice.
bool only_folds_disagree(const job& work) {
  list<std::uint32_t> axes(work.program.get_allocator());  // the fastest ones under each value
  std::uint32_t of_all = 0;
  for (const instruction& step : work.program) {
    std::uint32_t own = 0;
    for (const int used : step.used()) own |= item(axes, used);
    if (step.what == instruction::kind::input) {
      const job_operand& input = item(work.inputs, step.arguments[0]);
      const int fastest = fastest_axis(work, input);
      if (fastest >= 0 && is_full_size(work, input)) own = 1U << fastest;
    } else if (step.what == instruction::kind::fold) {
      if (std::popcount(own) > 1) return false;
      of_all |= own;
    }
    axes.push_back(own);
  }
  return std::popcount(of_all) > 1;
}

/// Whether its rows are short enough to be held across memory, and lie side by side in whole lines.
bool crosses_cache_lines(const job& work, int fastest) {
  const job_operand& guide = guide_of(work);
  const int along = fastest_axis(work, guide, work.folded_axes);
  const int size = size_of(guide.type);
  std::int64_t side_by_side = 1;
  for (int axis = 0; axis < std::ssize(work.shape) && along >= 0; ++axis) {
    if (std::abs(guide.strides[axis]) < std::abs(guide.strides[along]))
      side_by_side *= item(work.shape, axis);
  }
  return std::abs(guide.strides[fastest]) == 1 && side_by_side * size >= cache_line_bytes &&
         count_along(work.shape, work.folded_axes) <= row_limits_of(work).longest_crossing_row;
}

/// Whether a resident job's row fits with all that its program keeps of it.
bool row_fits(const job& work) {
  const std::int64_t count = count_along(work.shape, work.folded_axes);
  const job_operand& guide = guide_of(work);
  if (count * std::max(size_of(guide.type), 4) <= resident_row_bytes) return true;
  const row_limits limits = row_limits_of(work);
  // Arithmetic would set the pace, and a deep thread's copies of it spill and compile slowly.
  if (limits.has_heavy_math) return false;
  std::int64_t span = 1;
  for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
    if (has_axis(work.folded_axes, axis))
      span += (item(work.shape, axis) - 1) * std::abs(guide.strides[axis]);
  }
  return span <= 2 * count &&
         count <= std::int64_t{limits.thread_elements} * current_target().row_threads();
}

}  // namespace

std::int64_t distinct_elements(const job& work, const job_operand& array) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < work.shape.size(); ++axis) {
    if (array.strides[axis] != 0) count *= work.shape[axis];
  }
  return array.what == job_operand::kind::index ? 0 : count;
}

bool is_full_size(const job& work, const job_operand& array) {
  return distinct_elements(work, array) == element_count(work.shape);
}

frame frame::elementwise(int_span shape) {
  frame result = {.shape = shape, .outer_shape = shape};
  std::iota(result.job_axis.begin(), result.job_axis.end(), 0);
  return result;
}

frame frame::around(const node& fold) {
  frame result = elementwise(fold.shape());
  result.what = fold.what == node::kind::scan ? job::kind::scan : job::kind::reduction;
  result.shape = fold.inputs[0]->shape();
  result.folded_axes = fold.axes;
  return result;
}

bool frame::operator==(const frame& other) const {
  for (int axis = 0; axis < std::ssize(outer_shape); ++axis) {
    if (item(outer_shape, axis) != 1 && item(job_axis, axis) != item(other.job_axis, axis))
      return false;
  }
  return what == other.what && folds_like(other);
}

bool frame::folds_like(const frame& other) const {
  return (what == job::kind::scan) == (other.what == job::kind::scan) &&
         folded_axes == other.folded_axes && std::ranges::equal(shape, other.shape);
}

bool frame::is_direct() const {
  for (int axis = 0; axis < std::ssize(outer_shape); ++axis) {
    if (item(outer_shape, axis) != 1 && item(job_axis, axis) != axis) return false;
  }
  return shape.size() == outer_shape.size();
}

void frame::to_job_axes(std::int64_t* strides) const {
  if (what == job::kind::elementwise) return;
  std::int64_t moved[max_rank] = {};
  for (int axis = 0; axis < std::ssize(outer_shape); ++axis) {
    if (item(outer_shape, axis) != 1) moved[item(job_axis, axis)] = strides[axis];
  }
  std::copy_n(moved, shape.size(), strides);
}

std::optional<frame> frame_through(const node& leaf, int_span outer_shape) {
  if (leaf.what != node::kind::staged || !leaf.inputs[0]->is_fold() || leaf.elements.offset != 0) {
    return std::nullopt;
  }
  const node& fold = *leaf.inputs[0];
  frame result = frame::around(fold);
  result.outer_shape = outer_shape;
  std::int64_t seen[max_rank];
  std::int64_t stored[max_rank];
  broadcast_strides(leaf.elements, outer_shape, seen);
  broadcast_strides(fold.elements, result.shape, stored);

  // Pair off axes by extent and stride. A reduced axis has stride 0, as a broadcast one does.
  std::uint32_t paired = 0;
  for (int outer = 0; outer < std::ssize(outer_shape); ++outer) {
    if (item(outer_shape, outer) == 1) continue;
    int axis = 0;
    while (axis < std::ssize(result.shape) &&
           (has_axis(paired, axis) || stored[axis] != seen[outer] ||
            item(result.shape, axis) != item(outer_shape, outer))) {
      ++axis;
    }
    if (axis == std::ssize(result.shape)) return std::nullopt;
    paired |= 1U << axis;
    item(result.job_axis, outer) = static_cast<std::int8_t>(axis);
  }
  const std::int64_t outer_size = element_count(outer_shape);
  const bool spans_folded_axes = (paired & fold.axes) != 0 && fold.what == node::kind::reduction;
  if (outer_size != element_count(spans_folded_axes ? result.shape : fold.shape()))
    return std::nullopt;
  if (spans_folded_axes) result.what = job::kind::resident;
  return result;
}

std::optional<frame> find_frame(std::span<const node* const> roots, int_span outer_shape,
                                bool allows_resident) {
  std::optional<frame> best;
  std::int64_t best_level = 0;
  std::vector<const node*> pending(roots.begin(), roots.end());
  std::unordered_set<const node*> visited;
  // Nothing is fused into a job that must be split, so a larger graph needs no search.
  while (!pending.empty() && visited.size() <= std::size_t{4} * max_operations) {
    const node& next = *pending.back();
    pending.pop_back();
    if (next.level <= best_level) continue;
    if (next.what == node::kind::operation) {
      if (!visited.insert(&next).second) continue;
      for (const node_ptr& input : next.inputs) {
        if (input) pending.push_back(input.get());
      }
    } else if (const auto found = frame_through(next, outer_shape)) {
      if (found->what == job::kind::resident && !(allows_resident && fits_on_chip(*next.inputs[0])))
        continue;
      best = found;
      best_level = next.level;
    }
  }
  return best;
}

bool fits_on_chip(const node& reduction) {
  const node& input = *reduction.inputs[0];
  const std::int64_t words =
      count_along(input.shape(), reduction.axes) * divide_up(size_of(input.type), 4);
  return 4 * words <= resident_row_bytes ||
         words <= std::int64_t{most_elements_per_row_thread} * current_target().row_threads();
}

bool inputs_fit_on_chip(const job& work) {
  std::int64_t bytes = 0;
  for (const job_operand& input : work.inputs) {
    if (fastest_axis(work, input, work.folded_axes) >= 0) bytes += std::max(size_of(input.type), 4);
  }
  return bytes <= resident_element_bytes &&
         count_along(work.shape, work.folded_axes) * bytes <= 2 * resident_row_bytes;
}

int fastest_axis(const job& work, const job_operand& array, std::uint32_t among) {
  int fastest = -1;
  for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
    const std::int64_t stride = has_axis(among, axis) ? std::abs(array.strides[axis]) : 0;
    if (stride != 0 && (fastest < 0 || stride <= std::abs(array.strides[fastest]))) fastest = axis;
  }
  return fastest;
}

const job_operand& guide_of(const job& work) {
  // Scattered writes cost more than scattered reads.
  const job_operand* guide = work.outputs.data();
  if (work.what != job::kind::reduction && is_full_size(work, *guide)) return *guide;
  std::int64_t most = 0;
  for (const job_operand& input : work.inputs) {
    const std::int64_t bytes = distinct_elements(work, input) * size_of(input.type);
    if (bytes > most) {
      most = bytes;
      guide = &input;
    }
  }
  return *guide;
}

bool is_worth_fusing(const job& work) {
  if (work.fold_count == 0) return false;  // they were all under a value that is stored
  // A scan that ran by itself would store as much as it reads.
  if (work.what == job::kind::scan) return true;
  if (work.what == job::kind::reduction) return work.fold_count == 1 || !only_folds_disagree(work);
  if (!row_fits(work)) return false;
  const int fastest = fastest_axis(work, guide_of(work));
  const bool layouts_agree = std::ranges::all_of(work.inputs, [&](const job_operand& input) {
    return !is_full_size(work, input) || fastest_axis(work, input) == fastest;
  });
  return element_count(work.shape) <= cached_elements ||
         count_along(work.shape, work.folded_axes) <= private_row_elements || fastest < 0 ||
         (layouts_agree &&
          (has_axis(work.folded_axes, fastest) || crosses_cache_lines(work, fastest)));
}

}  // namespace ndcuda::detail
