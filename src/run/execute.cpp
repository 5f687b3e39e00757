// Runs a statement. Whatever can fail happens before the first write.
#include <algorithm>
#include <array>
#include <memory_resource>

#include "base/counters.hpp"
#include "base/fault_tags.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "graph/deferred_slices.hpp"
#include "graph/schedule.hpp"
#include "host/host_pass.hpp"
#include "host/placement.hpp"
#include "host/small_statement.hpp"
#include "named/plain_use.hpp"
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

/// It is remembered under `key`, unless that is null.
template <class Statement>
[[gnu::noinline]] void schedule_and_run(const Statement& statement, memory_kind where,
                                        const statement_key* key) {
  std::array<std::byte, 16384> first_block;  // enough that a small statement needs no heap
  std::pmr::monotonic_buffer_resource arena(first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource());
  assumptions assumed(&arena);
  schedule planned = make_schedule(statement, where, &arena);
  if (planned.jobs.empty()) return;
  if (!runs_on_gpu(where)) return run_on_cpu(planned);
  gpu_statement fresh(planned, current_timeline(device_of(planned)));
  if (key != nullptr) remember(*key, fresh, assumed);
  fresh.launch();
}

bool launch_if_remembered(const statement_key& key) {
  const auto known = recall(key);
  return known && known->launch(key);
}

template <class Statement>
void run_statement(const Statement& statement, memory_kind where) {
  if (!runs_on_gpu(where)) {
    if constexpr (!std::is_same_v<Statement, node_ptr>) {
      if (statement.size() == 1 && try_small_statement(statement[0])) return;
    }
    return schedule_and_run(statement, where, nullptr);
  }
  if (keep_statement(statement, where)) return;
  const statement_key key(statement);
  if (launch_if_remembered(key)) return;
  schedule_and_run(statement, where, has_come_before(key) ? &key : nullptr);
}

// Where the slices keep moving, the statement may still be remembered with them applied.
void run_with_slices(std::span<const assignment> statement, memory_kind where) {
  using parts = std::span<const assignment>;
  if (runs_on_gpu(where) && !is_capturing()) {
    const statement_key key(statement);
    if (launch_if_remembered(key)) return;
    if (has_come_before(key))
      return schedule_and_run<parts>(with_slices_applied(statement), where, &key);
  }
  run_statement<parts>(with_slices_applied(statement), where);
}

}  // namespace

void execute(std::span<const assignment> statement, memory_kind where) {
  const trace_range traced("statement");
  const described_call call(statement);
  where = place_statement(statement, where);
  traced.describe(statement, where);
  if (!runs_on_gpu(where) && statement.size() == 1 && !is_save(statement)) {
    if (plain_use names; try_small_statement(statement[0], &names)) return release_some_finished();
  }
  resolved_statement current(statement, where);
  const std::span<const assignment> parts = current.parts();
  if (parts.size() == 1 && parts[0].value->has_slices) {
    run_with_slices(parts, where);
  } else {
    run_statement(parts, where);
  }
  current.finish();
  release_some_finished();
}

void execute_effect(const node_ptr& effect, memory_kind where) {
  const trace_range traced("statement");
  const described_call call(effect);
  where = place_value(*effect, where);
  resolved_statement current(effect, where);
  traced.describe(effect, where);
  run_statement(effect, where);
  current.finish();
  release_some_finished();
}

}  // namespace ndcuda::detail
