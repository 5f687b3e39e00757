#include "recording/scheduling.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <iterator>
#include <map>
#include <utility>

#include "base/threads.hpp"
#include "cuda/current.hpp"
#include "profile/trace.hpp"
#include "recording/merging.hpp"
#include "run/gpu_statement.hpp"
#include "run/operands.hpp"

namespace ndcuda::detail {
namespace {

/// A launch that lacks its kernel.
struct waiting_launch {
  statement_run* run;
  std::size_t number;
  const kernel_loader* loader;
  const kept_statement* statement;
};

/// Calls `use_passes(gpu_statement, schedule)`, unless there is nothing to launch.
template <class Use>
void with_passes(const kept_statement& statement, recorded_storage& memory, kernel_loaders* put_off,
                 const Use& use_passes) {
  const recorded_storage::schedule_scope scope(
      memory, statement.effect ? nullptr : statement.assignments.front().memory.get());
  scheduled_statement made(statement);
  schedule& planned = made.planned;
  if (planned.jobs.empty()) return;
  use_passes(gpu_statement(planned, current_timeline(device_of(planned)), put_off), planned);
}

/// A kernel that cannot be loaded is null.
std::map<const kernel_loader*, cudaKernel_t> load_side_by_side(const kernel_loaders& missing) {
  const trace_range traced("compile", trace_range::kind::compilation);
  std::vector<std::pair<const kernel_loader*, cudaKernel_t>> loaded;
  for (const auto& [key, loader] : missing) loaded.emplace_back(&loader, nullptr);
  std::atomic<std::size_t> taken = 0;
  run_side_by_side(std::min(available_threads(), static_cast<int>(loaded.size())), [&](int) {
    for (std::size_t next = taken++; next < loaded.size(); next = taken++) {
      try {
        loaded[next].second = (*loaded[next].first)();
      } catch (const std::exception&) {
        // Ignore it: its statement meets the same failure, and can say more about it.
      }
    }
  });
  return {loaded.begin(), loaded.end()};
}

void add_kernels(std::span<const waiting_launch> waiting, const kernel_loaders& missing,
                 recorded_storage& memory) {
  auto kernels = load_side_by_side(missing);
  for (const auto& [run, number, loader, statement] : waiting) {
    cudaKernel_t& kernel = kernels.at(loader);
    if (kernel == nullptr) {
      with_passes(*statement, memory, nullptr, [](const gpu_statement&, schedule&) {});
      kernel = (*loader)();
    }
    run->launches[number].kernel.kernel = kernel;
  }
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

scheduled_statement::scheduled_statement(const kept_statement& statement)
    : arena_(first_block_.data(), first_block_.size(), std::pmr::new_delete_resource()),
      parts_(statement.borrowed()),
      planned(statement.effect ? make_schedule(statement.effect, memory_kind::device, &arena_)
                               : schedule_checked(parts_, memory_kind::device, &arena_)) {}

void merge_run(statement_run& run, const recorded_storage& memory) {
  const auto is_scratch = [&](const storage& array) { return memory.is_scratch(array, run); };
  std::vector<kept_statement> fewer = merge_statements(
      {std::move_iterator(run.statements.begin()), std::move_iterator(run.statements.end())},
      is_scratch);
  run.statements.assign(std::move_iterator(fewer.begin()), std::move_iterator(fewer.end()));
}

void schedule_runs(std::span<statement_run* const> runs, recorded_storage& memory) {
  kernel_loaders missing;
  std::vector<waiting_launch> waiting;
  for (statement_run* run : runs) {
    for (const kept_statement& statement : run->statements) {
      with_passes(statement, memory, &missing, [&](const gpu_statement& made, schedule& planned) {
        for (std::size_t i = 0; i < made.passes.size(); ++i) {
          std::size_t next = run->launches.size();
          add_launches(made.passes[i], planned.jobs[i], run->launches);
          for (const storage_use& each : made.passes[i].uses) memory.add(each);
          for (; made.loaders[i] != nullptr && next < run->launches.size(); ++next)
            waiting.push_back({run, next, made.loaders[i], &statement});
        }
      });
    }
  }
  if (!waiting.empty()) add_kernels(waiting, missing, memory);
  for (statement_run* run : runs) run->statements.clear();
}

}  // namespace ndcuda::detail
