// Settles where displaced operands lie: now if the CPU knows their indices, or else in the kernel.
#pragma once

#include "graph/lowering.hpp"
#include "graph/schedule.hpp"

namespace ndcuda::detail {

/// Calls `visit(operand, use)` for each operand of a job that has a displacement.
template <class Job, class Visit>
void for_each_displaced(Job& work, const Visit& visit) {
  for (auto& output : work.outputs) {
    if (output.moved) visit(output, use::write);
  }
  for (auto& input : work.inputs) {
    if (input.moved) visit(input, use::read);
  }
  for (auto& each : work.addressed) {
    if (each.array.moved) visit(each.array, each.access());
  }
}

/// Adds the displacements that are known to their operands' addresses, and gives the jobs that have
/// others a locator. Throws `index_error` for a known index that is out of range.
void locate_operands(schedule& planned, bool on_gpu, stager& context);

}  // namespace ndcuda::detail
