// Chooses the axes that a tile spans. kernels/staging.cuh explains the terms.
#pragma once

#include <optional>

#include "plan/lanes.hpp"

namespace ndcuda::detail {

/// Inputs and outputs move in runs of about this size, and short axes are joined to reach it.
inline constexpr int tile_run_bytes = 256;

struct tile_axes {
  axis_list x;
  axis_list y;
  bounded_vector<int, 8> staged;  ///< Operands.
  bool joins_long_rows = false;   ///< So as to write whole cache lines.
};

/// Empty if no input runs across the output, or if the plane is too small to need a tile.
std::optional<tile_axes> find_tile_axes(const loop_nest& nest, bool may_join);

}  // namespace ndcuda::detail
