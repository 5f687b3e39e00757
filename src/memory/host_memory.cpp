#include "memory/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t pitch_alignment = 512;
constexpr std::size_t huge_page = std::size_t{2} << 20;

bool gets_huge_pages(std::size_t bytes) { return bytes >= 2 * huge_page; }

void* allocate_pageable(std::size_t bytes) {
  void* block = nullptr;
  if (!gets_huge_pages(bytes)) {
    const std::size_t alignment = bytes > pitch_alignment ? pitch_alignment : 64;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : nullptr;
  }
  const std::size_t stagger = next_stagger();
  if (posix_memalign(&block, huge_page, stagger + bytes) != 0) return nullptr;
  madvise(block, stagger + bytes, MADV_HUGEPAGE);  // page faults dominate a first write
  return static_cast<std::byte*>(block) + stagger;
}

void free_pageable(void* data, std::size_t bytes) {
  const std::size_t stagger =
      gets_huge_pages(bytes) ? reinterpret_cast<std::uintptr_t>(data) % huge_page : 0;
  std::free(static_cast<std::byte*>(data) - stagger);
}

std::int64_t physical_bytes() {
  static const std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return bytes;
}

/// Pinning takes far longer than the transfer that it is for, and unpinning waits for the GPU.
class pinned_pool {
 public:
  void* allocate(std::size_t bytes) {
    const std::int64_t size = size_of_block(bytes);
    if (void* const block = take_spare(size)) return block;
    release_all_finished();
    if (void* const block = take_spare(size)) return block;
    if (size > physical_bytes()) return nullptr;  // CUDA would first pin all that there is
    if (void* const block = pin(size)) return block;
    if (is_capturing()) return nullptr;
    synchronize_device(current_device(), "waiting for memory");
    release_all_finished();
    trim();
    return pin(size);
  }

  void free(void* block, std::size_t bytes) {
    const std::int64_t size = size_of_block(bytes);
    {
      const std::scoped_lock lock(mutex_);
      usage_.bytes_in_use -= size;
      // What is pinned cannot be paged out, so the pool must leave most memory to others.
      if (usage_.bytes_held - usage_.bytes_in_use <= max_spare_bytes()) {
        spare_.emplace(size, block);
        return;
      }
      usage_.bytes_held -= size;
    }
    ignore_cuda_error(cudaFreeHost(block));
  }

  void trim() noexcept {
    std::multimap<std::int64_t, void*> unused;
    {
      const std::scoped_lock lock(mutex_);
      unused.swap(spare_);
      usage_.bytes_held = usage_.bytes_in_use;
    }
    for (const auto& [size, block] : unused) ignore_cuda_error(cudaFreeHost(block));
  }

  pool_usage usage() {
    const std::scoped_lock lock(mutex_);
    return usage_;
  }

 private:
  static std::int64_t size_of_block(std::size_t bytes) {
    return static_cast<std::int64_t>(size_class(bytes, pitch_alignment));
  }

  void* take_spare(std::int64_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = spare_.find(size);
    if (found == spare_.end()) return nullptr;
    usage_.bytes_in_use += size;
    return spare_.extract(found).mapped();
  }

  void* pin(std::int64_t size) {
    void* block = nullptr;
    const cudaError_t status =
        cudaHostAlloc(&block, static_cast<std::size_t>(size), cudaHostAllocPortable);
    if (!found_room(status, "allocating an array")) return nullptr;
    const std::scoped_lock lock(mutex_);
    usage_.bytes_in_use += size;
    usage_.bytes_held += size;
    return block;
  }

  std::mutex mutex_;
  std::multimap<std::int64_t, void*> spare_;
  pool_usage usage_;
};

// Never destroyed, since arrays in statics may outlive it.
pinned_pool& pinned() {
  static auto* const pool = new pinned_pool;
  return *pool;
}

}  // namespace

void* allocate_for_cpu(memory_kind kind, std::size_t bytes) {
  void* const block =
      kind == memory_kind::host ? allocate_pageable(bytes) : pinned().allocate(bytes);
  if (block != nullptr) return block;
  std::string message = text("allocate: out of ", kind, " memory for ", bytes, " bytes");
  if (kind == memory_kind::pinned) {
    message += text("; the machine has ", physical_bytes(), " bytes, and ndcuda's pool holds ",
                    pinned().usage().bytes_held);
  }
  throw memory_error(message);
}

void free_for_cpu(memory_kind kind, void* block, std::size_t bytes) noexcept {
  if (kind == memory_kind::host) {
    free_pageable(block, bytes);
  } else {
    pinned().free(block, bytes);
  }
}

std::size_t next_stagger() noexcept {
  static constinit std::atomic<std::size_t> count = 0;
  return count.fetch_add(1, std::memory_order_relaxed) % 31 * (4096 + pitch_alignment);
}

std::size_t size_class(std::size_t bytes, std::size_t min_step) {
  const std::size_t step = std::max(min_step, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

std::int64_t max_spare_bytes() { return physical_bytes() / 8; }

void trim_pinned_pool() noexcept { pinned().trim(); }

pool_usage pinned_pool_usage() { return pinned().usage(); }

}  // namespace ndcuda::detail
