// Schedules a recording's statements together.
#pragma once

#include <optional>
#include <span>

#include "recording/recorded_storage.hpp"

namespace ndcuda::detail {

/// Turns each run's statements into launches, whose uses go into `memory`. Meanwhile `destination`
/// is what the statement at hand writes, for the sake of its temporaries.
void schedule_runs(std::span<statement_run* const> runs, recorded_storage& memory,
                   std::optional<const storage*>& destination);

}  // namespace ndcuda::detail
