// Schedules a recording's statements together.
#pragma once

#include <span>

#include "recording/recorded_storage.hpp"

namespace ndcuda::detail {

/// Turns each run's statements into launches, whose uses go into `memory`.
void schedule_runs(std::span<statement_run* const> runs, recorded_storage& memory);

}  // namespace ndcuda::detail
