// Explains, checks and times the user's own statement.
#include <exception>
#include <iomanip>
#include <set>

#include "base/text.hpp"
#include "cuda/target.hpp"
#include "layouts/check.hpp"
#include "layouts/commands.hpp"
#include "layouts/plans.hpp"
#include "layouts/sectors.hpp"
#include "layouts/stopwatch.hpp"
#include "ndcuda/runtime.hpp"
#include "ndcuda/timing.hpp"

namespace bench::layouts {
namespace {

/// In a statement of several jobs, a candidate is taken by each job that has one of its name.
bool time_candidates(const statement& work, const workspace& memory, std::ostream& out) {
  std::set<std::string> names;
  with_jobs(work, [&](std::span<const core::job> jobs) {
    for (const core::job& each : jobs) {
      for (const core::plan& candidate : core::candidates_for(each, core::target_of(0))) {
        names.insert(name_of(candidate));
      }
    }
  });
  const std::vector<sample> samples = expected_samples(work);
  stopwatch watch;
  bool all_passed = true;
  out << "\nEach candidate, without the CPU's time:\n";
  for (const std::string& name : names) {
    const forcing_scope forced(name);
    try {
      run_checked(work, memory, samples);
      const double seconds = watch.seconds([&] { memory.run(work); });
      out << core::text(std::fixed, std::setprecision(1), std::setw(9), 1e6 * seconds, " us  ",
                        name, '\n');
    } catch (const std::exception& problem) {
      out << "      FAILED  " << name << ": " << problem.what() << '\n';
      all_passed = false;
    }
  }
  return all_passed;
}

}  // namespace

void print_layout_help(std::ostream& out) {
  out << "Usage: ./dev layout SHAPE [OPTIONS]\n\n"
         "Prints the plan for a statement, and on a GPU its share of copy speed and the time\n"
         "of each candidate.\n\n"
      << statement_syntax << tuning_syntax;
}

bool run_layout(const word_list& words, std::ostream& out) {
  const statement work = parse_statement(words);
  const std::int64_t useful = useful_bytes(work);
  const std::int64_t touched = touched_bytes(work);
  out << plan_of(work) << '\n'
      << useful << " useful bytes, in " << touched << " bytes of sectors\n";
  if (!ndcuda::gpu_available()) {
    out << "Not timed, because there is no GPU.\n";
    return true;
  }

  const workspace memory(core::memory_kind::device, {&work, 1});
  run_checked(work, memory);
  const auto time = ndcuda::measure([&] { memory.run(work); }, {.bytes = useful});
  const double sector_share = static_cast<double>(touched) / time.seconds / ndcuda::copy_speed();
  out << time << core::text(std::fixed, std::setprecision(2), " (", sector_share, " by sectors)\n");
  return time_candidates(work, memory, out);
}

}  // namespace bench::layouts
