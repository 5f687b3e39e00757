// Shares work between the CPU's cores.
#pragma once

#include <functional>

namespace ndcuda::detail {

/// What OpenMP allows, or 1 without it.
int available_threads();

/// Calls `visit` with each number below `count`, at the same time. It must not throw.
void run_side_by_side(int count, const std::function<void(int)>& visit);

}  // namespace ndcuda::detail
