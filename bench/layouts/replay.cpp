#include "layouts/replay.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "layouts/calibration_set.hpp"
#include "layouts/plans.hpp"

namespace bench::layouts {

double replayed_statement::best_seconds() const {
  double best = std::numeric_limits<double>::infinity();
  for (const replayed_candidate& each : candidates)
    best = std::min(best, each.seconds.value_or(best));
  return best;
}

std::optional<double> replayed_statement::regret(bool counts_baseline) const {
  const std::optional<double> taken = candidates[chosen].seconds;
  if (!taken) return std::nullopt;
  const double baseline = counts_baseline ? row->baseline_seconds.value_or(*taken) : *taken;
  return *taken / std::min(best_seconds(), baseline);
}

std::vector<replayed_statement> replay(const time_table& table) {
  const core::target gpu = table.gpu.as_target();
  std::vector<replayed_statement> statements;
  for (const table_row& row : table.rows) {
    with_jobs(parse_statement(split(row.command, ' ')), [&](std::span<const core::job> jobs) {
      if (jobs.size() != 1) return;
      replayed_statement replayed = {&row, {}};
      const std::string chosen = name_of(core::make_plan(jobs[0], gpu));
      for (core::plan& candidate : core::candidates_for(jobs[0], gpu)) {
        if (name_of(candidate) == chosen) replayed.chosen = replayed.candidates.size();
        const std::optional<double> seconds = row.seconds_of(candidate);
        replayed.candidates.push_back({std::move(candidate), seconds});
      }
      statements.push_back(std::move(replayed));
    });
  }
  return statements;
}

regret_summary summarise_regret(std::span<const replayed_statement> statements, bool held_out,
                                bool counts_baseline) {
  regret_summary summary;
  std::vector<double> regrets;
  for (const replayed_statement& each : statements) {
    if (is_held_out(each.row->seed) != held_out) continue;
    const auto has_no_time = [](const replayed_candidate& one) { return !one.seconds; };
    summary.stale += std::ranges::any_of(each.candidates, has_no_time) ? 1 : 0;
    if (const auto regret = each.regret(counts_baseline)) regrets.push_back(*regret);
  }
  if (regrets.empty()) return summary;
  std::ranges::sort(regrets);
  summary.statements = std::ssize(regrets);
  summary.mean = std::reduce(regrets.begin(), regrets.end()) / static_cast<double>(regrets.size());
  summary.percentile_99 = regrets[(99 * regrets.size() + 99) / 100 - 1];
  summary.worst = regrets.back();
  return summary;
}

}  // namespace bench::layouts
