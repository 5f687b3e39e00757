// Chooses the processor for work on managed memory, which both can reach.
#pragma once

#include <span>

#include "graph/node.hpp"

namespace ndcuda::detail {

/// Where work runs whose operands' types say `where`. That stands, unless it is `managed` and the
/// work has a host operand too, or is small and needs no wait: then it is `host`. It throws `error`
/// if the processor cannot reach some operand.
memory_kind place_statement(std::span<const assignment> statement, memory_kind where);
memory_kind place_value(const node& value, memory_kind where);

}  // namespace ndcuda::detail
