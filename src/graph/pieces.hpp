// Cuts large jobs into boxes in which their reads by offset are affine. There they are ordinary
// inputs, which get vectors, tiles and windows.
#pragma once

#include "graph/schedule.hpp"

namespace ndcuda::detail {

/// Replaces the jobs for which that is quicker. No output may overlap what its job reads by offset.
void cut_into_pieces(schedule& planned, bool on_gpu);

}  // namespace ndcuda::detail
