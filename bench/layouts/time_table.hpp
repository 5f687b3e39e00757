// The measured time of every candidate of many statements, and its file.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace bench::layouts {

/// A `target` that owns its name.
struct described_gpu {
  std::string name;
  ndcuda::detail::target numbers{};

  /// It borrows the name.
  ndcuda::detail::target as_target() const;
};

/// One line of text, and back.
std::string to_line(const ndcuda::detail::target& gpu);
described_gpu gpu_from_line(const std::string& line);

struct timed_candidate {
  std::string name;
  std::string fingerprint;
  double seconds = 0;
};

/// A few letters that change with the launch's blocks, threads and memory. A change to a kernel's
/// code alone does not show.
std::string fingerprint_of(const ndcuda::detail::plan& candidate);

struct table_row {
  std::int64_t seed = 0;
  std::string command;
  std::optional<double> baseline_seconds{};  ///< What an earlier version of the library took.
  std::vector<timed_candidate> times{};

  /// Nothing if the candidate was not timed, or has changed since.
  std::optional<double> seconds_of(const ndcuda::detail::plan& candidate) const;
};

struct time_table {
  described_gpu gpu;
  std::vector<table_row> rows{};
};

/// The project's own table.
std::string default_table_path();

/// These throw `std::runtime_error`, naming the line at fault.
time_table read_table(std::istream& in);
time_table load_table(const std::string& path);

void write_table(std::ostream& out, const time_table& table);

/// Replaces the file in one step.
void save_text(const std::string& path, const std::string& text);
void save_table(const std::string& path, const time_table& table);

/// Takes lines of microseconds, a tab and a command. Returns how many rows got a baseline.
std::int64_t import_baseline(std::istream& in, time_table& table);

}  // namespace bench::layouts
