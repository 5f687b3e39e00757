// The layout suite on host arrays, against xtensor, and the real work on them.
#include <string>
#include <vector>

#include "cases/cases.hpp"
#include "cases/timing.hpp"
#include "report.hpp"
#include "xtensor_cases/catalogue.hpp"

namespace bench {
namespace {

double median_seconds(const std::function<void()>& work) {
  std::vector<double> seconds(batches);
  for (double& sample : seconds) sample = wall_seconds(work);
  return median(seconds);
}

measurement measure(const layout_case& chosen, const xtensor_set_up& set_up_xtensor) {
  const workload ours = chosen.set_up();
  ours.check();
  const double seconds = median_seconds(ours.run);

  const xtensor_workload theirs = set_up_xtensor(chosen.shape);
  ours.check_rival(theirs());
  measurement found =
      compare_times(to_text(chosen.shape), seconds, median_seconds(theirs), 1.0, milliseconds);
  found.time.bytes_per_second = static_cast<double>(ours.useful_bytes) / seconds;
  return found;
}

measurement measure_alone(const layout_case& chosen) {
  const workload work = chosen.set_up();
  work.check();
  measurement found;
  found.time.seconds = median_seconds(work.run);
  found.time.bytes_per_second = static_cast<double>(work.useful_bytes) / found.time.seconds;
  found.label = to_text(chosen.shape);
  found.figures = {{milliseconds.name, found.time.seconds / milliseconds.seconds}};
  return found;
}

}  // namespace

void add_host_rows() {
  const table heading = {"Host arrays on all cores, against xtensor on one, at 1/" +
                         std::to_string(host_shrink) + " of the GPU's sizes"};
  xtensor_catalogue rivals = xtensor_contiguous_cases();
  rivals.merge(xtensor_strided_cases());
  rivals.merge(xtensor_transposed_cases());
  rivals.merge(xtensor_folded_cases());
  for (const layout_case& chosen : host_cases()) {
    add_row(heading, "host/" + chosen.name,
            [chosen, rival = rivals.at(chosen.name)] { return measure(chosen, rival); });
  }
  for (const layout_case& chosen : host_work_cases()) {
    add_row({"Real work on host arrays, as much smaller"}, "host_work/" + chosen.name,
            [chosen] { return measure_alone(chosen); });
  }
}

}  // namespace bench
