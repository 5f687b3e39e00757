#include "memory/managed_pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "memory/host_memory.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t managed_page_bytes = 4096;
constexpr std::size_t min_slot_bytes = 64;
constexpr std::size_t slab_bytes = 8 * max_shared_page_bytes;
constexpr std::size_t min_staggered_bytes = 2 << 20;

// Searching them must stay far quicker than asking CUDA.
constexpr std::size_t max_spare_blocks = 256;

std::size_t managed_size_class(std::size_t bytes) {
  return bytes <= max_shared_page_bytes ? std::bit_ceil(std::max(bytes, min_slot_bytes))
                                        : size_class(bytes, managed_page_bytes);
}

/// Large blocks are CUDA's own, and small ones are slots in a large one. No record is kept inside a
/// block, which the CPU may be unable to touch.
class managed_pool {
 public:
  managed_block allocate(int device, std::size_t size, const timeline* line) {
    managed_block block = size <= max_shared_page_bytes
                              ? managed_block{take_slot(device, size), size}
                              : take_block(device, size, line);
    const std::scoped_lock lock(mutex_);
    usage_.bytes_in_use += static_cast<std::int64_t>(size);
    return block;
  }

  /// A small block must be idle.
  void free(int device, managed_block block) {
    std::list<managed_block> unwanted;
    {
      const std::scoped_lock lock(mutex_);
      usage_.bytes_in_use -= static_cast<std::int64_t>(block.bytes);
      if (block.bytes <= max_shared_page_bytes) {
        return_slot(block.data, block.bytes);
      } else if (block.has_advice) {
        unwanted.push_back(std::move(block));
      } else {
        keep(std::move(block));
      }
      while (spare_.size() > max_spare_blocks || spare_bytes_ > max_spare_bytes()) {
        spare_bytes_ -= static_cast<std::int64_t>(spare_.front().bytes);
        unwanted.splice(unwanted.end(), spare_, spare_.begin());
      }
    }
    give_back(device, std::move(unwanted));
  }

  void trim(int device) {
    std::list<managed_block> unwanted;
    {
      const std::scoped_lock lock(mutex_);
      for (auto next = slabs_.begin(); next != slabs_.end();) {
        if (const auto each = next++; each->second.is_unused()) dissolve(each);
      }
      unwanted.swap(spare_);
      spare_bytes_ = 0;
    }
    give_back(device, std::move(unwanted));
  }

  pool_usage usage() {
    const std::scoped_lock lock(mutex_);
    return usage_;
  }

 private:
  struct slab {
    bool is_unused() const { return free_slots.size() == slab_bytes / slot_bytes; }

    std::size_t slot_bytes;
    std::vector<std::byte*> free_slots;
  };
  using slab_map = std::map<std::byte*, slab, std::less<>>;

  void* take_slot(int device, std::size_t size) {
    std::unique_lock lock(mutex_);
    std::set<std::byte*>& open = with_room_[size];
    if (open.empty()) {
      lock.unlock();
      auto* const first = static_cast<std::byte*>(take_block(device, slab_bytes, nullptr).data);
      slab fresh = {size, {}};
      for (std::size_t end = slab_bytes; end > 0; end -= size)
        fresh.free_slots.push_back(first + end - size);
      lock.lock();
      slabs_.emplace(first, std::move(fresh));
      open.insert(first);
    }
    std::vector<std::byte*>& slots = slabs_.at(*open.begin()).free_slots;
    std::byte* const slot = slots.back();
    slots.pop_back();
    if (slots.empty()) open.erase(open.begin());
    return slot;
  }

  // These three need the mutex held.

  void return_slot(void* data, std::size_t size) {
    auto* const slot = static_cast<std::byte*>(data);
    const auto home = std::prev(slabs_.upper_bound(slot));
    home->second.free_slots.push_back(slot);
    with_room_[size].insert(home->first);
    if (home->second.is_unused() && with_room_[size].size() > 1) dissolve(home);
  }

  void dissolve(slab_map::iterator unused) {
    with_room_[unused->second.slot_bytes].erase(unused->first);
    keep({unused->first, slab_bytes});
    slabs_.erase(unused);
  }

  void keep(managed_block block) {
    spare_bytes_ += static_cast<std::int64_t>(block.bytes);
    spare_.push_back(std::move(block));
  }

  template <class Test>
  std::optional<managed_block> take_spare(std::size_t size, const Test& is_ready) {
    const std::scoped_lock lock(mutex_);
    // The newest is the likeliest to be in a cache.
    const auto found = std::find_if(spare_.rbegin(), spare_.rend(), [&](const managed_block& each) {
      return each.bytes == size && std::ranges::all_of(each.uses, is_ready);
    });
    if (found == spare_.rend()) return std::nullopt;
    managed_block block = std::move(*found);
    spare_.erase(std::prev(found.base()));
    spare_bytes_ -= static_cast<std::int64_t>(size);
    return block;
  }

  managed_block take_block(int device, std::size_t size, const timeline* line) {
    const auto is_known_ready = [line](const moment& use) {
      return use.line.get() == line || use.line->is_known_finished(use.tick);
    };
    const auto has_finished = [](const moment& use) {
      if (use.line->has_finished(use.tick)) return true;
      use.line->cover(use.tick);  // or a stream that is never idle would never show it
      return false;
    };
    if (auto spare = take_spare(size, is_known_ready)) return *std::move(spare);
    if (auto spare = is_capturing() ? std::nullopt : take_spare(size, has_finished))
      return *std::move(spare);
    if (void* const data = take_from_cuda(device, size)) return {data, size};
    if (!is_capturing()) {
      synchronize_device(device, "waiting for memory");
      release_all_finished();
      trim(device);
      if (void* const data = take_from_cuda(device, size)) return {data, size};
    }
    throw memory_error(text("allocate: out of managed memory for ", size,
                            " bytes; ndcuda's pool holds ", usage().bytes_held));
  }

  void* take_from_cuda(int device, std::size_t size) {
    const device_guard on(device);
    void* data = nullptr;
    const std::size_t stagger = size >= min_staggered_bytes ? next_stagger() : 0;
    if (!found_room(cudaMallocManaged(&data, stagger + size, cudaMemAttachGlobal),
                    "allocating an array"))
      return nullptr;
    void* const first = static_cast<std::byte*>(data) + stagger;
    const std::scoped_lock lock(mutex_);
    usage_.bytes_held += static_cast<std::int64_t>(size);
    allocations_[first] = data;
    return first;
  }

  void give_back(int device, std::list<managed_block> blocks) {
    for (managed_block& each : blocks) {
      const auto free_block = [this, device, size = each.bytes](void* data) {
        const device_guard on(device);
        std::unique_lock lock(mutex_);
        void* const allocation = allocations_.extract(data).mapped();
        usage_.bytes_held -= static_cast<std::int64_t>(size);
        lock.unlock();
        ignore_cuda_error(cudaFree(allocation));
      };
      retire({each.data, free_block}, std::move(each.uses));
    }
  }

  std::mutex mutex_;
  std::list<managed_block> spare_;  // oldest first
  std::int64_t spare_bytes_ = 0;
  slab_map slabs_;
  std::map<std::size_t, std::set<std::byte*>> with_room_;  // by the size of their slots
  std::map<void*, void*> allocations_;                     // what CUDA gave for each block
  pool_usage usage_;
};

}  // namespace

managed_block allocate_managed(int device, std::size_t bytes, const timeline* line) {
  managed_block block =
      state_of<managed_pool>(device).allocate(device, managed_size_class(bytes), line);
  std::erase_if(block.uses,
                [](const moment& use) { return use.line->is_known_finished(use.tick); });
  return block;
}

void free_managed(int device, managed_block block) {
  auto& pool = state_of<managed_pool>(device);
  block.bytes = managed_size_class(block.bytes);
  if (block.bytes > max_shared_page_bytes || block.uses.empty())
    return pool.free(device, std::move(block));
  // Its next owner may well start on the CPU, and should not have to wait.
  const auto free_slot = [&pool, device, size = block.bytes](void* data) {
    pool.free(device, {data, size});
  };
  retire({block.data, free_slot}, std::move(block.uses));
}

void trim_managed_pool(int device) { state_of<managed_pool>(device).trim(device); }

pool_usage managed_pool_usage(int device) { return state_of<managed_pool>(device).usage(); }

}  // namespace ndcuda::detail
