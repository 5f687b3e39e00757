// Chooses the extents of a brick, from a model of what moving it costs.
#pragma once

#include <array>
#include <cstdint>

#include "plan/plan.hpp"

namespace ndcuda::detail {

using axis_values = std::array<std::int64_t, max_loops>;
using axis_order = bounded_vector<int, max_loops>;

/// The axes along which an operand moves, fastest first.
axis_order order_of(const loop_nest& nest, const nest_operand& array);

/// An operand that is read or written for each element or result.
struct brick_operand {
  int number;
  int item_size;
  bool is_output;
  bool is_staged;
  bool is_per_result;
  int run_cost;  ///< Of a typical run's ends, as bytes moved.
  axis_order order;
  axis_values byte_strides;  ///< Without their signs.
};

struct brick_counts {
  std::int64_t kept_size = 1;
  std::int64_t folded_size = 1;
  std::int64_t kept_bricks = 1;
  std::int64_t steps = 1;
};

struct brick_problem {
  brick_problem(const plan& chosen, const job& work, const tuning& numbers);

  bool is_folded(int axis) const { return (folded_axes >> axis & 1U) != 0; }

  /// How many blocks may share the folded bricks of one kept brick.
  std::int64_t splits_for(const brick_counts& counts, std::int64_t wanted_blocks) const;

  const loop_nest& nest;
  const tuning& tuned;
  job::kind what;
  int state_bytes;
  int wanted_bricks;
  std::uint32_t folded_axes = 0;
  std::int64_t results = 1;
  std::int64_t most_splits = 1;  ///< What the limit on scratch allows.
  bool may_overlap = false;
  bounded_vector<brick_operand, max_operands> operands;
};

/// An operand's part of a brick.
struct runs {
  std::int64_t bytes;  ///< Of each.
  std::int64_t count = 1;
  std::uint32_t outer_axes = 0;
};
runs runs_of(const brick_operand& array, const axis_values& size);

/// The modulus to which a run's copy should keep its address. A larger one needs more room.
int phase_of(const brick_operand& array, const runs& parts);

/// The first of an operand's axes that a brick does not span, or -1.
int first_cut(const loop_nest& nest, const brick_operand& array, const axis_values& size);

struct brick_shape {
  std::int64_t count_along(const loop_nest& nest, int axis) const;

  axis_values size{};
  int halo_axis = -1;
  std::int64_t halo = 0;  ///< How far neighbours overlap along that axis.
};

brick_counts counts_of(const brick_problem& problem, const brick_shape& shape);

/// The shape that moves the fewest bytes for each element, within `shared_bytes`.
brick_shape choose_brick(const brick_problem& problem, std::int64_t shared_bytes);

}  // namespace ndcuda::detail
