// Explains, checks and times the user's own statement.
#include <iomanip>

#include "base/text.hpp"
#include "layouts/check.hpp"
#include "layouts/commands.hpp"
#include "layouts/plans.hpp"
#include "layouts/sectors.hpp"
#include "ndcuda/runtime.hpp"
#include "ndcuda/timing.hpp"

namespace bench::layouts {

void print_layout_help(std::ostream& out) {
  out << "Usage: ./dev layout SHAPE [OPTIONS]\n\n"
         "Prints the plan for a statement, and on a GPU its share of copy speed.\n\n"
      << statement_syntax << "  --tune NAME=VALUE  sets a number of src/plan/tuning.hpp\n";
}

bool run_layout(const word_list& words, std::ostream& out) {
  const statement work = parse_statement(words);
  const std::int64_t useful = useful_bytes(work);
  const std::int64_t touched = touched_bytes(work);
  out << plan_of(work) << '\n'
      << useful << " useful bytes, in " << touched << " bytes of sectors\n";
  if (!ndcuda::gpu_available()) {
    out << "Not timed, because there is no GPU.\n";
    return true;
  }

  const workspace memory(core::memory_kind::device, {&work, 1});
  run_checked(work, memory);
  const auto time = ndcuda::measure([&] { memory.run(work); }, {.bytes = useful});
  const double sector_share = static_cast<double>(touched) / time.seconds / ndcuda::copy_speed();
  out << time << core::text(std::fixed, std::setprecision(2), " (", sector_share, " by sectors)\n");
  return true;
}

}  // namespace bench::layouts
