// The few calls that the CUDA runtime lacks. Looking them up keeps the driver out of the link.
#pragma once

#include "cuda/device.hpp"

namespace ndcuda::detail {

/// Null if the driver lacks it. Every driver that the library accepts has those that it asks for.
template <class Function>
Function* driver_function(const char* name) {
  constexpr unsigned interface_version = 12050;
  void* found = nullptr;
  ignore_cuda_error(cudaGetDriverEntryPointByVersion(name, &found, interface_version,
                                                     cudaEnableDefault, nullptr));
  return reinterpret_cast<Function*>(found);
}

}  // namespace ndcuda::detail
