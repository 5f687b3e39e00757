// Shares work between the CPU's cores.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/integers.hpp"
#include "base/threads.hpp"

namespace ndcuda::detail {

/// As many threads as there is enough work for.
inline int threads_for(std::int64_t elements) {
  constexpr std::int64_t worth_a_thread = 16384;
  return static_cast<int>(
      std::clamp<std::int64_t>(elements / worth_a_thread, 1, available_threads()));
}

/// Cuts [0, count) into `parts` ranges, and calls `visit(part, first, end)` for each at the same
/// time. It must not throw.
template <class Visit>
void for_each_part(int parts, std::int64_t count, const Visit& visit) {
  if (parts == 1) return visit(0, std::int64_t{0}, count);
  const std::int64_t each = divide_up(count, parts);
  run_side_by_side(parts, [&](int part) {
    visit(part, std::min(part * each, count), std::min((part + 1) * each, count));
  });
}

}  // namespace ndcuda::detail
