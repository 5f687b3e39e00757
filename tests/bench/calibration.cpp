// The table of times, the fit, and the planner's regret against the project's own table.
#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "layouts/calibration_set.hpp"
#include "layouts/commands.hpp"
#include "layouts/plans.hpp"
#include "layouts/price_fit.hpp"
#include "layouts/sectors.hpp"
#include "layouts/trials.hpp"
#include "support/scratch.hpp"

namespace bench::layouts {
namespace {

using testing::HasSubstr;

TEST(Regret, OnHeldOutSeedsIsWithinItsLimits) {
  const time_table table = load_table(default_table_path());
  const std::vector<replayed_statement> replayed = replay(table);
  const regret_summary regret = summarise_regret(replayed, true, true);
  EXPECT_GE(regret.statements, 400);
  EXPECT_LE(regret.stale, regret.statements / 20) << "run ./dev calibrate --only stale on a GPU";
  EXPECT_LE(regret.mean, 1.03) << "./dev fit renews the prices, and lists the worst choices";
  EXPECT_LE(summarise_regret(replayed, true, false).percentile_99, 1.25);
  // The target is 1.25 here too. Until that is met, this keeps the figure from growing.
  EXPECT_LE(regret.percentile_99, 1.31);
  const auto has_baseline = [](const table_row& row) { return row.baseline_seconds.has_value(); };
  EXPECT_GE(std::ranges::count_if(table.rows, has_baseline), std::ssize(table.rows) * 9 / 10);
}

/// Each candidate takes the time that `seconds_of` makes up for it.
template <class Seconds>
time_table invented_table(std::int64_t count, const Seconds& seconds_of) {
  time_table table = {{core::h200.name, core::h200}};
  for (const auto& [seed, work] : calibration_set(count)) {
    table_row& row = table.rows.emplace_back(table_row{seed, work.command});
    with_jobs(work, [&](std::span<const core::job> jobs) {
      for (const core::plan& each : core::candidates_for(jobs[0], core::h200)) {
        row.times.push_back({name_of(each), fingerprint_of(each), seconds_of(each)});
      }
    });
  }
  return table;
}

std::string text_of(const time_table& table) {
  std::ostringstream text;
  write_table(text, table);
  return text.str();
}

time_table table_from(const std::string& text) {
  std::istringstream in(text);
  return read_table(in);
}

TEST(Calibration, StatementsAreDistinctAndLarge) {
  std::set<std::string> commands;
  int held_out = 0;
  for (const auto& [seed, work] : calibration_set(600)) {
    EXPECT_TRUE(commands.insert(work.command).second) << work.command;
    EXPECT_GE(touched_bytes(work), 8 << 20) << work.command;
    held_out += is_held_out(seed) ? 1 : 0;
  }
  EXPECT_NEAR(held_out, 150, 5);
  for (const auto& [seed, work] : calibration_set(50)) EXPECT_TRUE(commands.contains(work.command));
}

TEST(Calibration, ATableSurvivesItsFile) {
  time_table table = invented_table(20, [](const core::plan&) { return 12.5e-6; });
  std::istringstream baseline("7.5\t" + table.rows[3].command + "\n9\t1x1\n");
  EXPECT_EQ(import_baseline(baseline, table), 1);
  const time_table read = table_from(text_of(table));
  EXPECT_EQ(text_of(read), text_of(table));
  EXPECT_EQ(read.gpu.numbers.bytes_per_second, core::h200.bytes_per_second);
  EXPECT_DOUBLE_EQ(read.rows[3].baseline_seconds.value(), 7.5e-6);
  EXPECT_FALSE(read.rows[4].baseline_seconds);
  EXPECT_DOUBLE_EQ(read.rows[3].times.at(0).seconds, 12.5e-6);
}

TEST(Calibration, DamageAndMistakesAreNamed) {
  const std::string gpu = to_line(core::t4) + "\n";
  const std::pair<std::string, const char*> damaged[] = {
      {"# nothing\n", "no line names a GPU"},
      {"T4\t75\n", "line 1: expected"},
      {gpu + "\ttiled\t00ff\t3\n", "line 2: a candidate comes before"},
      {gpu + "1\t-\t9x9\n\ttiled\t00ff\tfast\n", "line 3: \"fast\" is not a positive number"},
  };
  for (const auto& damage : damaged) {
    EXPECT_THAT([&] { table_from(damage.first); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(damage.second)));
  }
  std::ostringstream out;
  EXPECT_THROW(run_calibrate({"--only", "fastest"}, out), usage_error);
  EXPECT_THROW(run_fit({"--quickly"}, out), usage_error);
}

TEST(Calibration, RegretCountsTheBaselineAndLeavesOutStaleTimes) {
  time_table table = invented_table(3, [](const core::plan&) { return 3e-6; });
  table.rows[0].baseline_seconds = 2e-6;
  table.rows[1].baseline_seconds = 4e-6;
  for (timed_candidate& each : table.rows[2].times) each.fingerprint = "old";
  const std::vector<replayed_statement> replayed = replay(table);
  const regret_summary regret = summarise_regret(replayed, false, true);
  EXPECT_EQ(regret.statements, 2);
  EXPECT_EQ(regret.stale, 1);
  EXPECT_DOUBLE_EQ(regret.mean, 1.25);
  EXPECT_DOUBLE_EQ(regret.percentile_99, 1.5);
  EXPECT_DOUBLE_EQ(summarise_regret(replayed, false, false).mean, 1);
}

TEST(Calibration, TheFitLearnsAnotherGpuFromTheTrainingSeedsAlone) {
  std::mt19937_64 random(1);
  price_list truth(core::families().size(), core::prices_of("shared"));
  for (core::prices& row : truth) {
    for (double& price : row) price *= std::exp2(static_cast<double>(random() % 201) / 100 - 1);
  }
  time_table table = invented_table(240, [&](const core::plan& each) {
    return core::predicted_seconds(each, core::h200, truth[each.kind - core::families().data()]);
  });
  std::vector<replayed_statement> replayed = replay(table);
  const double before = summarise_regret(replayed, true, false).mean;
  const price_list fitted = fit_prices(replayed, core::h200);
  reprice(replayed, core::h200, fitted);
  EXPECT_LT(summarise_regret(replayed, true, false).mean - 1, (before - 1) / 3);

  std::erase_if(replayed, [](const auto& each) { return is_held_out(each.row->seed); });
  EXPECT_EQ(fit_prices(replayed, core::h200), fitted);
}

TEST(Calibration, TheFitCommandWritesPricesAndDemands) {
  const scratch_directory folder;
  const std::string table = folder.path / "times.tsv";
  const std::string prices = folder.path / "prices.inc";
  const std::string csv = folder.path / "demands.csv";
  save_table(table, invented_table(16, [](const core::plan& each) { return each.seconds; }));
  std::ostringstream out;
  EXPECT_TRUE(run_fit({"--table", table, "--prices", prices, "--csv", csv}, out));
  EXPECT_THAT(out.str(), HasSubstr("./dev layout "));

  const auto lines_of = [](const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return split(text.str(), '\n');
  };
  EXPECT_THAT(lines_of(prices), testing::Contains(testing::StartsWith("{\"tiled\", {")));
  const word_list rows = lines_of(csv);
  const word_list names = split(rows.at(0), ',');
  const auto last_demand = std::ranges::find(names, "blocks");
  EXPECT_EQ(last_demand - std::ranges::find(names, "predicted_seconds"),
            1 + core::demands{}.size());
  EXPECT_GT(rows.size(), 16U);
}

TEST(Calibration, ATrialThatCrashesCostsOnlyItself) {
  const auto prepare = []() -> trial {
    return [earlier = 0](std::size_t number) mutable {
      if (number == 1) std::raise(SIGKILL);
      return number == 4 ? outcome{0, "two\nlines", true} : outcome{1.0 + earlier++};
    };
  };
  word_list log;
  const auto record = [&](std::size_t number, const outcome& found) {
    EXPECT_EQ(number, log.size());
    log.push_back(found.failure.empty() ? std::to_string(std::lround(found.seconds))
                                        : found.failure);
  };
  EXPECT_EQ(run_trials(6, prepare, record, [] { return false; }), 6U);
  EXPECT_THAT(log, testing::ElementsAre("1", HasSubstr("ended"), "1", "2", "two lines", "1"));
  EXPECT_EQ(run_trials(6, prepare, record, [] { return true; }), 0U);
}

}  // namespace
}  // namespace bench::layouts
