// Describes real GPUs to the planner.
#pragma once

#include "plan/target.hpp"

namespace ndcuda::detail {

/// The pretended target instead, while there is one.
const target& target_of(int device);

/// The current GPU's, or an H200 on a machine with none.
const target& current_target();

}  // namespace ndcuda::detail
