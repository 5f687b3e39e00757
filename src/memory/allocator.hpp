// Raw memory in each of the four spaces.
#pragma once

#include <cstddef>

#include "ndcuda/space.hpp"

namespace ndcuda::detail {

/// The block is aligned to at least 64 bytes. Throws `memory_error` when there is no room.
void* allocate_bytes(memory_kind kind, int device, std::size_t bytes);

/// Device memory is freed in stream order. The other kinds must be idle.
void free_bytes(memory_kind kind, int device, void* block) noexcept;

}  // namespace ndcuda::detail
