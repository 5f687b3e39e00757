#include "memory/device_pool.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"

namespace ndcuda::detail {
namespace {

// CUDA's pool takes over a microsecond for an allocation and its free, a third of a launch. A few
// small blocks are therefore kept for the stream that freed them.
constexpr std::size_t max_cached_blocks = 32;
constexpr std::size_t max_cached_block_bytes = std::size_t{1} << 20;

struct cached_block {
  void* data;
  std::size_t bytes;
  moment freed;
};

struct pool_state {
  std::once_flag created;
  cudaMemPool_t pool = nullptr;  // stays null on a GPU that has no pools
  counter bytes_in_use;
  std::mutex mutex;  // for the rest
  std::shared_ptr<device_allocator> user_allocator;
  std::vector<cached_block> cache;  // oldest first
  std::shared_ptr<timeline> freeing_line;
};

// The pool is private because changing the default pool's threshold would affect other libraries.
cudaMemPool_t create_pool(int device) {
  if (attribute_of(device, cudaDevAttrMemoryPoolsSupported) == 0) return nullptr;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t pool = nullptr;
  check_cuda(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t keep_everything = std::numeric_limits<std::uint64_t>::max();
  check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything),
             "cudaMemPoolSetAttribute");
  return pool;
}

pool_state& pool_of(int device) {
  auto& state = state_of<pool_state>(device);
  std::call_once(state.created, [&] { state.pool = create_pool(device); });
  return state;
}

void* allocate_from_user(device_allocator& source, std::size_t bytes, cudaStream_t on) {
  void* data = nullptr;
  try {
    data = source.allocate(bytes, on);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  if (reinterpret_cast<std::uintptr_t>(data) % 16 == 0) return data;
  source.deallocate(data, bytes, on);
  throw memory_error(
      text("allocate: the device allocator returned ", data, ", which is not aligned to 16 bytes"));
}

/// Null if there is no room.
void* try_allocate(const pool_state& state, const device_block& block, cudaStream_t on) {
  if (block.source) return allocate_from_user(*block.source, block.bytes, on);
  void* data = nullptr;
  const cudaError_t status = state.pool == nullptr
                                 ? cudaMalloc(&data, block.bytes)
                                 : cudaMallocFromPoolAsync(&data, block.bytes, state.pool, on);
  return found_room(status, "allocating an array") ? data : nullptr;
}

void* allocate_or_throw(const pool_state& state, const device_block& block, const timeline& line) {
  const device_guard on(line.device());
  if (void* const data = try_allocate(state, block, line.handle())) return data;
  trim_device_pool(line.device());
  if (void* const data = try_allocate(state, block, line.handle())) return data;
  // A failed attempt can leave the pool holding all that it could get.
  if (state.pool != nullptr) ignore_cuda_error(cudaMemPoolTrimTo(state.pool, 0));
  const pool_usage usage = device_pool_usage(line.device());
  throw memory_error(text("allocate: out of device memory for ", block.bytes, " bytes; GPU ",
                          line.device(), " has ", device(line.device()).free_bytes(),
                          " bytes free, and ndcuda's pool holds ", usage.bytes_held, ", of which ",
                          usage.bytes_in_use, " are in use",
                          block.source ? "; the request went to your device allocator" : ""));
}

/// A stream that may be touched now, and whose next work follows `uses`.
timeline& timeline_after(pool_state& state, int device, std::span<const moment> uses) {
  timeline& here = running_timeline(device);
  if (uses.empty()) return here;
  timeline& first = *uses.front().line;
  if (uses.size() == 1 && first.device() == device && (&first == &here || !first.is_borrowed())) {
    return first;
  }
  {
    const std::scoped_lock lock(state.mutex);
    if (!state.freeing_line) state.freeing_line = timeline::create(device);
  }
  for (const moment& each : uses) state.freeing_line->wait_for(*each.line, each.tick);
  return *state.freeing_line;
}

void free_after(pool_state& state, int device, const device_block& block,
                std::span<const moment> uses) {
  const device_guard on(device);
  cudaStream_t handle = timeline_after(state, device, uses).handle();
  if (block.source) {
    block.source->deallocate(block.data, block.bytes, handle);
  } else {
    ignore_cuda_error(cudaFreeAsync(block.data, handle));
  }
}

void evict(pool_state& state, int device, const cached_block& block) {
  free_after(state, device, {block.data, block.bytes, nullptr}, {&block.freed, 1});
}

void keep_for_reuse(pool_state& state, const device_block& block, timeline& line) {
  cached_block kept = {block.data, block.bytes, {line.share(), line.advance()}};
  std::optional<cached_block> oldest;
  {
    const std::scoped_lock lock(state.mutex);
    if (state.cache.size() == max_cached_blocks) {
      oldest = std::move(state.cache.front());
      state.cache.erase(state.cache.begin());
    }
    state.cache.push_back(std::move(kept));
  }
  if (oldest) evict(state, line.device(), *oldest);
}

}  // namespace

device_block allocate_on_device(timeline& line, std::size_t bytes) {
  pool_state& state = pool_of(line.device());
  device_block block = {nullptr, bytes, nullptr};
  {
    const std::scoped_lock lock(state.mutex);
    block.source = state.user_allocator;
    const auto found =
        std::find_if(state.cache.rbegin(), state.cache.rend(), [&](const cached_block& each) {
          return each.bytes == bytes && each.freed.line.get() == &line;
        });
    if (!block.source && found != state.cache.rend()) {
      block.data = found->data;
      state.cache.erase(found.base() - 1);
    }
  }
  if (block.data == nullptr) block.data = allocate_or_throw(state, block, line);
  if (!block.source) state.bytes_in_use.add(static_cast<std::int64_t>(bytes));
  return block;
}

void free_on_device(int device, const device_block& block, std::span<const moment> uses) {
  pool_state& state = pool_of(device);
  if (!block.source) state.bytes_in_use.add(-static_cast<std::int64_t>(block.bytes));
  timeline& here = running_timeline(device);
  const bool is_only_used_here = uses.empty() || (uses.size() == 1 && uses[0].line.get() == &here);
  if (!block.source && state.pool == nullptr) {
    retire({block.data, [](void* data) { ignore_cuda_error(cudaFree(data)); }},
           {uses.begin(), uses.end()});
  } else if (!block.source && is_only_used_here && block.bytes <= max_cached_block_bytes) {
    keep_for_reuse(state, block, here);
  } else {
    free_after(state, device, block, uses);
  }
}

void trim_device_pool(int device) {
  pool_state& state = pool_of(device);
  // A capture may not wait, and gets what has already finished.
  const auto wait = [device] {
    if (!is_capturing()) synchronize_device(device, "waiting for memory");
  };
  wait();
  release_all_finished();  // which may drop more arrays
  std::vector<cached_block> cached;
  {
    const std::scoped_lock lock(state.mutex);
    cached.swap(state.cache);
  }
  for (const cached_block& each : cached) evict(state, device, each);
  wait();  // frees that are still queued count as live
  if (state.pool != nullptr) check_cuda(cudaMemPoolTrimTo(state.pool, 0), "cudaMemPoolTrimTo");
}

pool_usage device_pool_usage(int device) {
  const pool_state& state = pool_of(device);
  const std::int64_t in_use = state.bytes_in_use.read();
  if (state.pool == nullptr) return {in_use, in_use};
  std::int64_t held = 0;
  check_cuda(cudaMemPoolGetAttribute(state.pool, cudaMemPoolAttrReservedMemCurrent, &held),
             "cudaMemPoolGetAttribute");
  return {in_use, held};
}

}  // namespace ndcuda::detail

std::shared_ptr<ndcuda::device_allocator> ndcuda::set_device_allocator(
    std::shared_ptr<device_allocator> allocator) {
  auto& state = detail::pool_of(detail::current_device());
  const std::scoped_lock lock(state.mutex);
  return std::exchange(state.user_allocator, std::move(allocator));
}
