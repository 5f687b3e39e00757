// The results of a sweep, for people and as JSON.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

namespace bench::layouts {

struct sweep_row {
  std::string command;  ///< The arguments of the layout command.
  std::string plan;
  std::int64_t touched_bytes = 0;
  std::int64_t useful_bytes = 0;
  double seconds = 0;
  double share = 0;       ///< Of copy speed, counting the touched bytes.
  std::string failure{};  ///< If not empty, the row has no time.
};

struct sweep_results {
  std::string gpu;
  std::int64_t seed = 0;
  double copy_speed = 0;
  std::vector<sweep_row> rows{};
};

/// The slowest statements, each family's figures, the median and the worst, and any failures.
void print_summary(std::ostream& out, const sweep_results& results, std::int64_t slowest);

void print_json(std::ostream& out, const sweep_results& results);

}  // namespace bench::layouts
