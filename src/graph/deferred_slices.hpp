// Slices of expressions that have not been applied to their leaves yet.
//
// Applying one copies the graph, and a statement that is remembered never needs that. So only
// operators, further slices, named expressions and `execute` see `slice` nodes, and everything else
// gets graphs without. A graph that has any is `is_plain`.
#pragma once

#include <span>
#include <vector>

#include "graph/node.hpp"

namespace ndcuda::detail {

/// The same graph each time, and the root itself if it has no slices.
node_ptr with_slices_applied(const node_ptr& root);
std::vector<assignment> with_slices_applied(std::span<const assignment> statement);

/// What a slice makes of a layout that broadcasts to its input.
layout seen_through(const node& slice, const layout& elements);

}  // namespace ndcuda::detail
