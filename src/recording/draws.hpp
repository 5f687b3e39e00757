// The random numbers of steps that the CPU does not see. See run/random.cpp.
#pragma once

#include <cstdint>

#include "recording/step_watch.hpp"

namespace ndcuda::detail {

/// Takes from each engine the draws of so many steps.
void skip_draws(const draw_counts& of_step, std::int64_t steps);

}  // namespace ndcuda::detail
