// A job's loops in their simplest form, which both back ends start from.
#pragma once

#include <cstdlib>

#include "base/bounded_vector.hpp"
#include "base/counted_vector.hpp"
#include "graph/accesses.hpp"
#include "ndcuda/detail/ops/scalars.hpp"

namespace ndcuda::detail {

/// One more than a job has, for when a group of axes is empty and gets one of extent 1.
inline constexpr int max_loops = max_rank + 1;

using axis_list = bounded_vector<int, max_loops>;

bool contains(const auto& values, auto value) { return std::ranges::count(values, value) > 0; }

struct nest_operand {
  i64 byte_stride(int axis) const { return strides[axis] * element_size; }

  /// Whether it is broadcast along all of axes [from, to).
  bool stays_along(int from, int to) const {
    return std::count(strides + from, strides + to, 0) == to - from;
  }

  /// Whether the strides of axes [from, to) are multiples of `bytes`, a power of two.
  bool steps_by(i64 bytes, int from, int to) const {
    while (from < to && (byte_stride(from) & (bytes - 1)) == 0) ++from;
    return from >= to;
  }

  /// Whether one stride walks axes [from, to) as if they were a single axis.
  bool is_uniform(const i64* extents, int from, int to) const {
    for (int axis = from + 1; axis < to; ++axis) {
      if (strides[axis] != strides[axis - 1] * extents[axis - 1]) return false;
    }
    return true;
  }

  i64 origin;  ///< The first element's address; for an index, its value.
  // A kernel may move the origin by multiples of the lowest bit in `drift`. See `displacement`.
  i64 drift;
  u64 displacement_id;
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

  /// One of the arrays that have an entry for each axis.
  int_span axes(const i64* values) const { return {values, values + rank}; }

  const nest_operand& output() const { return operands[0]; }
  const nest_operand& guiding() const { return operands[guide]; }
  std::span<const nest_operand> inputs() const {
    return {operands.begin() + output_count, operands.end()};
  }

  bool is_folded(int axis) const { return folds && (axis < first_rank) == folds_first; }

  /// Whether the first output is also an input.
  bool is_in_place() const {
    return std::ranges::any_of(inputs(), [this](const nest_operand& input) {
      return !input.is_index && input.origin == operands[0].origin;
    });
  }

  /// The axes along which an operand moves, fastest first.
  axis_list order_of(const nest_operand& array) const;

  /// Appends the axes that `order` lacks.
  axis_list completed(axis_list order) const;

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

}  // namespace ndcuda::detail
