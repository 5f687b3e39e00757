// No processor divides integers quickly, and a GPU has no instruction for it.
#pragma once

#include "graph/node.hpp"

namespace ndcuda::detail {

/// The same value by multiplication, if this is an integer `/` or `%` by a scalar; otherwise null.
node_ptr divided_by_scalar(const operation& op, const node_ptr& dividend, const node& divisor);

}  // namespace ndcuda::detail
