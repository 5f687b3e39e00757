// The GPU, and counters of what the library has done.
#pragma once

#include <cstdint>

namespace ndcuda {

/// Whether there is a driver and a GPU. Never throws.
bool gpu_available() noexcept;

/// Waits for all work on the current GPU, and throws `cuda_error` if some of it failed. Does
/// nothing without a GPU. Memory that was dropped while in use is released before this returns.
void synchronize();

/// Totals over all threads since the process started. Read them before and after a piece of code.
struct statistics {
  /// Kernels run on the GPU, those of each replayed graph included, and passes run on the CPU.
  /// Outside a graph, a call into cuBLAS, cuSOLVER or cuFFT counts as one.
  std::int64_t launches = 0;
  std::int64_t compilations = 0;     ///< Kernels compiled.
  std::int64_t cache_hits = 0;       ///< Kernels found already loaded.
  std::int64_t disk_cache_hits = 0;  ///< Kernels loaded from the disk cache.
  std::int64_t temporaries = 0;      ///< Arrays that statements allocated for their own use.
  std::int64_t bytes_in_use = 0;     ///< Held by arrays right now, in all four spaces.
  std::int64_t bytes_to_device = 0;  ///< Transferred from the CPU to the GPU.
  std::int64_t bytes_to_host = 0;    ///< Transferred from the GPU to the CPU.
  std::int64_t events = 0;           ///< CUDA events recorded to keep streams in order.
};

/// The counters as they are now. It does not wait for the GPU.
statistics stats() noexcept;

}  // namespace ndcuda
