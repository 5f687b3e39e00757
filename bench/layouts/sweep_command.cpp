// Looks for cliffs: layouts on which a statement is far slower than a copy.
#include <algorithm>
#include <chrono>
#include <exception>
#include <fstream>
#include <iostream>

#include "cuda/target.hpp"
#include "layouts/check.hpp"
#include "layouts/commands.hpp"
#include "layouts/plans.hpp"
#include "layouts/precompile.hpp"
#include "layouts/random_statement.hpp"
#include "layouts/sectors.hpp"
#include "layouts/sweep_report.hpp"
#include "ndcuda/device.hpp"
#include "ndcuda/runtime.hpp"
#include "ndcuda/timing.hpp"

namespace bench::layouts {
namespace {

struct sweep_options {
  std::int64_t seed = 1;
  std::int64_t count = 300;
  std::int64_t mebibytes = 128;
  std::int64_t slowest = 20;
  std::string family;
  std::string json_path;
};

sweep_options parse_sweep_options(word_list words) {
  sweep_options options;
  options.seed = take_number(words, "--seed", 0, options.seed);
  options.count = take_number(words, "--count", 1, options.count);
  options.mebibytes = take_number(words, "--mib", 1, options.mebibytes);
  options.slowest = take_number(words, "--slowest", 0, options.slowest);
  options.family = take_text(words, "--family");
  options.json_path = take_text(words, "--json");
  check_all_taken(words);
  return options;
}

std::vector<statement> chosen_statements(const sweep_options& options) {
  std::vector<statement> statements;
  for (std::int64_t place = 0; place < options.count; ++place) {
    statement drawn = random_statement(options.seed, place, options.mebibytes << 20);
    if (families_in(plan_of(drawn)).find(options.family) == std::string::npos) continue;
    statements.push_back(std::move(drawn));
  }
  if (statements.empty()) throw usage_error("no statement has a " + options.family + " kernel");
  return statements;
}

sweep_row measured(const statement& work, const workspace& memory) {
  sweep_row row = {work.command, plan_of(work), touched_bytes(work), useful_bytes(work)};
  try {
    run_checked(work, memory);
    const auto time =
        ndcuda::measure([&] { memory.run(work); },
                        {.bytes = row.touched_bytes, .samples = 5, .sample_seconds = 1e-3});
    row.seconds = time.seconds;
    row.share = time.share_of_copy;
  } catch (const std::exception& problem) {
    row.failure = problem.what();
  }
  return row;
}

sweep_results measure_all(const std::vector<statement>& statements, std::int64_t seed) {
  using clock = std::chrono::steady_clock;
  const auto progress = [start = clock::now()](const std::string& what) {
    const auto elapsed = std::chrono::round<std::chrono::seconds>(clock::now() - start);
    std::cerr << "[" << elapsed.count() << " s] " << what << '\n';
  };
  const ndcuda::device_properties gpu = ndcuda::device(0).properties();
  progress("compiling");
  progress(std::to_string(precompile(statements, core::target_of(0))) + " kernels compiled");

  const workspace memory(core::memory_kind::device, statements);
  sweep_results results = {gpu.name, seed, ndcuda::copy_speed()};
  for (const statement& work : statements) {
    results.rows.push_back(measured(work, memory));
    if (results.rows.size() % 50 != 0) continue;
    progress(joined(number_list{std::ssize(results.rows), std::ssize(statements)}, " of "));
  }
  return results;
}

}  // namespace

void print_sweep_help(std::ostream& out) {
  const sweep_options defaults;
  out << "Usage: ./dev sweep [OPTIONS]\n\n"
         "Checks and times random statements, and lists the slowest. With no GPU, it lists all.\n\n"
      << "  --seed N           (default: " << defaults.seed << ")\n"
      << "  --count N          how many statements (default: " << defaults.count << ")\n"
      << "  --mib N            the least that each touches (default: " << defaults.mebibytes
      << ")\n"
      << "  --slowest N        how many to list (default: " << defaults.slowest << ")\n"
      << "  --family NAME      runs only those with such a kernel, as in tiled or scan\n"
         "  --json FILE        writes every statement with its plan and time\n"
      << tuning_syntax;
}

bool run_sweep(word_list words, std::ostream& out) {
  const sweep_options options = parse_sweep_options(std::move(words));
  const std::vector<statement> statements = chosen_statements(options);
  if (!ndcuda::gpu_available()) {
    for (const statement& work : statements) {
      out << families_in(plan_of(work)) << "  ./dev layout " << work.command << '\n';
    }
    out << "Not timed, because there is no GPU.\n";
    return true;
  }

  std::ofstream json;
  if (!options.json_path.empty()) json.open(options.json_path);
  if (!json) throw usage_error("--json: cannot write " + options.json_path);
  const sweep_results results = measure_all(statements, options.seed);
  print_summary(out, results, options.slowest);
  if (json.is_open()) print_json(json, results);
  if (!json.flush() && json.is_open())
    throw std::runtime_error("cannot write " + options.json_path);
  return std::ranges::all_of(results.rows, [](const auto& row) { return row.failure.empty(); });
}

}  // namespace bench::layouts
