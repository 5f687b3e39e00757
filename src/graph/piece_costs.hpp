// Estimates the time of jobs that read by offset, to decide how they should be cut. It must be much
// cheaper than planning them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "graph/job.hpp"
#include "graph/lookups.hpp"

namespace ndcuda::detail {

/// Costs are in bytes that a copy would move in the same time. They were measured on Hopper.
struct piece_tuning {
  double launch = 7e6;
  double preparation = 30e6;  ///< The CPU's time for each piece,
  double instruction = 3e6;   ///< and for each instruction of a job that it tries to cut.
  double run = 250;  ///< Of a run of output that a cut ends: its sectors are written in part.

  /// For each element. Items of more than four bytes take a little longer.
  double slot = 0.095;  ///< See `job_lookups::lookup_slots`.
  double load = 4.5;    ///< With its usual arithmetic.
  double crossed_load = 18;
  double tap = 1.4;

  /// Tests set this, to cut whatever can be cut, on the CPU too.
  bool forces = false;

  bool operator==(const piece_tuning&) const = default;
};

/// Rows of up to this many bytes are quick to gather from shared memory.
inline constexpr std::int64_t max_gathered_row = 2048;

/// The values in force. Tests change them, while no statement is running.
inline constinit piece_tuning current_piece_tuning;

/// The time if each element makes its own lookups, and none is crossed.
double plain_cost(const job& work);

/// Whether a job may take long enough to hide the CPU's work on cutting it. This needs no analysis.
bool may_be_slow(const job& work);

// For the rest, the job's last axis must be its first output's fastest.

/// Whether any pieces could be quicker.
bool is_worth_trying(const job& whole);

/// The share of a job's time that its pieces would save, beyond the doubt in these estimates.
double saving_of(std::span<const job> pieces, const job& whole);

/// A crossed load that would be quicker through a temporary.
std::optional<lookup> load_worth_staging(const job& work);

}  // namespace ndcuda::detail
