#include "run/operands.hpp"

#include "graph/assumptions.hpp"
#include "layout/strides.hpp"
#include "memory/temporary.hpp"

namespace ndcuda::detail {

void bind_addresses(job& work, const index_fault* record) {
  if (work.locator != nullptr) bind_addresses(*work.locator, record);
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
                    operand.what == job_operand::kind::temporary ? operand.memory->range()
                                                                 : range_of(operand, shape),
                    what});
  });
  for (const node* texture : work.textures) {
    uses.push_back({texture->memory.get(), texture->memory->range(), use::read});
    uses.push_back(use_of(ref_of(texture->texels()), use::read));
  }
}

}  // namespace ndcuda::detail
