// Reaches an array's elements from the CPU without the library, whose results are being checked.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "cases/cases.hpp"

namespace bench {

/// Throws unless `status` is success.
void check_cuda(cudaError_t status, const char* call);

/// Dense elements on either processor.
struct buffer {
  void* data = nullptr;
  index bytes = 0;
  bool on_gpu = false;

  /// `produce` fills `bytes` bytes of the CPU's memory, which become the contents.
  void write(const std::function<void(void*)>& produce) const;

  /// Waits for the contents. The pointer is good until the next read or write of any buffer.
  const void* read() const;

  /// Sets every bit, which makes floating elements NaN.
  void poison() const;
};

}  // namespace bench
