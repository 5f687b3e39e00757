// Atomic instructions are a third of a small statement's time, and until a program starts its
// second thread it needs none. `std::shared_ptr` counts in the same way.
#pragma once

#include <atomic>
#include <type_traits>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace ndcuda::detail {

inline bool is_single_threaded() noexcept {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded != 0;
#else
  return false;
#endif
}

/// `word.fetch_add(amount, order)`.
template <class T>
T add_to(std::atomic<T>& word, std::type_identity_t<T> amount, std::memory_order order) noexcept {
  if (!is_single_threaded()) return word.fetch_add(amount, order);
  const T before = word.load(std::memory_order_relaxed);
  word.store(before + amount, std::memory_order_relaxed);
  return before;
}

}  // namespace ndcuda::detail
