#include "cuda/launch.hpp"

#include <cuda.h>

#include <string>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "cuda/driver.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {
namespace {

CUlaunchConfig for_driver(const cudaLaunchConfig_t& config) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  return {.gridDimX = config.gridDim.x,
          .gridDimY = config.gridDim.y,
          .gridDimZ = config.gridDim.z,
          .blockDimX = config.blockDim.x,
          .blockDimY = config.blockDim.y,
          .blockDimZ = config.blockDim.z,
          .sharedMemBytes = static_cast<unsigned>(config.dynamicSmemBytes),
          .hStream = config.stream,
          .attrs = reinterpret_cast<CUlaunchAttribute*>(config.attrs),
          .numAttrs = config.numAttrs};
}

/// The driver's call is quicker. Where it fails, the runtime's gives a new thread its context, or
/// says what else is wrong.
void queue_kernel(const cudaLaunchConfig_t& config, cudaKernel_t kernel, void** parameters) {
  static auto* const launch = driver_function<decltype(cuLaunchKernelEx)>("cuLaunchKernelEx");
  const CUlaunchConfig own = for_driver(config);
  if (launch != nullptr &&
      launch(&own, reinterpret_cast<CUfunction>(kernel), parameters, nullptr) == CUDA_SUCCESS)
    return;
  check_cuda(cudaLaunchKernelExC(&config, kernel, parameters), "launching a kernel");
}

/// Earlier work, such as the user's own kernels, must not be blamed on this one.
[[gnu::noinline]] void run_kernel_alone(const cudaLaunchConfig_t& config, cudaKernel_t kernel,
                                        void** parameters) {
  check_cuda(cudaStreamSynchronize(config.stream), "work queued before a statement");
  const char* name = nullptr;
  check_cuda(cudaFuncGetName(&name, kernel), "cudaFuncGetName");
  const std::string running = text("running kernel ", name);
  queue_kernel(config, kernel, parameters);
  count_launches();
  check_cuda(cudaStreamSynchronize(config.stream), running.c_str());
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
  if (checks_each_launch() && !is_capturing()) return run_kernel_alone(config, kernel, parameters);
  queue_kernel(config, kernel, parameters);
  count_launches();
}

void kernel_launch::run(cudaStream_t on, const std::uint64_t* arguments) const {
  with_configuration(*this, on, arguments, launch_kernel);
}

void kernel_launch::record(cudaStream_t on, const std::uint64_t* arguments) const {
  with_configuration(*this, on, arguments, queue_kernel);
}

}  // namespace ndcuda::detail
