// Cuts large jobs into boxes in which their reads by offset are affine. There they are ordinary
// inputs, which get vectors, tiles and windows.
#pragma once

#include <cstdint>

#include "graph/schedule.hpp"

namespace ndcuda::detail {

/// Costs are in bytes that a copy would move in the same time. They were measured on Hopper.
struct piece_tuning {
  double launch = 10e6;
  double run = 100;  ///< Of a run of output that a cut ends, for the sectors written in part.

  /// For each element of a job that reads by offset, and more for each such read.
  double index_math = 3.5;
  double load = 2.7;
  double crossed_load = 14;  ///< Where the source's fastest axis is not the output's.
  double tap = 1.1;

  /// Tests set this, to cut whatever can be cut, on the CPU too.
  bool forces = false;
};

/// The values in force. Tests change them, while no statement is running.
inline constinit piece_tuning current_piece_tuning;

/// Replaces the jobs for which that is quicker. No output may overlap what its job reads by offset.
void cut_into_pieces(schedule& planned, bool on_gpu);

}  // namespace ndcuda::detail
