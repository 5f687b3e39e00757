// Runs a statement. Whatever can fail happens before the first write.
#include <algorithm>
#include <array>
#include <memory_resource>

#include "base/counters.hpp"
#include "base/fault_tags.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "graph/schedule.hpp"
#include "host/host_pass.hpp"
#include "named/resolved_statement.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"
#include "ordering/submit.hpp"
#include "profile/trace.hpp"
#include "recording/recording.hpp"
#include "run/operands.hpp"
#include "run/statement_memory.hpp"

namespace ndcuda::detail {
namespace {

void run_on_cpu(schedule& planned) {
  const list<allocation> temporaries = allocate_temporaries(planned, memory_kind::host);
  list<host_pass> passes(planned.arena());
  passes.reserve(planned.jobs.size());
  std::size_t scratch_bytes = 0;
  index_fault fault{};
  for (job& work : planned.jobs) {
    bind_addresses(work, &fault);
    scratch_bytes = std::max(scratch_bytes, passes.emplace_back(work).scratch_bytes());
  }
  auto* const scratch = static_cast<std::byte*>(planned.arena()->allocate(scratch_bytes, 64));
  list<storage_use> uses(planned.arena());
  for (job& work : planned.jobs) append_uses(uses, work);
  run_now(uses, "assign", [&] {
    for (host_pass& pass : passes) pass.run(scratch);
  });
  counters.launches.add(std::ssize(passes));
  if (fault.tag != 0) throw index_error(fault_message(fault.index, fault.tag));
}

template <class Statement>
void run_statement(const Statement& statement, memory_kind where) {
  if (keep_statement(statement, where)) return;
  std::array<std::byte, 16384> first_block;  // enough that a small statement needs no heap
  std::pmr::monotonic_buffer_resource arena(first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource());
  if (!runs_on_gpu(where)) {
    schedule planned = make_schedule(statement, where, &arena);
    if (!planned.jobs.empty()) run_on_cpu(planned);
    return;
  }
  const statement_key key(statement, &arena);
  if (const auto known = recall(key); known && known->launch(key, &arena)) return;
  assumptions assumed(&arena);
  schedule planned = make_schedule(statement, where, &arena);
  if (planned.jobs.empty()) return;
  gpu_statement fresh(planned, current_timeline(device_of(planned)));
  remember(key, fresh, assumed);
  fresh.launch();
}

}  // namespace

void execute(std::span<const assignment> statement, memory_kind where) {
  const trace_range traced("statement");
  const described_call call(statement);
  resolved_statement current(statement, where);
  traced.describe(statement, where);
  run_statement(current.parts(), where);
  current.finish();
  release_some_finished();
}

void execute_effect(const node_ptr& effect, memory_kind where) {
  const trace_range traced("statement");
  const described_call call(effect);
  resolved_statement current(effect, where);
  traced.describe(effect, where);
  run_statement(effect, where);
  current.finish();
  release_some_finished();
}

}  // namespace ndcuda::detail
