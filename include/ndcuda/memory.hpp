// Memory pools, allocators, and hints for managed memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "ndcuda/stream.hpp"

namespace ndcuda {

/// The bytes of one pool.
struct pool_usage {
  std::int64_t bytes_in_use = 0;  ///< Handed out.
  std::int64_t bytes_held = 0;    ///< Taken from CUDA, whether in use or kept for reuse.
};

/// What `pool_stats` reports.
struct pool_statistics {
  pool_usage device;  ///< On the current GPU.
  pool_usage pinned;
  pool_usage managed;  ///< For the current GPU.
};

/// What the pools hold now. All zeros without a GPU.
pool_statistics pool_stats();

/// Waits for the current GPU, and returns unused device, pinned and managed memory to CUDA.
void trim();

/// A source of device memory in place of ndcuda's pool. Any thread may call it, with the memory's
/// GPU current, and both calls are ordered on the stream given, like `cudaMallocAsync`.
class device_allocator {
 public:
  virtual ~device_allocator() = default;

  /// Aligned to at least 16 bytes. Without room, returns null or throws `std::bad_alloc`.
  virtual void* allocate(std::size_t bytes, CUstream_st* on) = 0;

  /// The stream need not be the one that allocated.
  virtual void deallocate(void* block, std::size_t bytes, CUstream_st* on) noexcept = 0;
};

/// Sets the allocator for new arrays on the current GPU, and returns the previous one. Null means
/// ndcuda's pool. Each array keeps alive, and returns its memory to, the allocator that it came
/// from.
std::shared_ptr<device_allocator> set_device_allocator(std::shared_ptr<device_allocator> allocator);

/// How managed elements will be used.
enum class advice {
  unset,            ///< Withdraws earlier advice.
  read_mostly,      ///< Each processor that reads may keep a copy.
  prefer_gpu,       ///< Keep them on the array's GPU.
  prefer_cpu,       ///< Keep them in host memory.
  accessed_by_gpu,  ///< Keep them mapped for the array's GPU, wherever they are.
  accessed_by_cpu,  ///< Keep them mapped for the CPU, where the hardware can.
};

namespace detail {

void* allocate_elements(memory_kind kind, std::size_t count, std::size_t item_size);
void free_elements(void* first) noexcept;
void prefetch_elements(const array_ref& array, bool to_gpu);
void advise_elements(const array_ref& array, advice hint);

template <class T, class Space>
struct space_allocator {
  using value_type = T;

  space_allocator() = default;
  template <class U>
  space_allocator(const space_allocator<U, Space>& /*other*/) noexcept {}

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= 64, "elements may need an alignment of at most 64 bytes");
    return static_cast<T*>(allocate_elements(kind_of<Space>, count, sizeof(T)));
  }
  void deallocate(T* first, std::size_t /*count*/) noexcept { free_elements(first); }

  friend bool operator==(space_allocator, space_allocator) = default;
};

/// Where an allocator puts elements.
template <class Allocator>
struct allocator_space {
  using type = space::host;
};
template <class T, class Space>
struct allocator_space<space_allocator<T, Space>> {
  using type = Space;
};

template <class Space>
constexpr void check_managed() {
  static_assert(std::same_as<Space, space::managed>,
                "only managed memory migrates: move other arrays with nd::copy");
}

}  // namespace detail

/// Standard allocators, for xtensor or any container. Views of their memory share one ordering,
/// and a freed block is not reused until the work queued through those views has finished.
template <class T>
using pinned_allocator = detail::space_allocator<T, space::pinned>;
/// The same in managed memory.
template <class T>
using managed_allocator = detail::space_allocator<T, space::managed>;

/// Queues the migration of managed elements to `space::device` or `space::host`.
template <class Space = space::device, detail::stored A>
void prefetch(const A& array) {
  detail::check_managed<detail::space_of<A>>();
  static_assert(std::same_as<Space, space::device> || std::same_as<Space, space::host>,
                "prefetch to nd::space::device or nd::space::host");
  detail::prefetch_elements(detail::access::ref(array), std::same_as<Space, space::device>);
}

/// Applies to the pages from the lowest element to the highest. It changes no value, and is
/// ignored for an array of up to 32 KiB, which shares its pages.
template <detail::stored A>
void advise(const A& array, advice hint) {
  detail::check_managed<detail::space_of<A>>();
  detail::advise_elements(detail::access::ref(array), hint);
}

}  // namespace ndcuda
