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

/// What a kernel must ask for, or 0 if any block gets what it needs.
int shared_grant_of(const plan& chosen, int device) {
  return chosen.shared_bytes > target_of(device).shared_bytes_per_block ? chosen.shared_grant : 0;
}

cudaKernel_t with_grant(cudaKernel_t kernel, int bytes, int device) {
  if (bytes == 0) return kernel;
  check_cuda(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                             bytes, device),
             "asking for shared memory");
  return kernel;
}

cudaKernel_t compiled(const job& work, const plan& chosen, int device) {
  const int architecture = architecture_to_compile_for(device);
  try {
    return with_grant(find_kernel(kernel_key_of(work, chosen), architecture,
                                  [&] { return kernel_source(work, chosen); }),
                      shared_grant_of(chosen, device), device);
  } catch (const compile_error&) {
    check_custom_code(work, architecture);
    throw;
  }
}

/// Null if the kernel is loaded.
const kernel_loader* loader_in(kernel_loaders& loaders, const job& work, const plan& chosen,
                               int device) {
  const int architecture = architecture_to_compile_for(device);
  const list<std::uint64_t> key = kernel_key_of(work, chosen);
  if (is_kernel_loaded(key, architecture)) return nullptr;
  const int grant = shared_grant_of(chosen, device);
  std::vector<std::uint64_t> words(key.begin(), key.end());
  words.push_back(static_cast<std::uint64_t>(grant));
  kernel_loader& loader = loaders[words];
  if (loader) return &loader;
  words.pop_back();
  loader = [device, architecture, grant, words, source = kernel_source(work, chosen)] {
    const device_guard there(device);
    return with_grant(find_kernel(words, architecture, [&] { return source; }), grant, device);
  };
  return &loader;
}

/// All but the kernel.
kernel_launch launch_of(const job& work, const plan& chosen, int device) {
  kernel_launch launch;
  launch.blocks = static_cast<unsigned>(chosen.blocks);
  launch.threads = static_cast<unsigned>(chosen.threads);
  launch.shared_bytes = static_cast<unsigned>(chosen.shared_bytes);
  launch.shared_percent = static_cast<unsigned>(chosen.shared_percent);
  launch.cluster_blocks = static_cast<unsigned>(chosen.cluster_blocks);
  // Only a kernel boundary promises that the texture cache holds nothing old.
  launch.may_start_early = architecture_to_compile_for(device) >= 90 && work.textures.empty();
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

gpu_statement::gpu_statement(schedule& planned, timeline& line, kernel_loaders* put_off)
    : device(line.device()),
      temporaries(planned.arena()),
      passes(planned.arena()),
      sources(planned.arena()),
      loaders(planned.arena()) {
  const device_guard on(device);
  temporaries = allocate_temporaries(planned, memory_kind::device);
  checks_indices = std::ranges::any_of(planned.jobs, detail::checks_indices);
  passes.reserve(planned.jobs.size());
  sources.reserve(planned.jobs.size());
  for (job& work : planned.jobs) {
    bind_addresses(work, checks_indices ? line.fault_record() : nullptr);
    const plan chosen = make_plan(work, target_of(device));
    kernel_launch kernel = launch_of(work, chosen, device);
    loaders.push_back(put_off != nullptr ? loader_in(*put_off, work, chosen, device) : nullptr);
    if (loaders.back() == nullptr) kernel.kernel = compiled(work, chosen, device);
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

}  // namespace ndcuda::detail
