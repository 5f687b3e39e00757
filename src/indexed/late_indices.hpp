// Slices by indices that are rank-0 arrays or expressions.
#pragma once

#include <span>

#include "graph/node.hpp"
#include "ndcuda/detail/indexed.hpp"

namespace ndcuda::detail {

/// The source's axis that an item indexes.
int axis_of_item(std::span<const slice_item> items, std::size_t number, int rank);

/// Moves the values that are constants into their items, and leaves 0 in the others'. Throws as
/// `sliced` does, also for a loop index whose value the CPU has.
void take_constants(const layout& from, const slice_list& slices);

/// Makes an index along an axis of a view with no map one of its late ones.
void add_late_index(erased_view& view, int axis, node_ptr index);

/// The source at one index, with extent 1 along the axis.
node_ptr at_late_index(const node_ptr& source, int axis, const node_ptr& index);

/// The same index as a list of one, for `take`.
index_choice choice_of_one(int axis, const node_ptr& index);

/// The displacement `earlier`, which may be null, with one more index that moves by `step` bytes.
node_ptr with_late_index(const node_ptr& earlier, const node_ptr& index, std::int64_t extent,
                         std::int64_t step);

/// See `array_ref::displacement`.
node_ptr displacement_node(std::span<const late_index> indices);

}  // namespace ndcuda::detail
