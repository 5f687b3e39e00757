#include "run/gpu_pass.hpp"

#include "cuda/device.hpp"
#include "jit/arguments.hpp"
#include "jit/kernel_cache.hpp"
#include "jit/source.hpp"
#include "plan/plan.hpp"

namespace ndcuda::detail {

gpu_pass::gpu_pass(const job& work, int device) : arguments_(work.program.get_allocator()) {
  const plan chosen = make_plan(work);
  const int architecture = architecture_of(device);
  list<std::uint64_t> key(work.program.get_allocator());
  key.reserve(64);
  append_kernel_key(key, work, chosen);
  kernel_ = find_kernel(key, architecture, [&] { return kernel_source(work, chosen); });

  arguments_.reserve(64);
  append_arguments(arguments_, work, chosen);
  config_.gridDim = dim3(static_cast<unsigned>(chosen.blocks));
  config_.blockDim = dim3(static_cast<unsigned>(chosen.form.threads));
  config_.dynamicSmemBytes = static_cast<std::size_t>(chosen.shared_bytes);
  config_.stream = current_stream();
  may_launch_early_ = architecture >= 90;
}

void gpu_pass::launch() {
  // From sm_90, each kernel waits for the one before it itself, which hides part of the launch.
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = config_;
  config.attrs = &early;
  config.numAttrs = may_launch_early_ ? 1 : 0;
  void* parameters[] = {arguments_.data()};
  check_cuda(cudaLaunchKernelExC(&config, kernel_, parameters), "launching a kernel");
}

}  // namespace ndcuda::detail
