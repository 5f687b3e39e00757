// Raw memory that the CPU can reach: host, pinned and managed. Pinned memory is pooled.
#pragma once

#include <cstddef>

#include "ndcuda/memory.hpp"

namespace ndcuda::detail {

/// The block is aligned to at least 64 bytes. Throws `memory_error` when there is no room.
void* allocate_for_cpu(memory_kind kind, std::size_t bytes);

/// The block must be idle.
void free_for_cpu(memory_kind kind, void* block, std::size_t bytes) noexcept;

void trim_pinned_pool() noexcept;

pool_usage pinned_pool_usage();

}  // namespace ndcuda::detail
