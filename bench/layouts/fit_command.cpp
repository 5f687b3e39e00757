// Fits the prices, and reports how well the planner then chooses.
#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>
#include <map>
#include <sstream>

#include "base/text.hpp"
#include "layouts/calibration_set.hpp"
#include "layouts/commands.hpp"
#include "layouts/plans.hpp"
#include "layouts/price_fit.hpp"

namespace bench::layouts {
namespace {

constexpr std::int64_t default_worst = 10;

std::string column(double value, int decimals, int width) {
  return core::text(std::fixed, std::setprecision(decimals), std::setw(width), value);
}

void print_regret(std::ostream& out, const char* title, std::span<const replayed_statement> all) {
  out << core::text(std::left, std::setw(32), title) << "statements  stale   mean   99th  worst\n";
  for (const bool counts_baseline : {false, true}) {
    for (const bool held_out : {false, true}) {
      const regret_summary found = summarise_regret(all, held_out, counts_baseline);
      const std::string name = core::text(held_out ? "held out" : "training",
                                          counts_baseline ? ", with the baseline" : "");
      out << core::text("  ", std::left, std::setw(30), name, std::right, std::setw(10),
                        found.statements, std::setw(7), found.stale)
          << column(found.mean, 3, 7) << column(found.percentile_99, 3, 7)
          << column(found.worst, 2, 7) << '\n';
    }
  }
  out << '\n';
}

/// Says which candidates earn their place, and which the model misjudges.
void print_candidates(std::ostream& out, std::span<const replayed_statement> all) {
  constexpr double clear_lead = 1.03;
  struct record {
    int chosen = 0;
    int needed = 0;
    std::vector<double> errors;
  };
  std::map<std::string, record> records;
  for (const replayed_statement& each : all) {
    const double close = clear_lead * each.best_seconds();
    const auto is_close = [&](const replayed_candidate& one) {
      return one.seconds && *one.seconds <= close;
    };
    const bool has_one_winner = std::ranges::count_if(each.candidates, is_close) == 1;
    for (const replayed_candidate& one : each.candidates) {
      if (!one.seconds) continue;
      record& own = records[name_of(one.planned)];
      own.chosen += &one == &each.candidates[each.chosen] ? 1 : 0;
      own.needed += has_one_winner && is_close(one) ? 1 : 0;
      own.errors.push_back(std::abs(std::log(one.planned.seconds / *one.seconds)));
    }
  }
  out << "timed  chosen  best by 3%  median error  candidate\n";
  for (auto& [name, own] : records) {
    std::ranges::sort(own.errors);
    out << core::text(std::setw(5), own.errors.size(), std::setw(8), own.chosen, std::setw(12),
                      own.needed)
        << column(100 * std::expm1(own.errors[own.errors.size() / 2]), 0, 13) << "%  " << name
        << '\n';
  }
}

/// Only of the training seeds, so that nobody tunes the model by hand to the others.
void print_worst(std::ostream& out, std::span<const replayed_statement> all, std::int64_t count) {
  std::multimap<double, const replayed_statement*, std::greater<>> by_regret;
  for (const replayed_statement& each : all) {
    const std::optional<double> regret = each.regret(true);
    if (regret && !is_held_out(each.row->seed)) by_regret.emplace(*regret, &each);
  }
  if (count > 0) out << "\nThe worst of the training seeds, with measured and predicted us:\n";
  for (const auto& [regret, each] : by_regret) {
    if (count-- <= 0) break;
    out << column(regret, 2, 0) << "  ./dev layout " << each->row->command << '\n';
    for (const replayed_candidate& one : each->candidates) {
      out << (one.seconds ? column(1e6 * *one.seconds, 1, 12) : "           -")
          << column(1e6 * one.planned.seconds, 1, 9)
          << (&one == &each->candidates[each->chosen] ? " * " : "   ") << name_of(one.planned)
          << '\n';
    }
    if (const std::optional<double> baseline = each->row->baseline_seconds) {
      out << column(1e6 * *baseline, 1, 12) << "            baseline\n";
    }
  }
}

std::string as_csv(std::span<const replayed_statement> all) {
  std::ostringstream out;
  out << "command,seed,held_out,baseline_seconds,family,variant,chosen,seconds,predicted_seconds,"
      << NDCUDA_DEMAND_NAMES << "blocks,threads,shared_bytes\n";
  const auto or_blank = [](std::optional<double> value) { return value ? core::text(*value) : ""; };
  for (const replayed_statement& each : all) {
    for (const replayed_candidate& one : each.candidates) {
      const core::plan& planned = one.planned;
      out << '"' << each.row->command << "\"," << each.row->seed << ','
          << is_held_out(each.row->seed) << ',' << or_blank(each.row->baseline_seconds) << ','
          << planned.kind->name << ",\"" << planned.variant << "\","
          << (&one == &each.candidates[each.chosen]) << ',' << or_blank(one.seconds) << ','
          << planned.seconds << ',';
      for (const double demand : planned.demand) out << demand << ',';
      out << planned.blocks << ',' << planned.threads << ',' << planned.shared_bytes << '\n';
    }
  }
  return out.str();
}

}  // namespace

void print_fit_help(std::ostream& out) {
  out << "Usage: ./dev fit [OPTIONS]\n\n"
         "Fits the planner's prices to the table of ./dev calibrate, and reports the regret: the\n"
         "chosen candidate's time over the best one's. It needs no GPU.\n\n"
         "  --table FILE   (default: bench/layouts/times.tsv)\n"
         "  --prices FILE  where to write them (default: src/plan/prices.inc)\n"
         "  --keep         fits nothing, and reports on the prices that are compiled in\n"
      << "  --worst N      how many statements to list (default: " << default_worst << ")\n"
      << "  --csv FILE     writes each candidate's demands and times\n";
}

bool run_fit(word_list words, std::ostream& out) {
  const std::string table_path = take_text(words, "--table", default_table_path());
  const std::string prices_path =
      take_text(words, "--prices", NDCUDA_SOURCE_DIR "/src/plan/prices.inc");
  const std::string csv_path = take_text(words, "--csv");
  const std::int64_t worst = take_number(words, "--worst", 0, default_worst);
  const bool keeps_prices = std::erase(words, "--keep") > 0;
  check_all_taken(words);

  const time_table table = load_table(table_path);
  const core::target gpu = table.gpu.as_target();
  std::vector<replayed_statement> all = replay(table);
  print_regret(out, "Regret as compiled", all);
  if (!keeps_prices) {
    const price_list fitted = fit_prices(all, gpu);
    save_text(prices_path, prices_source(fitted));
    reprice(all, gpu, fitted);
    print_regret(out, "Regret at the new prices", all);
  }
  print_candidates(out, all);
  print_worst(out, all, worst);
  if (!csv_path.empty()) save_text(csv_path, as_csv(all));
  if (!keeps_prices) out << "\nWrote " << prices_path << ".\n";
  return true;
}

}  // namespace bench::layouts
