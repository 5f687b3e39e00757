// Chooses the axes that a tile spans. kernels/staging.cuh explains the terms.
#pragma once

#include <optional>

#include "plan/plan.hpp"

namespace ndcuda::detail {

using axis_list = bounded_vector<int, max_rank>;

struct tile_axes {
  int inner_rank = 0;
  axis_list x;
  axis_list y;
  bounded_vector<int, max_staged> staged;  ///< Operands.
  bool joins_long_rows = false;            ///< So as to write whole cache lines.
};

/// Empty if no input runs across the output, or if the plane is too small to need a tile.
std::optional<tile_axes> find_tile_axes(const loop_nest& nest, int inner_rank, const tuning& tuned);

}  // namespace ndcuda::detail
