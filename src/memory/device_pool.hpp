// Device memory, allocated and freed in stream order.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "cuda/timeline.hpp"
#include "ndcuda/memory.hpp"

namespace ndcuda::detail {

struct device_block {
  void* data = nullptr;
  std::size_t bytes = 0;
  std::shared_ptr<device_allocator> source;  ///< Null for our own pool.
};

/// The block is ready for the stream's later work. Without room, this releases what is kept for
/// reuse, tries once more, and then throws `memory_error`.
device_block allocate_on_device(timeline& line, std::size_t bytes);

/// Frees the block after `uses`. Neither the CPU nor a stream of the user's waits for another.
void free_on_device(int device, const device_block& block, std::span<const moment> uses);

/// Waits for the GPU, and returns all unused memory to CUDA.
void trim_device_pool(int device);

pool_usage device_pool_usage(int device);

}  // namespace ndcuda::detail
