#include "profile/table.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>

#include "base/fork_safe_mutex.hpp"
#include "ndcuda/detail/layout.hpp"
#include "profile/gpu_clock.hpp"
#include "profile/report.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t max_profile_rows = 8192;

struct profile_table {
  std::mutex& mutex = fork_safe_mutex<profile_table>();
  pid_t process = getpid();
  std::vector<profile_row> rows;
  std::map<std::tuple<call_stack, std::string>, std::size_t, std::less<>> numbers;
};

void print_profile();

// Never destroyed, since destructors of statics can run statements.
profile_table& the_profile() {
  static auto* const table = [] {
    static_cast<void>(std::atexit(print_profile));
    return new profile_table;
  }();
  return *table;
}

void print_profile() {
  profile_table& table = the_profile();
  if (getpid() != table.process) return;  // a forked child would repeat its parent's rows
  try {
    const double copy_speed = stop_gpu_clocks();
    std::unique_lock lock(table.mutex);
    const std::vector<profile_row> rows = table.rows;
    lock.unlock();
    static_cast<void>(std::fputs(profile_report(rows, copy_speed).c_str(), stderr));
  } catch (const std::exception& failure) {
    static_cast<void>(std::fprintf(stderr, "ndcuda: no profile: %s\n", failure.what()));
  }
}

}  // namespace

call_totals& call_totals::operator+=(const call_totals& more) {
  calls += more.calls;
  temporaries += more.temporaries;
  waits += more.waits;
  plain_steps += more.plain_steps;
  replayed_steps += more.replayed_steps;
  gpu_seconds += more.gpu_seconds;
  cpu_seconds += more.cpu_seconds;
  compile_seconds += more.compile_seconds;
  bytes += more.bytes;
  if (!more.has_shape) return *this;
  has_other_shapes =
      has_other_shapes || more.has_other_shapes || (has_shape && shape != more.shape);
  if (!has_shape || element_count(more.shape) > element_count(shape)) shape = more.shape;
  has_shape = true;
  return *this;
}

std::size_t add_to_profile(const profile_row& call) {
  profile_table& table = the_profile();
  const std::scoped_lock lock(table.mutex);
  const auto known = table.numbers.find(std::tie(call.stack, call.subject));
  const std::size_t number =
      known != table.numbers.end() ? known->second : std::min(table.rows.size(), max_profile_rows);
  if (number < table.rows.size()) {
    table.rows[number].totals += call.totals;
  } else if (number == max_profile_rows) {
    table.rows.push_back({{}, "calls for which the profile had no room", false, call.totals});
  } else {
    table.rows.push_back(call);
    table.numbers.emplace(std::tie(call.stack, call.subject), number);
  }
  return number;
}

void add_gpu_seconds(std::size_t row, double seconds) {
  profile_table& table = the_profile();
  const std::scoped_lock lock(table.mutex);
  table.rows[row].totals.gpu_seconds += seconds;
}

}  // namespace ndcuda::detail
