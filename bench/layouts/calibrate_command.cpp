// Checks and times every candidate of the calibration set.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>

#include "cuda/device.hpp"
#include "cuda/target.hpp"
#include "jit/source.hpp"
#include "layouts/calibration_set.hpp"
#include "layouts/check.hpp"
#include "layouts/commands.hpp"
#include "layouts/plans.hpp"
#include "layouts/precompile.hpp"
#include "layouts/processes.hpp"
#include "layouts/stopwatch.hpp"
#include "layouts/time_table.hpp"
#include "layouts/trials.hpp"
#include "ndcuda/device.hpp"
#include "ndcuda/runtime.hpp"

namespace bench::layouts {
namespace {

struct calibrate_options {
  std::string table_path = default_table_path();
  std::int64_t count = 3000;
  std::int64_t seconds = 3600;
  word_list only{};
};

/// A candidate to time.
struct timing_task {
  std::size_t row;
  std::string name;
  std::string fingerprint;
  std::size_t source;
};

/// The new table, which starts with those of the old times that still hold, and what it lacks.
struct agenda {
  time_table table;
  std::vector<statement> statements{};  ///< One for each row.
  std::vector<timing_task> tasks{};
  word_list sources{};  ///< In the order in which they are first needed.
};

/// It asks in a child, since a process that has started CUDA cannot fork others that use it.
std::optional<described_gpu> find_gpu() {
  std::optional<described_gpu> gpu;
  const std::string ending = run_in_child(
      [](const line_sink& send) {
        if (!ndcuda::gpu_available()) return;
        const described_gpu first = {ndcuda::device(0).properties().name, core::target_of(0)};
        send(to_line(first.as_target()));
      },
      [&](const std::string& line) { gpu = gpu_from_line(line); });
  if (!ending.empty()) throw std::runtime_error("looking for a GPU ended with " + ending);
  return gpu;
}

std::map<std::string, table_row> earlier_rows(const std::string& path, const described_gpu& gpu) {
  std::map<std::string, table_row> rows;
  if (!std::filesystem::exists(path)) return rows;
  const time_table earlier = load_table(path);
  if (earlier.gpu.name != gpu.name) {
    throw usage_error(path + " holds the times of " + earlier.gpu.name + ", and this GPU is " +
                      gpu.name + ": remove the file, or name another with --table");
  }
  for (const table_row& row : earlier.rows) rows[row.command] = row;
  return rows;
}

agenda make_agenda(const calibrate_options& options, const described_gpu& gpu,
                   std::map<std::string, table_row> earlier) {
  agenda work = {{gpu}};
  std::map<std::string, std::size_t> source_numbers;
  for (const auto& [seed, drawn] : calibration_set(options.count)) {
    const table_row& old = earlier[drawn.command];
    table_row row = {seed, drawn.command, old.baseline_seconds};
    with_jobs(drawn, [&](std::span<const core::job> jobs) {
      if (jobs.size() != 1) return;  // no one candidate would have the statement's time
      for (const core::plan& candidate : core::candidates_for(jobs[0], gpu.as_target())) {
        const std::optional<double> known = old.seconds_of(candidate);
        if (known) row.times.push_back({name_of(candidate), fingerprint_of(candidate), *known});
        const bool is_wanted =
            options.only.empty() || std::ranges::count(options.only, candidate.kind->name) > 0;
        if (known && !is_wanted) continue;
        const auto [source, is_new] = source_numbers.try_emplace(
            core::kernel_source(jobs[0], candidate), work.sources.size());
        if (is_new) work.sources.push_back(source->first);
        work.tasks.push_back({work.statements.size(), name_of(candidate), fingerprint_of(candidate),
                              source->second});
      }
    });
    work.statements.push_back(drawn);
    work.table.rows.push_back(std::move(row));
  }
  return work;
}

/// Lives in the child that has the GPU.
class candidate_timer {
 public:
  explicit candidate_timer(std::span<const statement> statements)
      : memory_(core::memory_kind::device, statements) {}

  outcome time(const statement& work, const std::string& name) {
    constexpr unsigned seconds_for_a_hang = 15;
    constexpr sample_budget quick_check = {32, 1 << 16};
    outcome found;
    alarm(seconds_for_a_hang);
    try {
      if (&work != prepared_) {
        memory_.fill_inputs(work);
        samples_ = expected_samples(work, quick_check);
        prepared_ = &work;
      }
      const forcing_scope forced(name);
      run_checked(work, memory_, samples_);
      found.seconds = watch_.seconds([&] { memory_.run(work); });
    } catch (const std::exception& problem) {
      constexpr std::size_t longest_message = 400;  // a compiler's holds the whole source
      found.failure = std::string(problem.what()).substr(0, longest_message);
      found.ends_process = cudaDeviceSynchronize() != cudaSuccess;
    }
    alarm(0);
    return found;
  }

 private:
  workspace memory_;
  stopwatch watch_;
  const statement* prepared_ = nullptr;
  std::vector<sample> samples_;
};

bool time_tasks(agenda& work, const calibrate_options& options, std::ostream& out) {
  // Starting CUDA again takes seconds, so a candidate that keeps crashing is given up.
  constexpr int max_crashes = 3;
  constexpr std::size_t tasks_between_saves = 500;
  const auto elapsed = [start = std::chrono::steady_clock::now()] {
    return (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);
  };
  const compile_pool pool(work.sources, work.table.gpu.as_target());
  std::map<std::string, int> crashes;
  std::map<std::string, int> failures;

  const auto prepare = [&]() -> trial {
    return [&, timer = std::make_shared<candidate_timer>(work.statements)](std::size_t number) {
      const timing_task& task = work.tasks[number];
      if (crashes[task.name] >= max_crashes) return outcome{0, "given up"};
      pool.wait_for(task.source);
      return timer->time(work.statements[task.row], task.name);
    };
  };
  const auto record = [&](std::size_t number, const outcome& found) {
    const timing_task& task = work.tasks[number];
    table_row& row = work.table.rows[task.row];
    std::erase_if(row.times, [&](const timed_candidate& each) { return each.name == task.name; });
    if (found.failure.empty()) {
      row.times.push_back({task.name, task.fingerprint, found.seconds});
    } else {
      ++failures[task.name];
      if (crashes[task.name] < max_crashes) {
        out << "FAILED " << task.name << ": ./dev layout " << row.command << "\n  " << found.failure
            << '\n'
            << std::flush;
      }
      crashes[task.name] += found.ends_process ? 1 : 0;
    }
    if ((number + 1) % tasks_between_saves != 0) return;
    save_table(options.table_path, work.table);
    out << "[" << elapsed() << " s] " << number + 1 << " candidates timed, " << pool.compiled()
        << " kernels compiled\n"
        << std::flush;
  };
  const std::size_t done =
      run_trials(work.tasks.size(), prepare, record, [&] { return elapsed() >= options.seconds; });

  save_table(options.table_path, work.table);
  out << done << " of " << work.tasks.size() << " candidates ran in " << elapsed() << " s. Wrote "
      << options.table_path << ".\n";
  for (const auto& [name, count] : failures) {
    out << "FAILED " << name << ": " << count << " times"
        << (crashes[name] < max_crashes ? "\n" : ", most of them untried after its crashes\n");
  }
  return failures.empty();
}

bool add_baseline(const std::string& path, const std::string& table_path, std::ostream& out) {
  std::ifstream in(path);
  if (!in) throw usage_error("--baseline: cannot read " + path);
  time_table table = load_table(table_path);
  const std::int64_t count = import_baseline(in, table);
  save_table(table_path, table);
  out << count << " of " << table.rows.size() << " statements got a baseline.\n";
  return count > 0;
}

}  // namespace

void print_calibrate_help(std::ostream& out) {
  const calibrate_options defaults;
  out << "Usage: ./dev calibrate [OPTIONS]\n\n"
         "Checks and times every candidate of many statements, and saves the table for ./dev fit.\n"
         "With no GPU, it counts them.\n\n"
      << "  --table FILE     (default: bench/layouts/times.tsv)\n"
      << "  --count N        how many statements (default: " << defaults.count << ")\n"
      << "  --seconds N      stops timing after this long (default: " << defaults.seconds << ")\n"
      << "  --only FAMILIES  times only these, as in tiled,scan, and the candidates that are new "
         "or\n"
         "                   have changed; \"stale\" times only the latter\n"
         "  --baseline FILE  times nothing, but takes the baseline column from lines that hold\n"
         "                   microseconds, a tab and a command\n";
}

bool run_calibrate(word_list words, std::ostream& out) {
  calibrate_options options;
  options.table_path = take_text(words, "--table", options.table_path);
  options.count = take_number(words, "--count", 1, options.count);
  options.seconds = take_number(words, "--seconds", 1, options.seconds);
  for (const std::string& names : take_option(words, "--only")) options.only = split(names, ',');
  for (const std::string& name : options.only) {
    if (name != "stale") check_family(name);
  }
  const std::string baseline_path = take_text(words, "--baseline");
  check_all_taken(words);
  if (!baseline_path.empty()) return add_baseline(baseline_path, options.table_path, out);

  const std::optional<described_gpu> found = find_gpu();
  const described_gpu gpu = found ? *found
                            : std::filesystem::exists(options.table_path)
                                ? load_table(options.table_path).gpu
                                : described_gpu{core::h200.name, core::h200};
  agenda work = make_agenda(options, gpu, earlier_rows(options.table_path, gpu));
  out << work.statements.size() << " statements on " << gpu.name << ": " << work.tasks.size()
      << " candidates to time, with " << work.sources.size() << " kernels\n"
      << std::flush;
  if (found) return time_tasks(work, options, out);
  out << "Not timed, because there is no GPU.\n";
  return true;
}

}  // namespace bench::layouts
