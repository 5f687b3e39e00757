// Today's planner, held against a table of times. It needs no GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "layouts/time_table.hpp"

namespace bench::layouts {

struct replayed_candidate {
  ndcuda::detail::plan planned;
  std::optional<double> seconds;  ///< Nothing if the table has no time for it as it is now.
};

struct replayed_statement {
  const table_row* row;
  std::vector<replayed_candidate> candidates;
  std::size_t chosen = 0;

  /// Of the quickest candidate that has a time. Infinity if none has.
  double best_seconds() const;

  /// The chosen candidate's time over the best, if it has one.
  std::optional<double> regret(bool counts_baseline) const;
};

/// The rows that are one job, each with its candidates and the choice of `make_plan`.
std::vector<replayed_statement> replay(const time_table& table);

struct regret_summary {
  std::int64_t statements = 0;  ///< Those that have a regret.
  std::int64_t stale = 0;       ///< Those that have a candidate with no time, chosen or not.
  double mean = 0;
  double percentile_99 = 0;
  double worst = 0;
};

regret_summary summarise_regret(std::span<const replayed_statement> statements, bool held_out,
                                bool counts_baseline);

}  // namespace bench::layouts
