#include "profile/report.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <map>
#include <tuple>
#include <vector>

#include "base/text.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t max_printed_lines = 100;

struct report_line {
  /// Work on the GPU and on the CPU overlap, so the longer one is what a line costs.
  double seconds() const { return std::max(totals.gpu_seconds, totals.cpu_seconds); }

  std::string where;
  std::string subject;
  call_totals totals;
};

std::string fixed(double value, int decimals) {
  return value > 0 ? text(std::fixed, std::setprecision(decimals), value) : "-";
}

std::string count_text(std::int64_t count) { return count > 0 ? text(count) : "-"; }

std::string shape_text(const call_totals& totals) {
  if (!totals.has_shape) return "";
  return text(totals.has_other_shapes ? "up to " : "", int_span(totals.shape));
}

using report_cells = std::array<std::string, 11>;

report_cells cells_of(const report_line& line, double copy_speed) {
  const call_totals& totals = line.totals;
  const bool has_speed = totals.bytes > 0 && totals.gpu_seconds > 0 && copy_speed > 0;
  return {fixed(1e3 * totals.gpu_seconds, 3),
          count_text(totals.calls),
          fixed(1e6 * totals.gpu_seconds / static_cast<double>(totals.calls), 1),
          has_speed ? fixed(100 * totals.bytes / totals.gpu_seconds / copy_speed, 0) + "%" : "-",
          fixed(1e3 * totals.cpu_seconds, 3),
          fixed(1e3 * totals.compile_seconds, 1),
          count_text(totals.temporaries),
          count_text(totals.waits),
          line.where,
          shape_text(totals),
          line.subject};
}

std::string aligned(std::span<const report_cells> table) {
  constexpr std::size_t numbers = 8;
  std::array<std::size_t, std::tuple_size_v<report_cells>> widths{};
  for (const report_cells& cells : table) {
    for (std::size_t i = 0; i + 1 < cells.size(); ++i)
      widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string out;
  for (const report_cells& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      out += text("  ", i < numbers ? std::right : std::left,
                  std::setw(static_cast<int>(widths[i])), cells[i]);
    }
    out += '\n';
  }
  return out;
}

std::string table_of(std::vector<report_line> lines, double copy_speed) {
  std::ranges::stable_sort(lines, std::greater{}, &report_line::seconds);
  report_line all = {"", "all", {}};
  for (const report_line& line : lines) all.totals += line.totals;
  all.totals.has_shape = false;
  all.totals.bytes = 0;
  if (lines.size() > max_printed_lines) {
    report_line rest = {"", text(lines.size() - max_printed_lines, " quicker rows"), {}};
    for (; lines.size() > max_printed_lines; lines.pop_back()) rest.totals += lines.back().totals;
    rest.totals.has_shape = false;
    lines.push_back(rest);
  }
  lines.push_back(all);
  std::vector<report_cells> table = {{"GPU ms", "calls", "us each", "of copy", "CPU ms",
                                      "compile ms", "temporaries", "waits", "where", "shape",
                                      "what"}};
  for (const report_line& line : lines) table.push_back(cells_of(line, copy_speed));
  return aligned(table);
}

std::string loop_text(const report_line& loop) {
  const call_totals& totals = loop.totals;
  return text("  ", loop.where, ": ", loop.subject, "; calls: ", totals.calls,
              ", plain steps: ", totals.plain_steps,
              totals.replayed_steps > 0 ? text(", replayed steps: ", totals.replayed_steps) : "",
              "\n");
}

}  // namespace

std::string profile_report(std::span<const profile_row> rows, double copy_speed) {
  std::vector<call_stack> stacks(rows.size());
  std::ranges::transform(rows, stacks.begin(), &profile_row::stack);
  const std::vector<call_site> sites = sites_of(stacks);
  std::map<std::tuple<bool, std::string, std::string>, call_totals> joined;
  for (std::size_t i = 0; i < rows.size(); ++i)
    joined[{rows[i].is_loop, sites[i].name, rows[i].subject}] += rows[i].totals;

  std::vector<report_line> lines;
  std::string loops;
  for (const auto& [key, totals] : joined) {
    const auto& [is_loop, where, subject] = key;
    if (is_loop) {
      loops += loop_text({where, subject, totals});
    } else {
      lines.push_back({where, subject, totals});
    }
  }
  std::string out = "ndcuda profile, slowest first";
  if (copy_speed > 0) out += text("; a copy moves ", fixed(copy_speed / 1e9, 0), " GB/s");
  out += "\n" + table_of(std::move(lines), copy_speed);
  if (!loops.empty()) out += "Loops:\n" + loops;
  if (std::ranges::none_of(sites, &call_site::has_line))
    out += "For files and lines, compile with -g1 or -g, and have binutils' addr2line in PATH.\n";
  return out;
}

}  // namespace ndcuda::detail
