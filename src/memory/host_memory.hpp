// Raw host and pinned memory. Pinned memory is pooled.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ndcuda/memory.hpp"

namespace ndcuda::detail {

/// The block is aligned to at least 64 bytes. Throws `memory_error` when there is no room.
void* allocate_for_cpu(memory_kind kind, std::size_t bytes);

/// The block must be idle.
void free_for_cpu(memory_kind kind, void* block, std::size_t bytes) noexcept;

/// The bytes to skip at the start of a block on huge pages. Intel's processors hold a load back
/// behind a store with the same low 20 address bits, which slows a stencil between two blocks that
/// start alike five times.
std::size_t next_stagger() noexcept;

/// Eight sizes to each doubling, so at most an eighth is wasted.
std::size_t size_class(std::size_t bytes, std::size_t min_step);

/// What a pool may keep unused of the machine's memory.
std::int64_t max_spare_bytes();

void trim_pinned_pool() noexcept;

pool_usage pinned_pool_usage();

}  // namespace ndcuda::detail
