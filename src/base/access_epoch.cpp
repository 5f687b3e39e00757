#include "base/access_epoch.hpp"

#include <pthread.h>

namespace ndcuda::detail {
namespace {

constinit std::atomic<int> access_listeners = 0;

}  // namespace

constinit epoch access_epoch{2};

settled_epoch start_settling() {
  [[maybe_unused]] static const int handler = pthread_atfork(nullptr, nullptr, unsettle_storages);
  const std::atomic_ref word(access_epoch);
  for (epoch now = word.load();;) {
    const std::uint64_t odd = static_cast<std::uint64_t>(now) | 1;
    if (now == epoch{odd} || word.compare_exchange_weak(now, epoch{odd})) return settled_epoch{odd};
  }
}

void start_hearing_element_access() noexcept {
  ++access_listeners;
  unsettle_storages();
}

void stop_hearing_element_access() noexcept { --access_listeners; }

bool is_element_access_heard() noexcept { return access_listeners != 0; }

}  // namespace ndcuda::detail
