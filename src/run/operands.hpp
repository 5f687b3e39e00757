// Gives a schedule's operands their memory, on either processor.
#pragma once

#include "graph/schedule.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ordering/submit.hpp"

namespace ndcuda::detail {

template <class Visit>
void for_each_operand(job& work, const Visit& visit) {
  for (job_operand& input : work.inputs) visit(input, work.shape, use::read);
  for (job_operand& output : work.outputs) visit(output, work.shape, use::write);
  for (job_operand& scratch : work.scratch) visit(scratch, work.shape, use::write);
  for (addressed_operand& each : work.addressed) {
    if (!each.is_fault_record()) visit(each.array, each.shape(), each.access());
  }
  if (work.locator == nullptr) return;
  for (job_operand& index : work.locator->inputs) visit(index, int_span(), use::read);
}

list<allocation> allocate_temporaries(schedule& planned, memory_kind kind);

/// Gives the scalars that are addresses their values, once the temporaries exist.
void bind_addresses(job& work, const index_fault* record);

void append_uses(list<storage_use>& uses, job& work);

}  // namespace ndcuda::detail
