// What makes element access look again before it goes on. See ndcuda/detail/element_access.hpp.
#pragma once

#include <atomic>
#include <cstdint>

#include "ndcuda/detail/element_access.hpp"

namespace ndcuda::detail {

/// Call it after the change that element access must heed. The epoch is odd once some storage may
/// be settled in it, so a program that touches no elements never writes it.
inline void unsettle_storages() noexcept {
  const std::atomic_ref word(access_epoch);
  epoch now = word.load();
  const auto number = static_cast<std::uint64_t>(now);
  if (number % 2 == 1) word.compare_exchange_strong(now, epoch{number + 1});
}

/// Gives the epoch, and has the next change end it.
settled_epoch start_settling();

/// A capture or a loop must hear of each access by its thread, so nothing settles in between.
void start_hearing_element_access() noexcept;
void stop_hearing_element_access() noexcept;
bool is_element_access_heard() noexcept;

}  // namespace ndcuda::detail
