// Searches for the extents of a brick, by a quick estimate of the bytes that moving it costs.
#pragma once

#include "plan/lanes.hpp"

namespace ndcuda::detail {

inline constexpr int max_brick_bytes = 45568;

/// An operand that is read or written for each element or result.
struct brick_operand {
  /// Its part of a brick. Reading a gap costs nothing while it is shorter than a sector.
  runs runs_in(const box& size) const {
    const int widest_gap = is_output && is_staged ? 0 : sector_bytes - 1;
    return runs_of(*array, order, size, widest_gap, array->element_size);
  }

  /// The modulus to which a run's copy should keep its address. A larger one needs more room.
  int phase_of(const runs& parts) const {
    const i64 wanted = is_output ? 0 : parts.bytes / 2;
    return power_at_most(std::clamp<i64>(wanted, vector_bytes, cache_line_bytes));
  }

  const nest_operand* array;
  int number;
  bool is_output;
  bool is_staged;
  bool is_per_result;
  int run_cost;  ///< Of a typical run's ends, as bytes moved.
  axis_list order;
};

struct brick_shape {
  i64 count_along(const loop_nest& nest, int axis) const {
    const i64 shared = axis == halo_axis ? halo : 0;
    return divide_up(nest.extents[axis] - shared, size[axis] - shared);
  }

  box size{};
  int halo_axis = -1;
  i64 halo = 0;  ///< How far neighbours overlap along that axis.
};

struct brick_counts {
  i64 kept_size = 1;
  i64 folded_size = 1;
  i64 kept_bricks = 1;
  i64 steps = 1;
};

struct brick_problem {
  brick_problem(const request& asked, bool is_chained);

  brick_counts counts_of(const brick_shape& shape) const;

  /// How many blocks may share the folded bricks of one kept brick.
  i64 splits_for(const brick_counts& counts, i64 wanted_blocks) const;

  /// The first of an operand's axes that a brick does not span, or -1.
  int first_cut(const brick_operand& operand, const box& size) const;

  /// The shape that moves the fewest bytes for each element, within `shared_bytes`.
  brick_shape choose_shape(i64 shared_bytes) const;

  const loop_nest& nest;
  const job& work;
  bool chains;        ///< Each brick of a scan's lines has a block of its own.
  int wave_bricks;    ///< Those that the GPU runs at once.
  int wanted_bricks;  ///< A reduction over fewer bricks of results than this is split.
  i64 results = 1;
  i64 most_splits = 1;  ///< What the limit on scratch allows.
  bool may_overlap = false;
  counted_vector<brick_operand> operands;
};

}  // namespace ndcuda::detail
