// Decides how a loop's rounds are launched, from what graphs and launches cost.
#pragma once

#include <cstdint>

#include "recording/recorded_work.hpp"

namespace ndcuda::detail {

/// How many rounds to lay end to end in a graph that is to run so many times. Unless that is all
/// of them, a conditional node repeats them.
std::int64_t rounds_per_turn(const recorded_loop& loop, double runs);

/// The same for a graph that the CPU relaunches, or 0 if plain launches are quicker.
std::int64_t rounds_per_graph(const recorded_loop& loop);

}  // namespace ndcuda::detail
