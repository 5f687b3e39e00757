// A lock that a child process never inherits from a thread that it lacks.
#pragma once

#include <pthread.h>

#include <mutex>

namespace ndcuda::detail {

/// There is one for each `Owner`, and `fork` waits for it. Never hold two at once.
template <class Owner>
std::mutex& fork_safe_mutex() {
  static constinit std::mutex mutex;
  constexpr auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int handlers = pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

}  // namespace ndcuda::detail
