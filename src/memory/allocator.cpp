#include "memory/allocator.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <limits>
#include <mutex>

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t pitch_alignment = 512;
constexpr std::size_t huge_page = std::size_t{2} << 20;

// The pool is private because changing the default pool's threshold would affect other libraries.
cudaMemPool_t create_pool(int device) {
  int is_supported = 0;
  check_cuda(cudaDeviceGetAttribute(&is_supported, cudaDevAttrMemoryPoolsSupported, device),
             "cudaDeviceGetAttribute");
  if (is_supported == 0) return nullptr;

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t pool = nullptr;
  check_cuda(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t keep_everything = std::numeric_limits<std::uint64_t>::max();
  check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything),
             "cudaMemPoolSetAttribute");
  return pool;
}

/// Null on a GPU that has no pools.
cudaMemPool_t pool_of(int device) {
  struct slot {
    std::once_flag created;
    cudaMemPool_t pool = nullptr;
  };
  // Never destroyed, since arrays in statics may outlive it.
  static auto* const slots = new slot[static_cast<std::size_t>(device_count())];
  std::call_once(slots[device].created, [device] { slots[device].pool = create_pool(device); });
  return slots[device].pool;
}

cudaError_t allocate_on_device(void** block, int device, std::size_t bytes) {
  cudaMemPool_t pool = pool_of(device);
  if (pool == nullptr) return cudaMalloc(block, bytes);
  const cudaError_t status = cudaMallocFromPoolAsync(block, bytes, pool, current_stream());
  if (status != cudaErrorMemoryAllocation) return status;

  // Frees that are still queued count as live, and what the pool keeps may be in pieces.
  ignore_cuda_error(status);
  check_cuda(cudaDeviceSynchronize(), "waiting for memory");
  check_cuda(cudaMemPoolTrimTo(pool, 0), "cudaMemPoolTrimTo");
  const cudaError_t retried = cudaMallocFromPoolAsync(block, bytes, pool, current_stream());
  if (retried != cudaSuccess) ignore_cuda_error(cudaMemPoolTrimTo(pool, 0));
  return retried;
}

void* allocate_on_host(std::size_t bytes) {
  const bool is_large = bytes >= 2 * huge_page;
  const std::size_t alignment = is_large                  ? huge_page
                                : bytes > pitch_alignment ? pitch_alignment
                                                          : 64;
  void* block = nullptr;
  if (posix_memalign(&block, alignment, bytes) != 0) return nullptr;
  if (is_large) madvise(block, bytes, MADV_HUGEPAGE);  // page faults dominate a first write
  return block;
}

}  // namespace

void* allocate_bytes(memory_kind kind, int device, std::size_t bytes) {
  void* block = nullptr;
  cudaError_t status = cudaSuccess;
  switch (kind) {
    case memory_kind::host:
      block = allocate_on_host(bytes);
      break;
    case memory_kind::device: {
      const device_guard on(device);
      status = allocate_on_device(&block, device, bytes);
      break;
    }
    case memory_kind::pinned:
      status = cudaHostAlloc(&block, bytes, cudaHostAllocPortable);
      break;
    case memory_kind::managed:
      status = cudaMallocManaged(&block, bytes, cudaMemAttachGlobal);
      break;
  }
  if (status != cudaErrorMemoryAllocation) check_cuda(status, "allocating an array");
  if (status != cudaSuccess || block == nullptr) {
    ignore_cuda_error(status);
    throw memory_error(text("allocate: out of ", kind, " memory for ", bytes, " bytes"));
  }
  return block;
}

void free_bytes(memory_kind kind, int device, void* block) noexcept {
  if (kind == memory_kind::host) {
    std::free(block);
  } else if (kind == memory_kind::pinned) {
    ignore_cuda_error(cudaFreeHost(block));
  } else if (kind == memory_kind::device && pool_of(device) != nullptr) {
    const device_guard on(device);
    ignore_cuda_error(cudaFreeAsync(block, current_stream()));
  } else {
    ignore_cuda_error(cudaFree(block));
  }
}

}  // namespace ndcuda::detail
