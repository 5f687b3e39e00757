// Bringing your own CUDA work into the automatic ordering, and taking arrays out of it.
#pragma once

#include <array>
#include <concepts>
#include <span>
#include <utility>

#include "ndcuda/detail/write.hpp"
#include "ndcuda/stream.hpp"

namespace ndcuda {

/// Who orders the work on an array across streams: ndcuda, or you. See `set_ordering`.
enum class ordering { automatic, manual };

namespace detail {

struct array_use {
  array_ref array;
  use what;
};

void enqueue_call(void (*call)(void*, CUstream_st*), void* callable,
                  std::span<const array_use> uses);
void set_storage_ordering(const storage_ptr& memory, ordering mode);

template <class Space>
constexpr void check_gpu_reachable() {
  static_assert(!std::same_as<Space, space::host>,
                "streams do not order host arrays: use a pinned, managed or device array");
}

}  // namespace detail

/// For `enqueue`'s argument list: the work reads these elements.
template <detail::stored A>
[[nodiscard]] detail::array_use reads(const A& array) {
  detail::check_gpu_reachable<detail::space_of<A>>();
  return {detail::access::ref(array), detail::use::read};
}

/// For `enqueue`'s argument list: the work writes these elements, and may read them.
template <detail::stored A>
[[nodiscard]] detail::array_use writes(A&& array) {
  detail::check_gpu_reachable<detail::space_of<A>>();
  static_assert(detail::is_writable<A>,
                "the array is read-only: it is const, a view of a const array, or a broadcast");
  return {detail::access::ref(array), detail::use::write};
}

/// Calls `work` with the current `cudaStream_t`, and orders what it queues there like a statement
/// with these `reads` and `writes`. It works inside `capture` too.
template <std::invocable<CUstream_st*> Work, std::same_as<detail::array_use>... Uses>
void enqueue(Work&& work, Uses... uses) {
  auto call = [&](CUstream_st* handle) { work(handle); };
  detail::enqueue_call(
      [](void* erased, CUstream_st* handle) { (*static_cast<decltype(call)*>(erased))(handle); },
      &call, std::array<detail::array_use, sizeof...(Uses)>{std::move(uses)...});
}

/// With `ordering::manual`, nothing waits for later work on the array's storage: order it with
/// events yourself. When dropped, it is freed after the work of the current stream. Going
/// back to `ordering::automatic` counts that stream's work as a write of the whole storage.
template <detail::stored A>
void set_ordering(const A& array, ordering mode) {
  detail::check_gpu_reachable<detail::space_of<A>>();
  detail::set_storage_ordering(detail::access::owner(array), mode);
}

}  // namespace ndcuda
