#include "report.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <iomanip>
#include <sstream>
#include <utility>

#include "ndcuda/google_benchmark.hpp"
#include "ndcuda/runtime.hpp"

namespace bench {
namespace {

using line = std::vector<std::string>;

struct filled_table {
  std::string title;
  std::vector<line> lines;  // The first holds the column names.
  int targets_met = 0;
};

std::vector<filled_table> tables;
std::vector<std::string> failures;
int skipped_rows = 0;

std::string to_text(const figure& number) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(number.decimals) << number.value;
  return text.str();
}

void record(const table& heading, const std::string& name, const measurement& found) {
  line names = {"case", ""};
  line cells = {name, found.label};
  for (const figure& number : found.figures) {
    names.push_back(number.name);
    cells.push_back(to_text(number));
  }
  if (found.met_target) {
    names.emplace_back("met");
    cells.emplace_back(*found.met_target ? "yes" : "NO");
  }

  if (tables.empty() || tables.back().title != heading.title) {
    tables.push_back({heading.title, {names}});
  }
  tables.back().lines.push_back(cells);
  tables.back().targets_met += found.met_target.value_or(false) ? 1 : 0;
}

// Before 1.8, Google Benchmark can skip only with an error.
template <class State>
void skip(State& state, const char* reason) {
  if constexpr (requires { state.SkipWithMessage(reason); }) {
    state.SkipWithMessage(reason);
  } else {
    state.SkipWithError(reason);
  }
}

void run_row(benchmark::State& state, const table& heading, const std::string& name,
             const std::function<measurement()>& measure) {
  if (heading.needs_gpu && !ndcuda::gpu_available()) {
    ++skipped_rows;
    skip(state, "skipped: needs a GPU");
    return;
  }
  try {
    const measurement found = measure();
    ndcuda::report(state, found.time);
    for (const figure& number : found.figures) state.counters[number.name] = number.value;
    state.SetLabel(found.label);
    record(heading, name, found);
  } catch (const std::exception& problem) {
    failures.push_back(name + ": " + problem.what());
    state.SkipWithError(problem.what());
  }
}

void print(std::ostream& out, const filled_table& filled) {
  constexpr std::size_t text_columns = 2;
  std::vector<std::size_t> widths(filled.lines.front().size());
  for (const line& cells : filled.lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  out << '\n' << filled.title << '\n';
  for (const line& cells : filled.lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      out << (i == 0 ? "" : "  ") << (i < text_columns ? std::left : std::right)
          << std::setw(static_cast<int>(widths[i])) << cells[i];
    }
    out << '\n';
  }
  if (filled.lines.front().back() != "met") return;
  out << filled.targets_met << " of " << filled.lines.size() - 1 << " met\n";
}

}  // namespace

measurement compare_times(std::string label, double seconds, double baseline_seconds, double target,
                          time_unit unit) {
  const double ratio = seconds / baseline_seconds;
  return {{seconds},
          std::move(label),
          {{unit.name, seconds / unit.seconds},
           {std::string("baseline_") + unit.name, baseline_seconds / unit.seconds},
           {"ratio", ratio},
           {"target", target}},
          ratio <= target * (1 + noise)};
}

void add_row(const table& heading, const std::string& name, std::function<measurement()> measure) {
  const auto run = [heading, name, measure = std::move(measure)](benchmark::State& state) {
    run_row(state, heading, name, measure);
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->Apply(ndcuda::gpu_timed)
      ->Unit(benchmark::kMicrosecond);
}

bool print_tables(std::ostream& out) {
  for (const filled_table& filled : tables) print(out, filled);
  if (skipped_rows > 0) out << '\n' << skipped_rows << " skipped, because there is no GPU\n";
  for (const std::string& failure : failures) out << "FAILED " << failure << '\n';
  return failures.empty();
}

}  // namespace bench
