// The effect by which a GPU keeps the elements where a mask holds.
#pragma once

#include "ndcuda/detail/indexed.hpp"

namespace ndcuda::detail {

/// Fills the packed vector `room` with the first of the kept values, and leaves the number of them
/// all in the int64 `total`. If it `may_transpose`, an operand that lies across memory first goes
/// through a temporary.
node_ptr kept_node(const node_ptr& room, const node_ptr& total, const node_ptr& values,
                   const node_ptr& mask, bool may_transpose = true);

}  // namespace ndcuda::detail
