#include "memory/storage.hpp"

#include <array>
#include <utility>
#include <vector>

#include "base/counters.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/managed_access.hpp"
#include "memory/device_pool.hpp"
#include "memory/host_memory.hpp"
#include "memory/managed_pool.hpp"
#include "memory/recent_blocks.hpp"
#include "ordering/regions.hpp"
#include "ordering/retirement.hpp"

namespace ndcuda::detail {
namespace {

/// Whether its block may come from, and go to, memory/recent_blocks.hpp.
bool is_recyclable(memory_kind kind, std::size_t bytes) {
  return (kind == memory_kind::host || kind == memory_kind::managed) &&
         bytes <= max_recent_block_bytes;
}

std::size_t padded_bytes(memory_kind kind, std::size_t bytes) {
  // Blocks for the CPU start on cache lines anyway.
  const std::size_t unit = kind == memory_kind::device ? storage::chunk_bytes : 64;
  return (bytes + unit - 1) & ~(unit - 1);
}

}  // namespace

storage::storage(memory_kind kind, int device, std::int64_t bytes, aliasing aliases,
                 first_use first)
    : kind_(kind), device_(device) {
  if (bytes == 0) {
    start_ledger(aliases);
    return;
  }
  const auto size = static_cast<std::size_t>(bytes);
  const std::size_t padded = padded_bytes(kind, size);
  const bool is_small = is_recyclable(kind, size);
  if (is_small) aliases = aliasing::possible;
  if (recent_block kept = is_small ? take_recent_block(kind, device, padded) : recent_block{};
      kept.data != nullptr) {
    bytes_ = {kept.data, size};
    work_ = std::move(kept.work);
    is_in_region_ = true;
  } else if (kind == memory_kind::device) {
    // Not the capturing stream: the graph would own the memory, and allocate it at each replay.
    timeline& line = running_timeline(device);
    device_block block = allocate_on_device(line, padded);
    bytes_ = {static_cast<std::byte*>(block.data), size};
    source_ = std::move(block.source);
    start_ledger(aliases);
    // The memory may still be in use until the stream gets here, so this counts as a write.
    remember(line, line.advance(), range(), use::write, false);
  } else if (kind == memory_kind::managed) {
    const managed_block block = allocate_managed(
        device, padded, first == first_use::ordered ? &running_timeline(device) : nullptr);
    bytes_ = {static_cast<std::byte*>(block.data), size};
    start_ledger(aliases);
    for (const moment& each : block.uses)
      remember(*each.line, each.tick, range(), use::write, false);
    if (size > max_shared_page_bytes && !work_->has(ledger::needs_idle_gpu))
      pages_.start_following(block.on_gpu);
  } else {
    bytes_ = {static_cast<std::byte*>(allocate_for_cpu(kind, padded)), size};
    start_ledger(aliases);
  }
  counters.bytes_in_use.add(bytes);
}

storage::storage(memory_kind kind, int device, borrowed_block block, aliasing aliases)
    : kind_(kind),
      is_borrowed_(true),
      device_(device),
      bytes_(block.bytes),
      gpu_offset_(block.gpu_offset),
      owner_(std::move(block.owner)) {
  start_ledger(aliases);
  expose();
}

void storage::start_ledger(aliasing aliases) {
  const bool needs_idle_gpu =
      kind_ == memory_kind::managed && !bytes_.empty() && !shares_managed_memory(device_);
  is_in_region_ = aliases == aliasing::possible && !bytes_.empty();
  byte_range block = range();
  if (!is_borrowed_) block.end = block.begin + padded_bytes(kind_, bytes_.size());
  work_ = is_in_region_ ? join_region(block) : std::make_shared<ledger>();
  if (needs_idle_gpu) work_->add(ledger::needs_idle_gpu);
}

storage::~storage() {
  try {
    release();
  } catch (const std::exception&) {
    // Destructors never throw. CUDA has failed or shut down, so the block is of no use to anyone.
  }
}

void storage::release() {
  const std::size_t size = padded_bytes(kind_, bytes_.size());
  if (!is_borrowed_ && !bytes_.empty()) {
    counters.bytes_in_use.add(-std::ssize(bytes_));
    if (is_recyclable(kind_, bytes_.size()) && !is_manual() && work_->is_as_new())
      return keep_recent_block({bytes_.data(), size, kind_, device_, std::move(work_)});
  }
  if (is_in_region_) leave_region(range(), is_borrowed_ && !has_lost_gpu_to_fork());
  if (bytes_.empty() || (is_borrowed_ && !owner_)) return;
  if (kind_ == memory_kind::host) {
    if (!is_borrowed_) free_for_cpu(kind_, bytes_.data(), size);
    return;
  }
  if (has_lost_gpu_to_fork()) return;  // the memory is the parent's
  if (is_manual()) {
    timeline& line = running_timeline(device_);
    work_->remember(line, line.advance(), range(), use::write, false);
  }
  std::vector<moment> uses = work_->last_uses(range());
  if (is_borrowed_) {
    retire(std::move(owner_), std::move(uses));
  } else if (kind_ == memory_kind::device) {
    free_on_device(device_, {bytes_.data(), size, std::move(source_)}, uses);
  } else if (kind_ == memory_kind::managed) {
    free_managed(device_,
                 {bytes_.data(), size, std::move(uses), pages_.on_gpu(), pages_.has_advice()});
  } else {
    const auto free_block = [device = device_, size](void* block) {
      const device_guard on(device);
      free_for_cpu(memory_kind::pinned, block, size);
    };
    retire({bytes_.data(), free_block}, std::move(uses));
  }
}

storage_ptr storage::new_handle(storage_ptr memory) {
  storage& self = *memory;
  if (storage_ptr living = self.handle_.lock()) return living;
  auto keeper = std::make_shared<storage_ptr>(std::move(memory));
  self.behind_handle_ = keeper.get();
  storage_ptr made(std::move(keeper), &self);
  self.handle_ = made;
  return made;
}

storage_ptr storage::handle() {
  const storage_ptr held = handle_.lock();
  return held ? held : shared_from_this();
}

bool storage::may_have_work(use what) const {
  if (has_lost_gpu_to_fork()) return kind_ != memory_kind::host;
  return work_->may_be_busy(what) || pages_.is_any_on_gpu() ||
         (work_->has(ledger::needs_idle_gpu) && may_any_gpu_be_busy());
}

// Other code's kernels may be ordered with ours by their stream alone. Where they keep the CPU from
// all managed memory, they need not even use this storage.
bool storage::is_ready_for_cpu(use what) const {
  if (kind_ != memory_kind::managed || is_manual() || is_exposed() ||
      work_->has(ledger::needs_idle_gpu) || has_lost_gpu_to_fork()) {
    return false;
  }
  // Otherwise one result of the GPU's could keep all later math on it there.
  if (bytes_.size() <= max_shared_page_bytes && work_->may_be_busy(what)) work_->forget_finished();
  return !work_->may_be_busy(what);
}

void storage::wait_on_cpu(byte_range part, use what) {
  if (!may_be_busy(what)) return;
  refuse_after_fork();
  if (work_->has(ledger::needs_idle_gpu)) wait_for_every_gpu();
  work_->wait_on_cpu(part, what);
  pages_.note_cpu_use();
}

storage_ptr make_token(int device, std::shared_ptr<const void> resource) {
  // These bytes are never touched. They only give uses a range that no array shares.
  struct holder {
    std::array<std::byte, token_bytes> bytes;
    std::shared_ptr<const void> resource;
  };
  const auto owner = std::make_shared<holder>(holder{{}, std::move(resource)});
  return std::make_shared<storage>(memory_kind::device, device, borrowed_block{owner->bytes, owner},
                                   storage::aliasing::impossible);
}

}  // namespace ndcuda::detail
