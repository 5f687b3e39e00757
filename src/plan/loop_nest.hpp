// A job's loops in their simplest form, which both back ends start from.
#pragma once

#include <algorithm>
#include <span>

#include "base/bounded_vector.hpp"
#include "base/counted_vector.hpp"
#include "graph/windows.hpp"
#include "ndcuda/detail/ops/scalars.hpp"

namespace ndcuda::detail {

/// One more than a job has, for when a group of axes is empty and gets one of extent 1.
inline constexpr int max_loops = max_rank + 1;

struct nest_operand {
  /// Whether one stride walks axes [from, to) as if they were a single axis.
  bool is_uniform(const i64* extents, int from, int to) const {
    for (int axis = from + 1; axis < to; ++axis) {
      if (strides[axis] != strides[axis - 1] * extents[axis - 1]) return false;
    }
    return true;
  }

  i64 origin;  ///< The first element's address; for an index, its value.
  int element_size;
  bool is_index;
  i64 strides[max_loops];
  // As in `tap`, but by the nest's own numbers.
  int buffer;
  int window;
  i64 steps[max_loops];
};

/// Axis 0 is the innermost. A job with folds has two groups of axes, the folded and the kept; any
/// other has one. An axis has extent 1 only if it is alone in its group.
struct loop_nest {
  /// The product of the extents of axes [from, to).
  i64 length(int from, int to) const { return element_count({extents + from, extents + to}); }
  i64 size() const { return length(0, rank); }

  std::span<const nest_operand> inputs() const {
    return std::span(operands).subspan(static_cast<std::size_t>(output_count));
  }

  bool is_folded(int axis) const { return folds && (axis < first_rank) == folds_first; }

  /// Whether the first output is also an input.
  bool is_in_place() const {
    return std::ranges::any_of(inputs(), [this](const nest_operand& input) {
      return !input.is_index && input.origin == operands[0].origin;
    });
  }

  /// Axis i becomes what axis `order[i]` was.
  void reorder(const int* order);

  int rank = 0;
  int first_rank = 0;  ///< The axes in the first group.
  bool folds = false;
  bool folds_first = false;
  int guide = 0;  ///< The operand whose layout the loops follow.
  int output_count = 0;
  i64 extents[max_loops];
  counted_vector<nest_operand> operands;  ///< The outputs, then the inputs.
};

/// Orders the axes by the guide's strides, turns them so that those are positive, and merges
/// the neighbours that every operand walks as one. With `keeps_windows`, an axis along which taps
/// lie merges only into a few channels.
loop_nest make_loop_nest(const job& work, std::span<const tap> taps = {},
                         bool keeps_windows = false);

/// The axis with the smallest non-zero stride, or -1 if there is none.
int fastest_axis(const loop_nest& nest, const nest_operand& array);

}  // namespace ndcuda::detail
