// The statements that the process remembers. Any thread may use them.
#pragma once

#include <memory>

#include "run/remembered_statement.hpp"

namespace ndcuda::detail {

/// Null if none serves the key.
std::shared_ptr<const remembered_statement> recall(const statement_key& key);

/// Notes the key, and says whether it has probably been noted before. Most that have not never come
/// again, as when a loop changes shapes, and remembering one takes about as long as planning it.
bool has_come_before(const statement_key& key);

/// The key must be complete. It may forget others to make room.
void remember(const statement_key& key, const gpu_statement& planned, const assumptions& assumed);

}  // namespace ndcuda::detail
