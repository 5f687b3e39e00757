// Each thread keeps the last few small blocks of host or managed memory that it has dropped, still
// in their regions. Making all that anew would take longer than a small statement.
#pragma once

#include <cstddef>
#include <memory>

#include "ordering/ledger.hpp"

namespace ndcuda::detail {

inline constexpr std::size_t max_recent_block_bytes = 32 << 10;

/// It is idle, and the only member of its region.
struct recent_block {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  memory_kind kind = memory_kind::host;
  int device = 0;
  std::shared_ptr<ledger> work;
};

/// Its `data` is null if there is none.
recent_block take_recent_block(memory_kind kind, int device, std::size_t bytes) noexcept;

/// It may free an older one.
void keep_recent_block(recent_block block);

/// Frees the calling thread's.
void free_recent_blocks();

}  // namespace ndcuda::detail
