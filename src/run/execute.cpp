// Runs a statement. Whatever can fail happens before the first write.
#include <algorithm>
#include <array>
#include <memory_resource>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "graph/schedule.hpp"
#include "host/host_pass.hpp"
#include "memory/storage.hpp"
#include "ndcuda/error.hpp"
#include "run/gpu_pass.hpp"

namespace ndcuda::detail {
namespace {

template <class Visit>
void for_each_operand(job& work, const Visit& visit) {
  for (job_operand& input : work.inputs) visit(input, use::read);
  for (job_operand& output : work.outputs) visit(output, use::write);
  for (job_operand& scratch : work.scratch) visit(scratch, use::write);
}

list<allocation> allocate_temporaries(schedule& planned, memory_kind kind) {
  list<allocation> blocks(planned.arena());
  if (planned.temporaries.empty()) return blocks;
  for (const temporary& each : planned.temporaries) {
    blocks.push_back(allocate(kind, each.elements, each.type));
  }
  counters.temporaries.add(std::ssize(blocks));
  for (job& work : planned.jobs) {
    for_each_operand(work, [&](job_operand& operand, use) {
      if (operand.what != job_operand::kind::temporary) return;
      operand.memory = item(blocks, operand.temporary).owner.get();
      operand.data = static_cast<std::byte*>(item(blocks, operand.temporary).data);
    });
  }
  return blocks;
}

void record_pass(job& work, bool on_gpu) {
  counters.launches.add();
  for_each_operand(work, [on_gpu](const job_operand& operand, use what) {
    if (operand.memory != nullptr) operand.memory->record(what, on_gpu);
  });
}

/// The GPU that holds the operands.
int device_of(schedule& planned) {
  int device = current_device();
  if (device_count() == 1) return device;
  bool is_fixed = false;
  for (job& work : planned.jobs) {
    for_each_operand(work, [&](const job_operand& operand, use) {
      if (operand.memory == nullptr) return;
      if (is_fixed && operand.memory->device() != device) {
        throw cuda_error(text("assign: the operands are on different GPUs, ", device, " and ",
                              operand.memory->device(), "; move one through nd::to_host"),
                         cudaErrorInvalidDevice);
      }
      device = operand.memory->device();
      is_fixed = true;
    });
  }
  return device;
}

void run_on_gpu(schedule& planned) {
  const int device = device_of(planned);
  const device_guard on(device);
  const list<allocation> temporaries = allocate_temporaries(planned, memory_kind::device);
  list<gpu_pass> passes(planned.arena());
  passes.reserve(planned.jobs.size());
  for (const job& work : planned.jobs) passes.emplace_back(work, device);
  for (std::size_t i = 0; i < passes.size(); ++i) {
    passes[i].launch();
    record_pass(planned.jobs[i], true);
  }
}

void run_on_cpu(schedule& planned) {
  const list<allocation> temporaries = allocate_temporaries(planned, memory_kind::host);
  list<host_pass> passes(planned.arena());
  passes.reserve(planned.jobs.size());
  std::size_t scratch_bytes = 0;
  for (const job& work : planned.jobs) {
    scratch_bytes = std::max(scratch_bytes, passes.emplace_back(work).scratch_bytes());
  }
  auto* const scratch = static_cast<std::byte*>(planned.arena()->allocate(scratch_bytes, 64));
  for (std::size_t i = 0; i < passes.size(); ++i) {
    passes[i].run(scratch);
    record_pass(planned.jobs[i], false);
  }
}

}  // namespace

void execute(std::span<const assignment> statement, memory_kind where) {
  std::array<std::byte, 16384> first_block;  // enough that a small statement needs no heap
  std::pmr::monotonic_buffer_resource arena(first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource());
  schedule planned = make_schedule(statement, where, &arena);
  if (planned.jobs.empty()) return;
  if (runs_on_gpu(where)) {
    add_scratch(planned);
    run_on_gpu(planned);
  } else {
    run_on_cpu(planned);
  }
}

}  // namespace ndcuda::detail
