// What CUDA knows about an address.
#pragma once

#include "cuda/device.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

struct pointer_place {
  memory_kind kind;  ///< Host, if CUDA does not know the address.
  int device;
};

/// It starts CUDA.
inline pointer_place place_of_pointer(const void* data, const char* operation) {
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, data), operation);
  return {found.type == cudaMemoryTypeDevice    ? memory_kind::device
          : found.type == cudaMemoryTypeManaged ? memory_kind::managed
          : found.type == cudaMemoryTypeHost    ? memory_kind::pinned
                                                : memory_kind::host,
          found.device};
}

}  // namespace ndcuda::detail
