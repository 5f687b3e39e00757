// The layout suite and real work on the GPU, as a share of copy speed.
#include <benchmark/benchmark.h>

#include <memory>
#include <regex>
#include <set>
#include <utility>

#include "cases/cases.hpp"
#include "cases/timing.hpp"
#include "cuda/target.hpp"
#include "layouts/precompile.hpp"
#include "report.hpp"

namespace bench {
namespace {

constexpr double borrowed_target = 0.97;

struct named_workload {
  std::string name;
  std::function<workload()> set_up;
  bool is_borrowed_too = false;
};

/// Compiling a kernel takes longer than checking and timing it. So the first row to run compiles
/// those of all the rows that will, on every core.
void precompile_selected(const std::vector<named_workload>& rows) {
  const std::string filter = benchmark::GetBenchmarkFilter();
  const bool is_negated = filter.starts_with('-');
  const std::regex pattern(filter == "all" ? "" : filter.substr(is_negated ? 1 : 0));
  const ndcuda::detail::target& gpu = ndcuda::detail::target_of(0);
  std::set<std::string> sources;
  const statement_visitor add = [&](auto parts) {
    sources.merge(layouts::kernel_sources(parts, gpu));
  };
  for (const named_workload& row : rows) {
    if (std::regex_search(row.name + "/", pattern) == is_negated) continue;
    const workload work = row.set_up();
    work.inspect(add);
    if (row.is_borrowed_too) work.borrowed().inspect(add);
  }
  layouts::precompile(sources, gpu);
}

ndcuda::timing_result checked_time(const workload& work) {
  work.check();
  return ndcuda::measure(work.run, {.bytes = work.useful_bytes, .samples = batches});
}

measurement measure_share(const layout_case& chosen) {
  const auto time = checked_time(chosen.set_up());
  const double share = time.share_of_copy;
  return {
      time,
      to_text(chosen.shape),
      {{"GB/s", time.bytes_per_second / 1e9, 0}, {"share", share, 3}, {"target", chosen.target}},
      share >= chosen.target * (1 - noise)};
}

measurement measure_untargeted(const layout_case& chosen) {
  const auto time = checked_time(chosen.set_up());
  return {time,
          to_text(chosen.shape),
          {{"us", 1e6 * time.seconds, 0}, {"share", time.share_of_copy, 3}},
          {}};
}

measurement measure_borrowed(const layout_case& chosen) {
  const workload owned = chosen.set_up();
  const auto time = checked_time(owned.borrowed());
  const double ratio = ndcuda::measure(owned.run, {.samples = batches}).seconds / time.seconds;
  return {time,
          to_text(chosen.shape),
          {{"share", time.share_of_copy, 3}, {"ratio", ratio, 3}, {"target", borrowed_target}},
          ratio >= borrowed_target};
}

}  // namespace

void add_layout_rows() {
  const auto uncompiled = std::make_shared<std::vector<named_workload>>();
  const auto add = [&](const char* title, const std::string& name, const layout_case& chosen,
                       measurement (*measure)(const layout_case&)) {
    uncompiled->push_back({name, chosen.set_up, measure == measure_borrowed});
    add_row({title, true}, name, [=] {
      if (!uncompiled->empty()) precompile_selected(std::exchange(*uncompiled, {}));
      return measure(chosen);
    });
  };
  for (const layout_case& chosen : gpu_cases()) {
    add("Useful bytes a second, as a share of a 256 MiB copy on the GPU",
        "layout/" + chosen.full_name(), chosen, measure_share);
  }
  for (const layout_case& chosen : borrowed_cases()) {
    add("The same on borrowed memory whose end is not aligned, over the speed on owned memory",
        "borrowed/" + chosen.name, chosen, measure_borrowed);
  }
  const std::vector<layout_case> real_work = real_work_cases();
  for (const layout_case& chosen : real_work) {
    if (chosen.target == 0) continue;
    add("Real work, as a share of copy speed", "work/" + chosen.full_name(), chosen, measure_share);
  }
  for (const layout_case& chosen : real_work) {
    if (chosen.target > 0) continue;
    add("More real work, with no targets", "work/" + chosen.full_name(), chosen,
        measure_untargeted);
  }
}

}  // namespace bench
