// The order in which a statement's reductions would combine their elements on the GPU.
#pragma once

#include <cstdint>
#include <vector>

#include "recording/kept_statement.hpp"

namespace ndcuda::detail {

/// A fold rounds alike wherever this is equal.
using fold_order = std::vector<std::int64_t>;

/// It is empty unless the statement is one reduction job, with no temporary.
fold_order fold_order_of(const kept_statement& statement);

}  // namespace ndcuda::detail
