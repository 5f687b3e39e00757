// The elements that printing shows: all of them, or the edges of each long axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

struct shown_axis {
  std::int64_t extent = 0;
  std::int64_t edge = 0;  ///< How many are shown at each end, or 0 for all.

  std::int64_t count() const { return edge > 0 ? 2 * edge : extent; }
  std::int64_t position(std::int64_t i) const { return i < edge ? i : extent - count() + i; }
  bool has_gap_before(std::int64_t i) const { return edge > 0 && i == edge; }
};

using shown_axes = std::vector<shown_axis>;

struct shown_elements {
  shown_axes axes;
  std::size_t count = 0;
  allocation values;  ///< In row-major order, in host memory.
};

/// Computes only what is shown, on the processor that `where` belongs to.
shown_elements fetch_shown(const node_ptr& value, dtype type, memory_kind where,
                           std::int64_t most_in_full, std::int64_t edge_items);

}  // namespace ndcuda::detail
