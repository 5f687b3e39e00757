#include "layouts/time_table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>
#include <stdexcept>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "layouts/plans.hpp"
#include "layouts/words.hpp"

namespace bench::layouts {
namespace {

constexpr const char* heading =
    "# Written by ./dev calibrate. Times are in microseconds. After the GPU, a line is a "
    "statement\n"
    "# (seed, baseline time, command) or, indented, a candidate (name, fingerprint, time).\n";

template <class Target, class Visit>
void for_each_number(Target& gpu, const Visit& visit) {
  visit(gpu.architecture);
  visit(gpu.multiprocessors);
  visit(gpu.threads_per_multiprocessor);
  visit(gpu.shared_bytes_per_multiprocessor);
  visit(gpu.l2_bytes);
  visit(gpu.bytes_per_second);
  visit(gpu.cycles_per_second);
  visit(gpu.shared_bytes_per_block);
  visit(gpu.registers_per_multiprocessor);
}

double to_positive(const std::string& text) {
  double value = 0;
  const auto [stop, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem == std::errc() && stop == text.data() + text.size() && value > 0 &&
      std::isfinite(value)) {
    return value;
  }
  throw std::runtime_error('"' + text + "\" is not a positive number");
}

word_list fields_of(const std::string& line, std::size_t count) {
  word_list fields = split(line, '\t');
  if (fields.size() == count) return fields;
  throw std::runtime_error(core::text("expected ", count, " fields between tabs"));
}

template <class Read>
void for_each_line(std::istream& in, const Read& read) {
  int number = 0;
  for (std::string line; std::getline(in, line);) {
    ++number;
    try {
      if (!line.empty() && !line.starts_with('#')) read(line);
    } catch (const std::runtime_error& problem) {
      throw std::runtime_error(core::text("line ", number, ": ", problem.what()));
    }
  }
}

std::string in_microseconds(double seconds) {
  return core::text(std::setprecision(4), 1e6 * seconds);
}

}  // namespace

core::target described_gpu::as_target() const {
  core::target gpu = numbers;
  gpu.name = name.c_str();
  return gpu;
}

std::string to_line(const core::target& gpu) {
  std::string line = gpu.name;
  for_each_number(gpu, [&](auto value) { line += core::text('\t', std::setprecision(17), value); });
  return line;
}

described_gpu gpu_from_line(const std::string& line) {
  described_gpu gpu;
  std::size_t count = 1;
  for_each_number(gpu.numbers, [&](auto /*value*/) { ++count; });
  const word_list fields = fields_of(line, count);
  auto next = fields.begin();
  gpu.name = *next++;
  for_each_number(gpu.numbers,
                  [&]<class T>(T& value) { value = static_cast<T>(to_positive(*next++)); });
  return gpu;
}

std::string fingerprint_of(const core::plan& candidate) {
  std::int64_t extra_blocks = 0;
  for (const auto& [blocks, part] : candidate.launches) {
    if (part.is_extra != 0) extra_blocks = blocks;
  }
  std::uint64_t hash = 0;
  for (const std::int64_t number :
       {candidate.blocks, extra_blocks, std::int64_t{candidate.threads},
        std::int64_t{candidate.shared_bytes}, candidate.scratch_bytes}) {
    hash = core::mix_hash(hash, number);
  }
  return core::text(std::hex, std::setfill('0'), std::setw(4), hash >> 48);
}

std::optional<double> table_row::seconds_of(const core::plan& candidate) const {
  const auto found = std::ranges::find(times, name_of(candidate), &timed_candidate::name);
  if (found == times.end() || found->fingerprint != fingerprint_of(candidate)) return std::nullopt;
  return found->seconds;
}

std::string default_table_path() { return NDCUDA_SOURCE_DIR "/bench/layouts/times.tsv"; }

time_table read_table(std::istream& in) {
  time_table table;
  for_each_line(in, [&](const std::string& line) {
    if (table.gpu.name.empty()) {
      table.gpu = gpu_from_line(line);
    } else if (!line.starts_with('\t')) {
      const word_list fields = fields_of(line, 3);
      table.rows.push_back({to_number(fields[0]), fields[2]});
      if (fields[1] != "-") table.rows.back().baseline_seconds = 1e-6 * to_positive(fields[1]);
    } else {
      if (table.rows.empty()) throw std::runtime_error("a candidate comes before any statement");
      const word_list fields = fields_of(line.substr(1), 3);
      table.rows.back().times.push_back({fields[0], fields[1], 1e-6 * to_positive(fields[2])});
    }
  });
  if (table.gpu.name.empty()) throw std::runtime_error("no line names a GPU");
  return table;
}

time_table load_table(const std::string& path) {
  std::ifstream in(path);
  if (!in) throw std::runtime_error("cannot read " + path + ", which ./dev calibrate writes");
  try {
    return read_table(in);
  } catch (const std::runtime_error& problem) {
    throw std::runtime_error(path + ": " + problem.what());
  }
}

void write_table(std::ostream& out, const time_table& table) {
  out << heading << to_line(table.gpu.as_target()) << '\n';
  for (const table_row& row : table.rows) {
    out << row.seed << '\t' << (row.baseline_seconds ? in_microseconds(*row.baseline_seconds) : "-")
        << '\t' << row.command << '\n';
    for (const auto& [name, fingerprint, seconds] : row.times) {
      out << '\t' << name << '\t' << fingerprint << '\t' << in_microseconds(seconds) << '\n';
    }
  }
}

void save_text(const std::string& path, const std::string& text) {
  const std::string draft = path + ".draft";
  if (!(std::ofstream(draft) << text << std::flush))
    throw std::runtime_error("cannot write " + path);
  std::filesystem::rename(draft, path);
}

void save_table(const std::string& path, const time_table& table) {
  std::ostringstream text;
  write_table(text, table);
  save_text(path, text.str());
}

std::int64_t import_baseline(std::istream& in, time_table& table) {
  std::map<std::string, double> seconds;
  for_each_line(in, [&](const std::string& line) {
    const word_list fields = fields_of(line, 2);
    seconds[fields[1]] = 1e-6 * to_positive(fields[0]);
  });
  std::int64_t count = 0;
  for (table_row& row : table.rows) {
    const auto found = seconds.find(row.command);
    if (found == seconds.end()) continue;
    row.baseline_seconds = found->second;
    ++count;
  }
  return count;
}

}  // namespace bench::layouts
