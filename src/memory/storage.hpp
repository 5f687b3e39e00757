// A block of memory, shared by the arrays, views and expressions that use it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "memory/use_list.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda {
class device_allocator;
}

namespace ndcuda::detail {

/// Any thread may use it. Work on it goes through memory/submit.hpp, not these members.
class storage : public std::enable_shared_from_this<storage> {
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
  byte_range range() const {
    const auto first = reinterpret_cast<std::uintptr_t>(bytes_.data());
    return {first, first + bytes_.size()};
  }
  bool is_borrowed() const { return is_borrowed_; }

  /// Expressions compare this with what it was when they were written.
  std::uint64_t write_count() const { return writes_.load(std::memory_order_relaxed); }

  void count_write() { writes_.fetch_add(1, std::memory_order_relaxed); }

  /// Later uses of manually ordered storage are not remembered.
  bool is_manual() const { return is_manual_.load(std::memory_order_relaxed); }
  void set_manual(bool is_on) { is_manual_.store(is_on, std::memory_order_relaxed); }

  /// Makes a stream wait for the queued work that conflicts with a use.
  void order_before(timeline& line, byte_range part, use what) {
    if (only_timeline_.load(std::memory_order_acquire) != &line) wait_on_stream(line, part, what);
  }

  /// Remembers a use that has been queued. `is_ordered` says that `order_before` preceded it.
  void remember(timeline& line, std::uint64_t tick, byte_range part, use what, bool is_ordered);

  /// Counts the work queued on another storage of the same bytes as writes of this one.
  void follow(storage& earlier);

  /// Whether any queued work could conflict with a use.
  bool may_be_busy(use what) const {
    return (what == use::write ? has_uses_ : has_writes_).load(std::memory_order_acquire);
  }

  void wait_on_cpu(byte_range part, use what);

 private:
  void wait_on_stream(timeline& line, byte_range part, use what);
  void summarise_uses();
  void release();

  memory_kind kind_;
  bool is_borrowed_ = false;
  int device_;
  std::span<std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<device_allocator> source_;
  std::atomic<std::uint64_t> writes_ = 0;
  std::atomic<bool> is_manual_ = false;

  std::mutex mutex_;
  use_list uses_;
  // Summaries of `uses_`, which spare the common cases the lock.
  std::atomic<const timeline*> only_timeline_ = nullptr;
  std::atomic<bool> has_uses_ = false;
  std::atomic<bool> has_writes_ = false;
};

/// Storage of a few bytes that stands for a resource, and releases it after its last use.
storage_ptr make_token(int device, std::shared_ptr<const void> resource);

}  // namespace ndcuda::detail
