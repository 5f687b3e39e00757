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

/// The runtime's call is slower, but gives a thread its context if it has none.
void queue_kernel(const cudaLaunchConfig_t& config, cudaKernel_t kernel, void** parameters) {
  static auto* const launch = driver_function<decltype(cuLaunchKernelEx)>("cuLaunchKernelEx");
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  const auto [grid, block, shared_bytes, on, attributes, count] = config;
  const CUlaunchConfig own = {grid.x,
                              grid.y,
                              grid.z,
                              block.x,
                              block.y,
                              block.z,
                              static_cast<unsigned>(shared_bytes),
                              on,
                              reinterpret_cast<CUlaunchAttribute*>(attributes),
                              count};
  const CUresult status =
      launch != nullptr ? launch(&own, reinterpret_cast<CUfunction>(kernel), parameters, nullptr)
                        : CUDA_ERROR_INVALID_CONTEXT;
  if (status == CUDA_SUCCESS) return;
  // The driver's codes for the other failures are the runtime's.
  const bool lacks_context =
      status == CUDA_ERROR_INVALID_CONTEXT || status == CUDA_ERROR_CONTEXT_IS_DESTROYED;
  check_cuda(lacks_context ? cudaLaunchKernelExC(&config, kernel, parameters)
                           : static_cast<cudaError_t>(status),
             "launching a kernel");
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
