// Arrays that the library makes for its own use.
#pragma once

#include "base/counters.hpp"
#include "ndcuda/detail/core.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {

/// It shows in `stats()`.
inline void count_temporary() {
  counters.temporaries.add();
  profile_temporary();
}

/// Device or host memory, for the processor that works on `side`.
inline allocation allocate_temporary(memory_kind side, const layout& elements, dtype type) {
  allocation block =
      allocate(runs_on_gpu(side) ? memory_kind::device : memory_kind::host, elements, type);
  count_temporary();
  return block;
}

/// Memory for values that later work reads with arrays of this kind, on whichever processor.
constexpr memory_kind kind_beside(memory_kind kind) {
  return kind == memory_kind::pinned ? memory_kind::host : kind;
}

}  // namespace ndcuda::detail
