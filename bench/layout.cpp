// The layout suite on the GPU, as a share of copy speed.
#include "cases/cases.hpp"
#include "cases/timing.hpp"
#include "report.hpp"

namespace bench {
namespace {

measurement measure(const layout_case& chosen) {
  const workload work = chosen.set_up();
  work.check();
  const auto time = ndcuda::measure(work.run, {.bytes = work.useful_bytes, .samples = batches});
  const double share = time.share_of_copy;
  return {time,
          to_text(chosen.shape),
          {{"GB/s", time.bytes_per_second / 1e9, 0}, {"share", share, 3}, {"target", chosen.target}},
          share >= chosen.target * (1 - noise)};
}

}  // namespace

void add_layout_rows() {
  const table heading = {"Useful bytes a second, as a share of a 256 MiB copy on the GPU", true};
  for (const layout_case& chosen : gpu_cases()) {
    add_row(heading, "layout/" + chosen.full_name(), [chosen] { return measure(chosen); });
  }
}

}  // namespace bench
