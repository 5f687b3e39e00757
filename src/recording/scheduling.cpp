#include "recording/scheduling.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <iterator>
#include <memory_resource>

#include "base/threads.hpp"
#include "cuda/current.hpp"
#include "profile/trace.hpp"
#include "recording/merging.hpp"
#include "run/gpu_statement.hpp"
#include "run/operands.hpp"

namespace ndcuda::detail {
namespace {

struct pending_statement {
  kept_statement statement;
  statement_run* run;
};

template <class Use>
void with_schedule(const kept_statement& statement, recorded_storage& memory,
                   const Use& use_schedule) {
  std::array<std::byte, 16384> first_block;
  std::pmr::monotonic_buffer_resource arena(first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource());
  const recorded_storage::schedule_scope scope(
      memory, statement.effect ? nullptr : statement.assignments.front().memory.get());
  const std::vector<assignment> parts = statement.borrowed();
  schedule planned = statement.effect ? make_schedule(statement.effect, memory_kind::device, &arena)
                                      : make_schedule(parts, memory_kind::device, &arena);
  if (!planned.jobs.empty()) use_schedule(planned);
}

void compile_side_by_side(std::span<const pending_statement> statements, recorded_storage& memory) {
  const trace_range traced("compile", trace_range::kind::compilation);
  kernel_loaders missing;
  for (const pending_statement& each : statements) {
    with_schedule(each.statement, memory,
                  [&](schedule& planned) { add_kernel_loaders(planned, missing); });
  }
  std::vector<const std::function<void()>*> loaders;
  for (const auto& [key, loader] : missing) loaders.push_back(&loader);
  if (loaders.size() < 2) return;
  std::atomic<std::size_t> taken = 0;
  run_side_by_side(std::min(available_threads(), static_cast<int>(loaders.size())), [&](int) {
    for (std::size_t next = taken++; next < loaders.size(); next = taken++) {
      try {
        (*loaders[next])();
      } catch (const std::exception&) {
        // Ignore it: its statement meets the same failure, and can say more about it.
      }
    }
  });
}

bool has_gaps(const layout& elements) {
  std::int64_t count = 1;
  for (int axis = 0; axis < elements.rank; ++axis)
    count *= elements.strides[axis] == 0 ? 1 : elements.shape[axis];
  const offset_range reach = reach_of(elements.extents(), elements.strides);
  return count <= reach.highest - reach.lowest;
}

/// The pass's uses, with their elements where an operand has just those.
std::vector<element_use> uses_of(const gpu_pass& pass, job& work) {
  std::vector<element_use> uses;
  uses.reserve(pass.uses.size());
  for (const storage_use& each : pass.uses) uses.push_back({each});
  for_each_operand(work, [&](const job_operand& operand, int_span shape, use what) {
    if (operand.what != job_operand::kind::array || operand.memory == nullptr || operand.moved)
      return;
    const byte_range range = range_of(operand.address(), operand.type, shape, operand.strides);
    const layout elements(shape, {operand.strides, shape.size()});
    if (!has_gaps(elements)) return;
    const auto own = std::ranges::find_if(uses, [&](const element_use& each) {
      return each.first == nullptr && each.bytes.memory == operand.memory &&
             each.bytes.range == range && each.bytes.what == what;
    });
    if (own == uses.end()) return;
    *own = {own->bytes, operand.address(), size_of(operand.type), elements};
  });
  return uses;
}

void add_launches(const gpu_pass& pass, job& work, std::vector<recorded_launch>& launches) {
  pass.for_each_launch([&](const kernel_launch& kernel, std::span<const std::uint64_t> arguments) {
    launches.push_back({kernel, {arguments.begin(), arguments.end()}, uses_of(pass, work)});
  });
}

}  // namespace

void schedule_runs(std::span<statement_run* const> runs, recorded_storage& memory) {
  std::vector<pending_statement> pending;
  for (statement_run* run : runs) {
    std::vector<kept_statement> written(std::move_iterator(run->statements.begin()),
                                        std::move_iterator(run->statements.end()));
    run->statements.clear();
    const auto is_scratch = [&](const storage& array) { return memory.is_scratch(array, *run); };
    for (kept_statement& each : merge_statements(std::move(written), is_scratch))
      pending.push_back({std::move(each), run});
  }
  // Most recordings need no new kernel, and are scheduled only once.
  bool may_compile = false;
  for (auto next = pending.begin(); next != pending.end();) {
    bool is_done = true;
    with_schedule(next->statement, memory, [&](schedule& planned) {
      gpu_statement made(planned, current_timeline(device_of(planned)), may_compile);
      is_done = made.passes.size() == planned.jobs.size();
      for (std::size_t i = 0; is_done && i < made.passes.size(); ++i) {
        add_launches(made.passes[i], planned.jobs[i], next->run->launches);
        for (const storage_use& each : made.passes[i].uses) memory.add(each);
      }
    });
    if (is_done) {
      ++next;
    } else {
      compile_side_by_side({next, pending.end()}, memory);
      may_compile = true;
    }
  }
}

}  // namespace ndcuda::detail
