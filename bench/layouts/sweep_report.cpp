#include "layouts/sweep_report.hpp"

#include <algorithm>
#include <iomanip>
#include <map>

#include "base/text.hpp"
#include "layouts/plans.hpp"

namespace bench::layouts {
namespace {

constexpr double median_target = 0.92;
constexpr double slow_share = 0.60;

std::string two_decimals(double value) {
  return core::text(std::fixed, std::setprecision(2), value);
}

/// The shares are in increasing order.
void print_figures(std::ostream& out, const std::string& name, const std::vector<double>& shares) {
  const double median = (shares[(shares.size() - 1) / 2] + shares[shares.size() / 2]) / 2;
  const auto slow = std::ranges::lower_bound(shares, slow_share) - shares.begin();
  out << core::text(std::left, std::setw(22), name, std::right, std::setw(6), shares.size(),
                    std::setw(8), two_decimals(median), std::setw(7), two_decimals(shares[0]),
                    std::setw(12), slow, '\n');
}

std::string json_string(const std::string& text) {
  std::string escaped = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ') {
      escaped += core::text("\\u", std::hex, std::setfill('0'), std::setw(4), int{letter});
    } else {
      escaped += letter;
    }
  }
  return escaped + '"';
}

}  // namespace

void print_summary(std::ostream& out, const sweep_results& results, std::int64_t slowest) {
  std::multimap<double, const sweep_row*> by_share;
  for (const sweep_row& row : results.rows) {
    if (row.failure.empty()) by_share.emplace(row.share, &row);
  }

  out << "Shares of copy speed (" << two_decimals(results.copy_speed / 1e12) << " TB/s) on "
      << results.gpu << ", by sectors, with seed " << results.seed << "\n\n";
  std::vector<double> shares;
  std::map<std::string, std::vector<double>> by_family;
  for (const auto& [share, row] : by_share) {
    const std::string family = families_in(row->plan);
    if (std::ssize(shares) < slowest) {
      out << core::text(two_decimals(share), "  ", std::left, std::setw(10), family,
                        "  ./dev layout ", row->command, '\n');
    }
    shares.push_back(share);
    by_family[family].push_back(share);
  }

  out << "\nfamily                 count  median  worst  under " << two_decimals(slow_share)
      << '\n';
  for (const auto& [family, its_shares] : by_family) print_figures(out, family, its_shares);
  if (!shares.empty()) print_figures(out, "all", shares);
  out << "The targets are a median of " << two_decimals(median_target)
      << ", and at most one statement in 20 under " << two_decimals(slow_share) << ".\n";

  for (const sweep_row& row : results.rows) {
    if (row.failure.empty()) continue;
    out << "FAILED ./dev layout " << row.command << "\n  " << row.failure << '\n';
  }
}

void print_json(std::ostream& out, const sweep_results& results) {
  out << "{\"gpu\": " << json_string(results.gpu) << ", \"seed\": " << results.seed
      << ", \"copy_bytes_per_second\": " << results.copy_speed << ", \"statements\": [";
  const char* separator = "\n";
  for (const sweep_row& row : results.rows) {
    out << separator << "{\"command\": " << json_string(row.command)
        << ", \"family\": " << json_string(families_in(row.plan))
        << ", \"touched_bytes\": " << row.touched_bytes
        << ", \"useful_bytes\": " << row.useful_bytes;
    if (row.failure.empty()) {
      out << ", \"seconds\": " << row.seconds << ", \"share\": " << row.share;
    } else {
      out << ", \"failure\": " << json_string(row.failure);
    }
    out << ", \"plan\": " << json_string(row.plan) << '}';
    separator = ",\n";
  }
  out << "\n]}\n";
}

}  // namespace bench::layouts
