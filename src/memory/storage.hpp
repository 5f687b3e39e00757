// A block of memory, shared by the arrays, views and expressions that use it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/access_epoch.hpp"
#include "memory/managed_pages.hpp"
#include "ordering/ledger.hpp"

namespace ndcuda {
class device_allocator;
}

namespace ndcuda::detail {

/// Memory that someone else allocated.
struct borrowed_block {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner = nullptr;
  std::ptrdiff_t gpu_offset = 0;  ///< See `storage::gpu_offset`.
};

/// Any thread may use it. Work on it goes through ordering/submit.hpp, not these members.
class storage : public storage_head, public std::enable_shared_from_this<storage> {
 public:
  /// Kernels read whole aligned chunks of this many bytes, so our own blocks end on a multiple.
  static constexpr int chunk_bytes = 16;

  /// Whether another storage may come to have some of the same bytes, and must be ordered with it.
  enum class aliasing : bool { impossible, possible };

  /// Whether its first use is sure to be ordered, as a pointer's would not be. Then managed memory
  /// may come with its last owner's work on the current stream.
  enum class first_use : bool { unknown, ordered };

  /// Allocates.
  storage(memory_kind kind, int device, std::int64_t bytes, aliasing aliases,
          first_use first = first_use::unknown);

  storage(memory_kind kind, int device, borrowed_block block, aliasing aliases);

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

  /// Whether its owner could have freed the memory.
  bool may_dangle() const { return is_borrowed_ && !owner_; }

  /// What a kernel must add to an address. Some systems map registered host memory elsewhere.
  std::ptrdiff_t gpu_offset() const { return gpu_offset_; }

  bool is_exposed() const { return work_->has(ledger::exposed); }
  void expose() { work_->add(ledger::exposed); }

  /// A pointer for the array that owns it, with a count of its own. Views, exports and graphs copy
  /// that one, and whatever else keeps the storage alive takes `shared_from_this`.
  static storage_ptr new_handle(storage_ptr memory);

  /// That pointer, or `shared_from_this` if no copy is left.
  storage_ptr handle();

  /// `shared_from_this`, given any pointer to it. That takes a loop of atomic instructions.
  storage_ptr without_handle(const storage_ptr& own) {
    const bool is_handle = !own.owner_before(handle_) && !handle_.owner_before(own);
    return is_handle && behind_handle_ != nullptr ? *behind_handle_ : shared_from_this();
  }
  long handle_count() const { return handle_.use_count(); }

  /// How often an assignment has given its array other storage. A graph would miss that.
  int replacements() const { return replacements_.load(std::memory_order_relaxed); }
  void set_replacements(int count) { replacements_.store(count, std::memory_order_relaxed); }

  /// Later uses of manually ordered storage are not remembered.
  bool is_manual() const { return is_manual_.load(std::memory_order_relaxed); }
  void set_manual(bool is_on) { is_manual_.store(is_on, std::memory_order_relaxed); }

  /// These are the ledger's.
  void order_before(timeline& line, byte_range part, use what) {
    work_->order_before(line, part, what);
  }
  void remember(timeline& line, std::uint64_t tick, byte_range part, use what, bool is_ordered) {
    if (is_manual() || part.is_empty()) return;
    work_->remember(line, tick, part, what, is_ordered);
    unsettle_storages();
  }

  /// Whether `wait_on_cpu` may have anything to do.
  bool may_be_busy(use what) const {
    const bool is_idle = !work_->may_be_busy(use::write) && !work_->has(ledger::needs_idle_gpu);
    return !(is_idle && kind_ == memory_kind::host) && may_have_work(what);
  }
  void wait_on_cpu(byte_range part, use what);

  /// Whether it is managed memory that the CPU could use at once, in place of the GPU.
  bool is_ready_for_cpu(use what) const;

  managed_pages& pages() { return pages_; }

 private:
  void start_ledger(aliasing aliases);
  bool may_have_work(use what) const;
  void release();

  memory_kind kind_;
  bool is_borrowed_ = false;
  bool is_in_region_ = false;
  int device_;
  std::span<std::byte> bytes_;
  std::ptrdiff_t gpu_offset_ = 0;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<device_allocator> source_;
  std::shared_ptr<ledger> work_;
  std::weak_ptr<storage> handle_;
  const storage_ptr* behind_handle_ = nullptr;  // what that keeps alive
  managed_pages pages_;
  std::atomic<int> replacements_ = 0;
  std::atomic<bool> is_manual_ = false;
};

inline constexpr std::int64_t token_bytes = 4;

/// Storage of a few bytes that stands for a resource, and releases it after its last use.
storage_ptr make_token(int device, std::shared_ptr<const void> resource);

}  // namespace ndcuda::detail
