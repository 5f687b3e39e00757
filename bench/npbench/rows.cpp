// Whole programs, with plain loops and with nd::iterate.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "npbench/catalogue.hpp"
#include "report.hpp"

namespace bench {
namespace {

using npbench::loops;

// As in peers/programs/timing.py.
constexpr std::size_t max_program_runs = 15;
constexpr double enough_program_seconds = 0.3;

void check_agreement(const npbench::program& chosen, const npbench::outcome& found, double expected,
                     const std::string& what) {
  if (std::abs(found.checksum() - expected) <= chosen.tolerance) return;
  throw std::runtime_error(what + ": the checksums are " + std::to_string(found.checksum()) +
                           " and " + std::to_string(expected));
}

measurement measure_program(const npbench::program& chosen, bool on_gpu) {
  const npbench::sizes& size = on_gpu ? chosen.full : chosen.small;
  const auto run = on_gpu ? chosen.on_gpu : chosen.on_cpu;
  check_agreement(chosen, run(loops::plain, chosen.small),
                  chosen.on_cpu(loops::plain, chosen.small).checksum(),
                  "at a small size, the results differ from the CPU's");
  const double checksum = run(loops::plain, size).checksum();

  const auto median_seconds = [&](loops style) {
    check_agreement(chosen, run(style, size), checksum, "the results differ from the first run's");
    std::vector<double> times;
    for (double total = 0; times.size() < max_program_runs && total < enough_program_seconds;) {
      total += times.emplace_back(run(style, size).seconds);
    }
    std::ranges::sort(times);
    return times[(times.size() - 1) / 2];
  };
  const double plain = median_seconds(loops::plain);
  const double iterated = median_seconds(loops::iterate);

  std::string label;
  for (const std::int64_t each : size) label += (label.empty() ? "" : "x") + std::to_string(each);
  return {
      {iterated},
      label,
      {{"plain_ms", 1e3 * plain, 3}, {"iterate_ms", 1e3 * iterated, 3}, {"checksum", checksum, 6}},
      {}};
}

}  // namespace

void add_npbench_rows() {
  const std::vector<npbench::program> programs = npbench::all_programs();
  for (const npbench::program& chosen : programs) {
    add_row({"Whole programs after NPBench", true}, "npbench/" + chosen.name,
            [chosen] { return measure_program(chosen, true); });
  }
  for (const npbench::program& chosen : programs) {
    add_row({"The same on small host arrays"}, "host_npbench/" + chosen.name,
            [chosen] { return measure_program(chosen, false); });
  }
}

}  // namespace bench
