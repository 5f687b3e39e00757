#include "cuda/launch.hpp"

#include <string>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

void count_launches(std::int64_t kernels) noexcept {
  if (!is_capturing()) counters.launches.add(kernels);
}

void launch_kernel(const cudaLaunchConfig_t& config, cudaKernel_t kernel, void** parameters) {
  const auto launch = [&] {
    check_cuda(cudaLaunchKernelExC(&config, kernel, parameters), "launching a kernel");
    count_launches();
  };
  if (!checks_each_launch() || is_capturing()) {
    launch();
    return;
  }
  // Earlier work, such as the user's own kernels, must not be blamed on this one.
  check_cuda(cudaStreamSynchronize(config.stream), "work queued before a statement");
  const char* name = nullptr;
  check_cuda(cudaFuncGetName(&name, kernel), "cudaFuncGetName");
  const std::string running = text("running kernel ", name);
  launch();
  check_cuda(cudaStreamSynchronize(config.stream), running.c_str());
}

void kernel_launch::run(cudaStream_t on, const std::uint64_t* arguments) const {
  cudaLaunchAttribute attributes[3];
  cudaLaunchConfig_t config = {dim3(blocks), dim3(threads), shared_bytes, on, attributes, 0};
  const auto add = [&](cudaLaunchAttributeID id) -> auto& {
    return (attributes[config.numAttrs++] = {.id = id, .pad = {}, .val = {}}).val;
  };
  if (may_start_early) {
    add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed =
        1;
  }
  if (cluster_blocks > 1)
    add(cudaLaunchAttributeClusterDimension).clusterDim = {cluster_blocks, 1, 1};
  if (shared_percent != 0) {
    add(cudaLaunchAttributePreferredSharedMemoryCarveout).sharedMemCarveout = shared_percent;
  }
  void* parameters[] = {const_cast<std::uint64_t*>(arguments)};
  launch_kernel(config, kernel, parameters);
}

}  // namespace ndcuda::detail
