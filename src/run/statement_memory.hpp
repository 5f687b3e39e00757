// The statements that the process remembers. Any thread may use them.
#pragma once

#include <memory>

#include "run/remembered_statement.hpp"

namespace ndcuda::detail {

/// Null if none serves the key.
std::shared_ptr<const remembered_statement> recall(const statement_key& key);

/// It does so the second time that a key comes, and may forget others to make room.
void remember(const statement_key& key, const gpu_statement& planned, const assumptions& assumed);

}  // namespace ndcuda::detail
