// Managed memory. `cudaMallocManaged` takes as long as fifty launches, and `cudaFree` waits for the
// whole GPU, so blocks are kept.
#pragma once

#include <cstddef>
#include <vector>

#include "ndcuda/memory.hpp"
#include "ordering/use_list.hpp"

namespace ndcuda::detail {

/// Blocks of up to this size share their pages with others.
inline constexpr std::size_t max_shared_page_bytes = 32 << 10;

struct managed_block {
  void* data = nullptr;
  std::size_t bytes = 0;
  std::vector<moment> uses = {};  ///< Work on it that may not have finished.
  byte_range on_gpu = {};         ///< What was last sent to the GPU, and should still be there.
  bool has_advice = false;        ///< Then nobody else may have it.
};

/// The block is idle, unless `line` is given: then it may have uses on that stream. Without room,
/// this releases what is kept, tries once more, and then throws `memory_error`.
managed_block allocate_managed(int device, std::size_t bytes, const timeline* line);

/// It never waits.
void free_managed(int device, managed_block block);

/// Returns all that is unused to CUDA, once it is idle.
void trim_managed_pool(int device);

pool_usage managed_pool_usage(int device);

}  // namespace ndcuda::detail
