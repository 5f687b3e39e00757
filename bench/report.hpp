// Runs measurements under Google Benchmark, and gathers them into tables.
#pragma once

#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "ndcuda/timing.hpp"

namespace bench {

/// A number, which is both a counter and a column.
struct figure {
  std::string name;
  double value = 0;
  int decimals = 2;
};

struct measurement {
  ndcuda::timing_result time;  ///< From the CPU's clock, it has only the seconds.
  std::string label;           ///< The shape, or what was compared with what.
  std::vector<figure> figures;
  std::optional<bool> met_target;  ///< Nothing, in a table that has no targets.
};

/// Rows with the same figures.
struct table {
  std::string title;
  bool needs_gpu = false;
};

/// Runs differ by about this much, so a figure this close to its target meets it.
inline constexpr double noise = 0.02;

struct time_unit {
  const char* name;
  double seconds;
};
inline constexpr time_unit microseconds = {"us", 1e-6};
inline constexpr time_unit milliseconds = {"ms", 1e-3};

/// A time that may be at most `target` times its baseline's.
measurement compare_times(std::string label, double seconds, double baseline_seconds, double target,
                          time_unit unit);

/// Registers a benchmark that runs once and does its own timing. It fails by throwing.
void add_row(const table& heading, const std::string& name, std::function<measurement()> measure);

/// Prints the rows that ran, and returns whether none failed. A missed target is no failure.
bool print_tables(std::ostream& out);

// One for each file of benchmarks.
void add_layout_rows();
void add_scaling_rows();
void add_small_statement_rows();
void add_function_rows();
void add_indexed_rows();
void add_program_rows();
void add_transfer_rows();
void add_first_use_rows();
void add_host_rows();
void add_cpu_statement_rows();
void add_element_loop_rows();
void add_scalar_element_loop_rows();
void add_compile_time_rows();

// One for each component. Only those that are built are defined.
void add_sort_rows();
void add_linalg_rows();
void add_npbench_rows();  // which needs linalg
void add_fft_rows();

}  // namespace bench
