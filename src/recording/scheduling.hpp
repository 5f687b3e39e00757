// Schedules a recording's statements together.
#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <span>
#include <vector>

#include "graph/schedule.hpp"
#include "recording/recorded_storage.hpp"

namespace ndcuda::detail {

/// A statement's jobs for the GPU. It borrows from the statement.
class scheduled_statement {
  std::array<std::byte, 16384> first_block_;
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<assignment> parts_;

 public:
  explicit scheduled_statement(const kept_statement& statement);

  schedule planned;
};

/// Lets a run's statements share kernels. `memory` must have closed its statements.
void merge_run(statement_run& run, const recorded_storage& memory);

/// Turns each run's statements into launches, whose uses go into `memory`.
void schedule_runs(std::span<statement_run* const> runs, recorded_storage& memory);

}  // namespace ndcuda::detail
