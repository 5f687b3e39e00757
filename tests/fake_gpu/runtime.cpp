// A CUDA runtime and an NVRTC that do nothing, so that the whole way to a launch runs without a
// GPU. Device memory has addresses, but no bytes.
#include <cuda_runtime_api.h>
#include <nvrtc.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "plan/target.hpp"

namespace {

// These kernels must stay out of the disk cache.
const int cache_is_off =
    unsetenv("NDCUDA_CACHE_DIR") | unsetenv("XDG_CACHE_HOME") | unsetenv("HOME");

std::atomic<std::uintptr_t> next_address = std::uintptr_t{1} << 48;

template <class Handle>
cudaError_t give_address(Handle* handle, std::size_t bytes = 1) {
  *handle = reinterpret_cast<Handle>(next_address.fetch_add((bytes + 255) / 256 * 256));
  return cudaSuccess;
}

int attribute(cudaDeviceAttr which) {
  const ndcuda::detail::target& gpu = ndcuda::detail::h100;
  switch (which) {
    case cudaDevAttrComputeCapabilityMajor:
      return gpu.architecture / 10;
    case cudaDevAttrComputeCapabilityMinor:
      return gpu.architecture % 10;
    case cudaDevAttrMultiProcessorCount:
      return gpu.multiprocessors;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return gpu.threads_per_multiprocessor;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return gpu.shared_bytes_per_multiprocessor;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return gpu.shared_bytes_per_block;
    case cudaDevAttrMaxRegistersPerMultiprocessor:
      return gpu.registers_per_multiprocessor;
    case cudaDevAttrL2CacheSize:
      return static_cast<int>(gpu.l2_bytes);
    case cudaDevAttrClockRate:
      return static_cast<int>(gpu.cycles_per_second / 1e3);
    case cudaDevAttrGlobalMemoryBusWidth:
      return 5120;
    case cudaDevAttrMemoryClockRate:
      return static_cast<int>(gpu.bytes_per_second / 2e3 / 640);
    default:
      return 1;
  }
}

int launch_nothing(const void* /*config*/, void* /*kernel*/, void** /*parameters*/,
                   void** /*extra*/) {
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// readability-named-parameter)
#define SUCCEEDS(function, ...) \
  cudaError_t function(__VA_ARGS__) { return cudaSuccess; }
SUCCEEDS(cudaDeviceSynchronize)
SUCCEEDS(cudaFreeAsync, void*, cudaStream_t)
SUCCEEDS(cudaFuncGetAttributes, cudaFuncAttributes*, const void*)
SUCCEEDS(cudaKernelSetAttributeForDevice, cudaKernel_t, cudaFuncAttribute, int, int)
SUCCEEDS(cudaLibraryLoadData, cudaLibrary_t*, const void*, cudaJitOption*, void**, unsigned,
         cudaLibraryOption*, void**, unsigned)
SUCCEEDS(cudaMemPoolSetAttribute, cudaMemPool_t, cudaMemPoolAttr, void*)
SUCCEEDS(cudaStreamQuery, cudaStream_t)
SUCCEEDS(cudaStreamSynchronize, cudaStream_t)

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** found, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  const bool is_launch = std::string_view(name) == "cuLaunchKernelEx";
  *found = is_launch ? reinterpret_cast<void*>(&launch_nothing) : nullptr;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) {
  *value = attribute(which);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  return give_address(pool);
}

cudaError_t cudaMallocFromPoolAsync(void** data, std::size_t bytes, cudaMemPool_t, cudaStream_t) {
  return give_address(data, bytes);
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t, const char*) {
  return give_address(kernel);
}

cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned) {
  *data = std::calloc(bytes, 1);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void*) {
  *found = {};
  found->type = cudaMemoryTypeDevice;
  return cudaSuccess;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram*, const char*, const char*, int, const char* const*,
                               const char* const*) {
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram, int, const char* const*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcDestroyProgram(nvrtcProgram*) { return NVRTC_SUCCESS; }

#define IS_EMPTY(function)                                \
  nvrtcResult function(nvrtcProgram, std::size_t* size) { \
    *size = 0;                                            \
    return NVRTC_SUCCESS;                                 \
  }
IS_EMPTY(nvrtcGetProgramLogSize)
IS_EMPTY(nvrtcGetCUBINSize)
IS_EMPTY(nvrtcGetPTXSize)
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// readability-named-parameter)
