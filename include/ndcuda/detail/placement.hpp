// The boundary to the compiled code for views whose elements strides alone cannot find.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ndcuda/detail/core.hpp"
#include "ndcuda/detail/held_node.hpp"

namespace ndcuda::detail {

/// An index along an axis that a view has dropped.
struct late_index {
  held_node value;  ///< An int64 or uint64.
  std::int64_t extent;
  std::int64_t step;  ///< In bytes.
};

/// The offset of each of a view's elements. See indexed/element_map.hpp.
class element_map;

/// Its first base, which inline code may read.
struct map_head {
  mutable std::atomic<const std::int64_t*> table = nullptr;  ///< Once `offset_table` has made it.
};

/// What an indirect view needs besides an address and a layout.
struct placement {
  bool is_plain() const noexcept { return indices.empty() && !map; }

  std::vector<late_index> indices;
  std::shared_ptr<const element_map> map;  ///< With one, strides count row-major positions.
};

/// An array or any view, as the slicing functions change it.
struct erased_view {
  const storage_ptr& owner;
  dtype type;
  memory_kind where;
  layout elements;
  placement place;
};

/// The indices of a `keep` or `drop`.
struct index_list {
  std::vector<std::int64_t> listed;
  bool is_dropped = false;
  std::optional<held_node> computed = std::nullopt;  ///< Or an int64 or uint64 vector,
  std::optional<memory_kind> where = std::nullopt;   ///< and its memory, if it has any.
};

index_list computed_list(const node_ptr& indices, std::optional<memory_kind> where);

/// The same indices, on the CPU. It waits for them.
std::vector<std::int64_t> fetched(const index_list& indices);

/// What a `view` is given. The other two spans are empty, or have an entry for each item.
struct slice_list {
  std::span<slice_item> items;
  std::span<node_ptr> values;                ///< An int64 or uint64, for an index that is late.
  std::span<const index_list* const> lists;  ///< For a whole axis of which these are kept.
};

void remap(erased_view& view, layout_map map);
void reshape(erased_view& view, int_span shape);
void apply_slices(erased_view& view, const slice_list& slices);

/// Makes it a view of the real (0) or imaginary (1) parts, with a layout that counts in those.
void take_component(erased_view& view, std::int64_t component);

/// Slices an expression, which runs where it is told if it has any arrays.
node_ptr sliced_node(node_ptr source, const slice_list& slices, std::optional<memory_kind> where);

/// As `reshaped_node`, but with no temporary: each element works out where its source is.
node_ptr unravelled_node(const node_ptr& source, int_span shape);

/// Below, `first` is the view as it would be with no placement.

/// The view as one that has strides. Throws if it has a map.
array_ref strided_ref(const array_ref& first, const placement& place);

/// The elements that the view chooses from.
array_ref underlying_ref(const array_ref& first, const placement& place);

node_ptr placed_node(const array_ref& first, const placement& place);

/// `value` has the view's type.
void write_placed(const array_ref& first, const placement& place, const node_ptr& value,
                  memory_kind where);

/// Makes the elements ready for the CPU, and gives how many the late indices move the view by.
std::int64_t prepare_placed(const array_ref& first, const placement& place, use what);

/// The offset of the element at a row-major position, and a table of them all, for the CPU.
std::int64_t offset_at(const element_map& map, std::int64_t position);
const std::int64_t* offset_table(const element_map& map);

[[noreturn]] void refuse_strides(const element_map& map, int_span shape);

/// The row-major position of an index, whose entries may count from the end.
std::int64_t checked_position(int_span index, int_span shape);

/// Throws unless there is a stride for each axis.
layout made_up_layout(int_span shape, int_span strides, std::int64_t offset);

/// Throws unless a layout's elements all lie in the storage, where its offset counts from `first`.
void check_inside(const array_ref& first, const layout& elements);

/// Throws unless its offsets are all row-major positions in `shape`.
void check_inside(int_span shape, const layout& elements);

}  // namespace ndcuda::detail
