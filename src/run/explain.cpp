// Describes a statement without running it.
#include <array>
#include <memory_resource>

#include "base/text.hpp"
#include "cuda/target.hpp"
#include "graph/schedule.hpp"
#include "host/host_pass.hpp"
#include "host/placement.hpp"
#include "named/resolved_statement.hpp"
#include "plan/plan.hpp"

namespace ndcuda::detail {
namespace {

std::string counted(std::int64_t count, const char* one, const char* many) {
  return text(count, " ", count == 1 ? one : many);
}

const char* purpose_of(const temporary& each) {
  static constexpr std::array purposes = {
      "strides cannot express a reshape",  "the statement is too large for one kernel",
      "the destination overlaps an input", "a reduction or scan is used by a later kernel",
      "blocks share partial results",      "an indexed read runs across its source",
  };
  return purposes.at(static_cast<std::size_t>(each.why));
}

/// Lists the scratch that running the jobs on a GPU would allocate.
void add_scratch(schedule& planned) {
  for (const job& work : planned.jobs) {
    const std::int64_t bytes = make_plan(work, current_target()).scratch_bytes;
    if (bytes > 0)
      planned.add_temporary(temporary::reason::scratch, dtype::uint8, dense_layout({&bytes, 1}));
  }
}

}  // namespace

std::string describe(std::span<const assignment> statement, memory_kind where) {
  std::pmr::monotonic_buffer_resource arena(std::pmr::new_delete_resource());
  for (const assignment& part : statement) refuse_if_stale(*part.value);
  if (where == memory_kind::managed) where = place_statement(statement, where);
  schedule planned = make_schedule(statement, where, &arena);
  if (runs_on_gpu(where)) add_scratch(planned);
  std::string out =
      text(counted(std::ssize(planned.jobs), "kernel", "kernels"), ", ",
           counted(std::ssize(planned.temporaries), "temporary", "temporaries"), "\n");
  for (const temporary& each : planned.temporaries) {
    out +=
        text("temporary ", each.type, " ", each.elements.extents(), ": ", purpose_of(each), "\n");
  }
  int number = 0;
  for (const job& work : planned.jobs) {
    out += text(
        "kernel ", ++number, ", shape ", work.shape, ": ",
        counted(std::ssize(work.inputs), "input", "inputs"), ", ",
        counted(work.operation_count, "operation", "operations"), ", ",
        counted(std::ssize(work.outputs), "output", "outputs"), "\n  ",
        runs_on_gpu(where) ? describe_choice(work, current_target()) : host_pass(work).describe(),
        "\n");
  }
  return out;
}

}  // namespace ndcuda::detail
