#include "cuda/launch.hpp"

#include <string>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {
namespace {

void queue_kernel(const cudaLaunchConfig_t& config, cudaKernel_t kernel, void** parameters) {
  check_cuda(cudaLaunchKernelExC(&config, kernel, parameters), "launching a kernel");
}

template <class Launch>
void with_configuration(const kernel_launch& wanted, cudaStream_t on,
                        const std::uint64_t* arguments, const Launch& launch) {
  cudaLaunchAttribute attributes[3];
  cudaLaunchConfig_t config = {
      dim3(wanted.blocks), dim3(wanted.threads), wanted.shared_bytes, on, attributes, 0};
  const auto add = [&](cudaLaunchAttributeID id) -> auto& {
    return (attributes[config.numAttrs++] = {.id = id, .pad = {}, .val = {}}).val;
  };
  if (wanted.may_start_early) {
    add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed =
        1;
  }
  if (wanted.cluster_blocks > 1)
    add(cudaLaunchAttributeClusterDimension).clusterDim = {wanted.cluster_blocks, 1, 1};
  if (wanted.shared_percent != 0) {
    add(cudaLaunchAttributePreferredSharedMemoryCarveout).sharedMemCarveout = wanted.shared_percent;
  }
  void* parameters[] = {const_cast<std::uint64_t*>(arguments)};
  launch(config, wanted.kernel, parameters);
}

}  // namespace

void count_launches(std::int64_t kernels) noexcept {
  if (!is_capturing()) counters.launches.add(kernels);
}

void launch_kernel(const cudaLaunchConfig_t& config, cudaKernel_t kernel, void** parameters) {
  const auto launch = [&] {
    queue_kernel(config, kernel, parameters);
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
  with_configuration(*this, on, arguments, launch_kernel);
}

void kernel_launch::record(cudaStream_t on, const std::uint64_t* arguments) const {
  with_configuration(*this, on, arguments, queue_kernel);
}

}  // namespace ndcuda::detail
