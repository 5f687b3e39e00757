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
#include "layout/strides.hpp"
#include "memory/temporary.hpp"
#include "named/resolved_statement.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"
#include "ordering/submit.hpp"
#include "profile/trace.hpp"
#include "run/gpu_pass.hpp"
#include "run/recent_launches.hpp"

namespace ndcuda::detail {
namespace {

template <class Visit>
void for_each_operand(job& work, const Visit& visit) {
  for (job_operand& input : work.inputs) visit(input, work.shape, use::read);
  for (job_operand& output : work.outputs) visit(output, work.shape, use::write);
  for (job_operand& scratch : work.scratch) visit(scratch, work.shape, use::write);
  for (addressed_operand& each : work.addressed) {
    if (!each.is_fault_record()) visit(each.array, each.shape(), each.access());
  }
}

/// Gives the scalars that are addresses their values, once the temporaries exist.
void bind_addresses(job& work, const index_fault* record) {
  if (work.addressed.empty()) return;
  for (const instruction& step : work.program) {
    if (step.what != instruction::kind::scalar || step.arguments[1] < 0) continue;
    const addressed_operand& each = item(work.addressed, step.arguments[1]);
    const void* const address =
        each.is_fault_record()
            ? static_cast<const void*>(record)
            : each.array.address() +
                  reach_of(each.shape(), each.array.strides).lowest * size_of(each.array.type);
    item(work.scalars, step.arguments[0]) = {reinterpret_cast<std::uintptr_t>(address), 0};
  }
}

list<allocation> allocate_temporaries(schedule& planned, memory_kind kind) {
  list<allocation> blocks(planned.arena());
  if (planned.temporaries.empty()) return blocks;
  for (const temporary& each : planned.temporaries) {
    blocks.push_back(allocate_temporary(kind, each.elements, each.type));
  }
  for (job& work : planned.jobs) {
    for_each_operand(work, [&](job_operand& operand, int_span, use) {
      if (operand.what != job_operand::kind::temporary) return;
      operand.memory = item(blocks, operand.temporary).owner.get();
      operand.data = static_cast<std::byte*>(item(blocks, operand.temporary).data);
    });
  }
  return blocks;
}

void append_uses(list<storage_use>& uses, job& work) {
  for_each_operand(work, [&](const job_operand& operand, int_span shape, use what) {
    if (operand.memory == nullptr) return;
    uses.push_back({operand.memory,
                    operand.what == job_operand::kind::temporary
                        ? operand.memory->range()
                        : range_of(operand.address(), operand.type, shape, operand.strides),
                    what});
  });
  for (const node* texture : work.textures) {
    uses.push_back({texture->memory.get(), texture->memory->range(), use::read});
    uses.push_back(use_of(ref_of(texture->texels()), use::read));
  }
}

/// The GPU that holds the operands.
int device_of(schedule& planned) {
  if (device_count() <= 1) return current_device();
  common_device shared("assign");
  for (job& work : planned.jobs) {
    for_each_operand(
        work, [&](const job_operand& operand, int_span, use) { shared.add(operand.memory); });
    for (const node* texture : work.textures) shared.add(texture->memory.get());
  }
  return shared.value();
}

void run_on_gpu(schedule& planned, const statement_key* key) {
  const int device = device_of(planned);
  const device_guard on(device);
  timeline& line = current_timeline(device);
  const list<allocation> temporaries = allocate_temporaries(planned, memory_kind::device);
  list<gpu_pass> passes(planned.arena());
  passes.reserve(planned.jobs.size());
  const bool has_checks = std::ranges::any_of(planned.jobs, checks_indices);
  for (job& work : planned.jobs) {
    bind_addresses(work, has_checks ? line.fault_record() : nullptr);
    passes.emplace_back(work, device);
  }
  list<storage_use> uses(planned.arena());
  uses.reserve(max_buffers + max_outputs);
  for (std::size_t i = 0; i < passes.size(); ++i) {
    uses.clear();
    append_uses(uses, planned.jobs[i]);
    submit(line, uses, [&] { passes[i].launch(line.handle()); });
  }
  if (key != nullptr && passes.size() == 1 && temporaries.empty()) {
    key->remember(planned.jobs[0], passes[0].main_launch(), passes[0].arguments());
  }
  if (has_checks && checks_each_launch() && !is_capturing()) line.synchronize("checking indices");
}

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

template <class Statement, class Run>
void schedule_and(const Statement& statement, memory_kind where, const Run& run) {
  std::array<std::byte, 16384> first_block;  // enough that a small statement needs no heap
  std::pmr::monotonic_buffer_resource arena(first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource());
  schedule planned = make_schedule(statement, where, &arena);
  if (!planned.jobs.empty()) run(planned);
}

}  // namespace

void execute(std::span<const assignment> statement, memory_kind where) {
  const trace_range traced("statement");
  const resolved_statement current(statement);
  traced.describe(statement, where);
  statement = current.parts();
  if (!runs_on_gpu(where)) {
    schedule_and(statement, where, run_on_cpu);
  } else if (const statement_key key(statement); !key.launch_again()) {
    schedule_and(statement, where, [&](schedule& planned) { run_on_gpu(planned, &key); });
  }
  release_some_finished();
}

void execute_effect(const node_ptr& effect, memory_kind where) {
  const trace_range traced("statement");
  const node_ptr current = resolved(effect);
  traced.describe(effect, where);
  schedule_and(current, where, [&](schedule& planned) {
    runs_on_gpu(where) ? run_on_gpu(planned, nullptr) : run_on_cpu(planned);
  });
  release_some_finished();
}

}  // namespace ndcuda::detail
