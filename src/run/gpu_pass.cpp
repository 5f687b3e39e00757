#include "run/gpu_pass.hpp"

#include "cuda/device.hpp"
#include "jit/arguments.hpp"
#include "jit/kernel_cache.hpp"
#include "jit/source.hpp"
#include "plan/plan.hpp"

namespace ndcuda::detail {

void add_scratch(schedule& planned) {
  for (job& work : planned.jobs) {
    if (work.what == job::kind::elementwise) continue;
    // The plan will be the same once the temporaries exist, since they are aligned as null is.
    const std::int64_t bytes = make_plan(work).teams.scratch_bytes;
    if (bytes == 0) continue;
    work.scratch.push_back(
        planned.add_temporary(temporary::reason::scratch, dtype::uint8, dense_layout({&bytes, 1})));
  }
}

gpu_pass::gpu_pass(const job& work, int device) : arguments_(work.program.get_allocator()) {
  const plan chosen = make_plan(work);
  const int architecture = architecture_of(device);
  list<std::uint64_t> key(work.program.get_allocator());
  key.reserve(64);
  append_kernel_key(key, work, chosen);
  kernel_ = find_kernel(key, architecture, [&] { return kernel_source(work, chosen); });

  arguments_.reserve(64);
  append_arguments(arguments_, work, chosen);
  blocks_ = chosen.blocks;
  extra_blocks_ = chosen.extra_blocks;
  extra_comes_first_ = work.what == job::kind::scan;
  config_.blockDim = dim3(static_cast<unsigned>(chosen.form.threads));
  config_.dynamicSmemBytes = static_cast<std::size_t>(chosen.shared_bytes);
  config_.stream = current_stream();
  may_launch_early_ = architecture >= 90;
}

void gpu_pass::launch() {
  if (extra_blocks_ == 0) return launch_blocks(blocks_);
  for (const bool is_extra : {extra_comes_first_, !extra_comes_first_}) {
    arguments_.back() = is_extra ? 1 : 0;  // team_walk::is_extra_launch
    launch_blocks(is_extra ? extra_blocks_ : blocks_);
  }
}

void gpu_pass::launch_blocks(std::int64_t blocks) {
  // From sm_90, each kernel waits for the one before it itself, which hides part of the launch.
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = config_;
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.attrs = &early;
  config.numAttrs = may_launch_early_ ? 1 : 0;
  void* parameters[] = {arguments_.data()};
  check_cuda(cudaLaunchKernelExC(&config, kernel_, parameters), "launching a kernel");
}

}  // namespace ndcuda::detail
