// Puts other nodes in the place of some of a graph's.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "graph/node.hpp"

namespace ndcuda::detail {

using replacement_table = std::unordered_map<const node*, node_ptr>;

/// A replacement has its node's type, and broadcasts to its shape. A fold's is an array. The table
/// gains every other node, so that graphs that share it go on sharing theirs.
/// Nodes below `least_level` are known to stay as they are.
node_ptr with_replacements(const node_ptr& root, replacement_table& known,
                           std::int64_t least_level = 0);

}  // namespace ndcuda::detail
