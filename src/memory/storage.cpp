#include "memory/storage.hpp"

#include <array>
#include <utility>
#include <vector>

#include "base/counters.hpp"
#include "base/integers.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "memory/device_pool.hpp"
#include "memory/host_memory.hpp"
#include "memory/retirement.hpp"

namespace ndcuda::detail {
namespace {

std::size_t block_bytes(std::int64_t bytes) {
  return static_cast<std::size_t>(round_up(bytes, storage::chunk_bytes));
}

void note_kind(memory_kind kind) {
  if (kind == memory_kind::pinned || kind == memory_kind::managed) {
    has_memory_shared_with_gpu.store(true, std::memory_order_relaxed);
  }
}

}  // namespace

constinit std::atomic<bool> has_memory_shared_with_gpu = false;

storage::storage(memory_kind kind, int device, std::int64_t bytes) : kind_(kind), device_(device) {
  if (bytes == 0) return;
  note_kind(kind);
  const auto size = static_cast<std::size_t>(bytes);
  if (kind == memory_kind::device) {
    // Not the capturing stream: the graph would own the memory, and allocate it at each replay.
    timeline& line = running_timeline(device);
    device_block block = allocate_on_device(line, block_bytes(bytes));
    bytes_ = {static_cast<std::byte*>(block.data), size};
    source_ = std::move(block.source);
    // The memory may still be in use until the stream gets here, so this counts as a write.
    uses_.add(range(), use::write, line, line.advance());
    summarise_uses();
  } else {
    bytes_ = {static_cast<std::byte*>(allocate_for_cpu(kind, block_bytes(bytes))), size};
  }
  counters.bytes_in_use.add(bytes);
}

storage::storage(memory_kind kind, int device, std::span<std::byte> bytes,
                 std::shared_ptr<const void> owner)
    : kind_(kind), is_borrowed_(true), device_(device), bytes_(bytes), owner_(std::move(owner)) {
  note_kind(kind);
}

storage::~storage() {
  try {
    release();
  } catch (const std::exception&) {
    // Destructors never throw. CUDA has failed or shut down, so the block is of no use to anyone.
  }
}

void storage::release() {
  if (bytes_.empty() || (is_borrowed_ && !owner_)) return;
  if (!is_borrowed_) counters.bytes_in_use.add(-std::ssize(bytes_));
  const std::size_t size = block_bytes(std::ssize(bytes_));
  if (kind_ == memory_kind::host) {
    if (!is_borrowed_) free_for_cpu(kind_, bytes_.data(), size);
    return;
  }
  if (is_manual()) {
    timeline& line = running_timeline(device_);
    uses_.add(range(), use::write, line, line.advance());
  }
  std::vector<moment> uses = uses_.take_last_moments();
  if (is_borrowed_) {
    retire(std::move(owner_), std::move(uses));
  } else if (kind_ == memory_kind::device) {
    free_on_device(device_, {bytes_.data(), size, std::move(source_)}, uses);
  } else {
    retire({bytes_.data(), [kind = kind_, size](void* block) { free_for_cpu(kind, block, size); }},
           std::move(uses));
  }
}

void storage::wait_on_stream(timeline& line, byte_range part, use what) {
  const std::scoped_lock lock(mutex_);
  uses_.for_each_conflict(part, what,
                          [&](const moment& when) { line.wait_for(*when.line, when.tick); });
}

void storage::remember(timeline& line, std::uint64_t tick, byte_range part, use what,
                       bool is_ordered) {
  if (is_manual() || part.is_empty()) return;
  const std::scoped_lock lock(mutex_);
  if (is_ordered) {
    uses_.add_ordered(part, what, line, tick);
  } else {
    uses_.add(part, what, line, tick);
  }
  summarise_uses();
}

void storage::follow(storage& earlier) {
  const std::scoped_lock lock(mutex_, earlier.mutex_);
  earlier.uses_.for_each_conflict(range(), use::write, [&](const moment& when) {
    uses_.add(range(), use::write, *when.line, when.tick);
  });
  summarise_uses();
}

void storage::wait_on_cpu(byte_range part, use what) {
  if (!may_be_busy(what)) return;
  std::vector<moment> conflicts;
  std::unique_lock lock(mutex_);
  uses_.for_each_conflict(part, what, [&](const moment& when) { conflicts.push_back(when); });
  if (!conflicts.empty()) {
    lock.unlock();  // other threads may go on queueing work on other parts
    for (const moment& when : conflicts) when.line->wait_on_cpu(when.tick);
    lock.lock();
  }
  uses_.forget_finished();
  summarise_uses();
}

void storage::summarise_uses() {
  only_timeline_.store(uses_.only_timeline(), std::memory_order_release);
  has_uses_.store(uses_.size() != 0, std::memory_order_release);
  has_writes_.store(uses_.has_writes(), std::memory_order_release);
}

storage_ptr make_token(int device, std::shared_ptr<const void> resource) {
  // These bytes are never touched. They only give uses a range that no array shares.
  struct holder {
    std::array<std::byte, 4> bytes;
    std::shared_ptr<const void> resource;
  };
  const auto owner = std::make_shared<holder>(holder{{}, std::move(resource)});
  return std::make_shared<storage>(memory_kind::device, device, std::span<std::byte>(owner->bytes),
                                   owner);
}

}  // namespace ndcuda::detail
