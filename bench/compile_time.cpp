// The time to compile a small program, against the same program on xtensor.
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases/timing.hpp"
#include "report.hpp"

namespace bench {
namespace {

double seconds_to_compile(const std::string& file) {
  const std::string command = "'" NDCUDA_BENCH_CXX "' -std=c++20 -O2 " NDCUDA_BENCH_INCLUDE_FLAGS
                              " -o /dev/null -c '" NDCUDA_BENCH_SOURCE_DIR "/compile_time/" +
                              file + "'";
  return wall_seconds([&] {
    // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed by the build
    if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
  });
}

measurement measure_compiling() {
  constexpr int repeats = 3;
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    ours.push_back(seconds_to_compile("with_ndcuda.cpp"));
    theirs.push_back(seconds_to_compile("with_xtensor.cpp"));
  }
  return compare_times("-O2", median(ours), median(theirs), 0.5, milliseconds);
}

}  // namespace

void add_compile_time_rows() {
  add_row({"Compiling a file, against the same file on xtensor"}, "compile_time/one_expression",
          measure_compiling);
}

}  // namespace bench
