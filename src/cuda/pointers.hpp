// What CUDA knows about an address.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/device.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

struct pointer_place {
  memory_kind kind;  ///< Host, if CUDA does not know the address.
  int device = 0;
  std::ptrdiff_t gpu_offset = 0;  ///< From the address to the one that kernels must use.
};

/// It starts CUDA.
inline pointer_place place_of_pointer(const void* data, const char* operation) {
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, data), operation);
  const bool is_mapped = found.type == cudaMemoryTypeHost && found.devicePointer != nullptr;
  return {found.type == cudaMemoryTypeDevice    ? memory_kind::device
          : found.type == cudaMemoryTypeManaged ? memory_kind::managed
          : found.type == cudaMemoryTypeHost    ? memory_kind::pinned
                                                : memory_kind::host,
          found.device,
          is_mapped ? reinterpret_cast<std::intptr_t>(found.devicePointer) -
                          reinterpret_cast<std::intptr_t>(data)
                    : 0};
}

}  // namespace ndcuda::detail
