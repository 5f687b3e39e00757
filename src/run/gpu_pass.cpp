#include "run/gpu_pass.hpp"

#include <cstring>

#include "cuda/device.hpp"
#include "cuda/target.hpp"
#include "jit/arguments.hpp"
#include "jit/compiler.hpp"
#include "jit/custom_code.hpp"
#include "jit/kernel_cache.hpp"
#include "jit/source.hpp"
#include "memory/temporary.hpp"
#include "ndcuda/error.hpp"
#include "plan/plan.hpp"

namespace ndcuda::detail {

gpu_pass::gpu_pass(job& work, int device) : arguments_(work.program.get_allocator()) {
  const target* const pretended = current_tuning.pretended;
  plan chosen = make_plan(work, target_of(device));
  const int architecture =
      pretended != nullptr ? as_ptx(pretended->architecture) : architecture_of(device);
  list<std::uint64_t> key(work.program.get_allocator());
  key.reserve(128);
  append_kernel_key(key, work, chosen);
  try {
    main_.kernel = find_kernel(key, architecture, [&] { return kernel_source(work, chosen); });
  } catch (const compile_error&) {
    check_custom_code(work, architecture);
    throw;
  }

  if (chosen.shared_bytes > target_of(device).shared_bytes_per_block) {
    check_cuda(
        cudaKernelSetAttributeForDevice(main_.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        chosen.shared_grant, device),
        "asking for shared memory");
  }

  if (const std::int64_t bytes = chosen.scratch_bytes; bytes > 0) {
    const allocation block =
        allocate_temporary(memory_kind::device, dense_layout({&bytes, 1}), dtype::uint8);
    scratch_ = block.owner;
    job_operand& scratch = work.scratch.emplace_back();
    scratch.what = job_operand::kind::temporary;
    scratch.memory = block.owner.get();
    scratch.data = static_cast<std::byte*>(block.data);
  }

  arguments_.reserve(64);
  append_arguments(arguments_, work, chosen);
  main_.blocks = static_cast<unsigned>(chosen.blocks);
  main_.threads = static_cast<unsigned>(chosen.threads);
  main_.shared_bytes = static_cast<unsigned>(chosen.shared_bytes);
  main_.shared_percent = static_cast<unsigned>(chosen.shared_percent);
  main_.cluster_blocks = static_cast<unsigned>(chosen.cluster_blocks);
  // Only a kernel boundary promises that the texture cache holds nothing old.
  main_.may_start_early = architecture >= 90 && work.textures.empty();
  launches_ = std::move(chosen.launches);
}

void gpu_pass::launch(cudaStream_t on) {
  if (launches_.empty()) return main_.run(on, arguments_.data());
  kernel_launch each = main_;
  for (const auto& [blocks, part] : launches_) {
    each.blocks = static_cast<unsigned>(blocks);
    std::memcpy(arguments_.data(), &part, sizeof(part));  // the arguments start with it
    each.run(on, arguments_.data());
  }
}

}  // namespace ndcuda::detail
