// Arrays that the library makes for its own use.
#pragma once

#include "base/counters.hpp"
#include "ndcuda/detail/core.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {

/// Device or host memory, for the processor that works on `side`. It shows in `stats()`.
inline allocation allocate_temporary(memory_kind side, const layout& elements, dtype type) {
  allocation block =
      allocate(runs_on_gpu(side) ? memory_kind::device : memory_kind::host, elements, type);
  counters.temporaries.add();
  profile_temporary();
  return block;
}

}  // namespace ndcuda::detail
