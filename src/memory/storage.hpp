// A block of memory, shared by the arrays, views and expressions that use it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

enum class use : std::uint8_t { read, write };

class storage {
 public:
  /// Kernels read whole aligned chunks of this many bytes, so our own blocks end on a multiple.
  static constexpr int chunk_bytes = 16;

  /// Allocates.
  storage(memory_kind kind, int device, std::int64_t bytes);

  /// Borrows.
  storage(memory_kind kind, int device, std::span<std::byte> bytes,
          std::shared_ptr<const void> owner);

  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;
  ~storage();

  memory_kind kind() const { return kind_; }
  int device() const { return device_; }
  std::span<std::byte> bytes() const { return bytes_; }
  bool is_borrowed() const { return is_borrowed_; }

  /// Expressions compare this with what it was when they were written.
  std::uint64_t write_count() const { return writes_.load(std::memory_order_relaxed); }

  /// Every kernel, CPU pass and copy reports here, once it is queued or done.
  void record(use what, bool on_gpu) {
    if (what == use::write) writes_.fetch_add(1, std::memory_order_relaxed);
    if (on_gpu && is_seen_outside_stream()) queued_.fetch_add(1, std::memory_order_release);
  }

  /// Waits for the GPU work on this block that stream order does not already cover.
  void wait_until_idle();

 private:
  bool is_seen_outside_stream() const { return kind_ != memory_kind::device || owner_; }

  memory_kind kind_;
  bool is_borrowed_ = false;
  int device_;
  std::span<std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  std::atomic<std::uint64_t> writes_ = 0;
  std::atomic<std::uint64_t> queued_ = 0;
  std::atomic<std::uint64_t> finished_ = 0;
};

}  // namespace ndcuda::detail
