#include "run/gpu_statement.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/target.hpp"
#include "jit/compiler.hpp"
#include "jit/custom_code.hpp"
#include "jit/kernel_cache.hpp"
#include "jit/source.hpp"
#include "memory/temporary.hpp"
#include "ndcuda/error.hpp"
#include "run/operands.hpp"

namespace ndcuda::detail {
namespace {

int architecture_to_compile_for(int device) {
  const target* const pretended = current_tuning.pretended;
  return pretended != nullptr ? as_ptx(pretended->architecture) : architecture_of(device);
}

list<std::uint64_t> kernel_key_of(const job& work, const plan& chosen) {
  list<std::uint64_t> key(work.program.get_allocator());
  key.reserve(128);
  append_kernel_key(key, work, chosen);
  return key;
}

kernel_launch compiled(const job& work, const plan& chosen, int device) {
  const int architecture = architecture_to_compile_for(device);
  kernel_launch launch;
  try {
    launch.kernel = find_kernel(kernel_key_of(work, chosen), architecture,
                                [&] { return kernel_source(work, chosen); });
  } catch (const compile_error&) {
    check_custom_code(work, architecture);
    throw;
  }
  if (chosen.shared_bytes > target_of(device).shared_bytes_per_block) {
    check_cuda(
        cudaKernelSetAttributeForDevice(launch.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        chosen.shared_grant, device),
        "asking for shared memory");
  }
  launch.blocks = static_cast<unsigned>(chosen.blocks);
  launch.threads = static_cast<unsigned>(chosen.threads);
  launch.shared_bytes = static_cast<unsigned>(chosen.shared_bytes);
  launch.shared_percent = static_cast<unsigned>(chosen.shared_percent);
  launch.cluster_blocks = static_cast<unsigned>(chosen.cluster_blocks);
  // Only a kernel boundary promises that the texture cache holds nothing old.
  launch.may_start_early = architecture >= 90 && work.textures.empty();
  return launch;
}

/// Gives a job the room in which its blocks leave partial results.
allocation add_scratch_to(job& work, std::int64_t bytes) {
  allocation block =
      allocate_temporary(memory_kind::device, dense_layout({&bytes, 1}), dtype::uint8);
  job_operand& scratch = work.scratch.emplace_back();
  scratch.what = job_operand::kind::temporary;
  scratch.memory = block.owner.get();
  scratch.data = static_cast<std::byte*>(block.data);
  return block;
}

/// It lasts as long as the schedule's arena.
template <class T>
list<T>& new_list(const schedule& planned, std::size_t capacity) {
  auto& made = *std::pmr::polymorphic_allocator<>(planned.arena()).new_object<list<T>>();
  made.reserve(capacity);
  return made;
}

}  // namespace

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

gpu_statement::gpu_statement(schedule& planned, timeline& line, bool may_compile)
    : device(line.device()),
      temporaries(planned.arena()),
      passes(planned.arena()),
      sources(planned.arena()) {
  const device_guard on(device);
  temporaries = allocate_temporaries(planned, memory_kind::device);
  checks_indices = std::ranges::any_of(planned.jobs, detail::checks_indices);
  passes.reserve(planned.jobs.size());
  sources.reserve(planned.jobs.size());
  for (job& work : planned.jobs) {
    bind_addresses(work, checks_indices ? line.fault_record() : nullptr);
    const plan chosen = make_plan(work, target_of(device));
    if (!may_compile &&
        !is_kernel_loaded(kernel_key_of(work, chosen), architecture_to_compile_for(device)))
      return;
    const kernel_launch kernel = compiled(work, chosen, device);
    if (chosen.scratch_bytes > 0) temporaries.push_back(add_scratch_to(work, chosen.scratch_bytes));
    auto& parts = new_list<planned_launch>(planned, 0);
    auto& arguments = new_list<std::uint64_t>(planned, 64);
    auto& uses = new_list<storage_use>(planned, work.inputs.size() + work.outputs.size() + 1);
    parts.assign(chosen.launches.begin(), chosen.launches.end());
    append_arguments(arguments, work, chosen, &sources.emplace_back());
    append_uses(uses, work);
    passes.push_back({kernel, parts, arguments, uses});
  }
}

void gpu_statement::launch() const {
  const device_guard on(device);
  timeline& line = current_timeline(device);
  for (const gpu_pass& pass : passes) pass.launch(line);
  if (checks_indices) report_indices_if_asked(line);
}

void gpu_pass::launch(timeline& line) const {
  submit(line, uses, [&] {
    for_each_launch([&](const kernel_launch& each, std::span<const std::uint64_t> words) {
      each.run(line.handle(), words.data());
    });
  });
}

void report_indices_if_asked(timeline& line) {
  if (checks_each_launch() && !is_capturing()) line.synchronize("checking indices");
}

void add_kernel_loaders(schedule& planned, kernel_loaders& loaders) {
  const int device = device_of(planned);
  const device_guard on(device);
  const int architecture = architecture_to_compile_for(device);
  // A plan minds where its temporaries end.
  const list<allocation> temporaries = allocate_temporaries(planned, memory_kind::device);
  for (job& work : planned.jobs) {
    bind_addresses(work, nullptr);
    const plan chosen = make_plan(work, target_of(device));
    const list<std::uint64_t> key = kernel_key_of(work, chosen);
    const std::vector words(key.begin(), key.end());
    if (is_kernel_loaded(key, architecture) || loaders.contains(words)) continue;
    loaders[words] = [device, architecture, words, source = kernel_source(work, chosen)] {
      const device_guard there(device);
      find_kernel(words, architecture, [&] { return source; });
    };
  }
}

}  // namespace ndcuda::detail
