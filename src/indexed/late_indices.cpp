// Slices by indices that are rank-0 arrays or expressions.
#include <algorithm>
#include <limits>

#include "base/fault_tags.hpp"
#include "cuda/device.hpp"
#include "graph/displacement.hpp"
#include "indexed/formulas.hpp"
#include "memory/storage.hpp"
#include "memory/temporary.hpp"
#include "named/resolved_statement.hpp"
#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/detail/ops/functions.hpp"
#include "ndcuda/indirect_view.hpp"

namespace ndcuda::detail {
namespace {

/// The source's axis that an item indexes.
int axis_of_item(std::span<const slice_item> items, std::size_t number, int rank) {
  const auto named_in = [](std::span<const slice_item> some) {
    return static_cast<int>(std::ranges::count_if(some, [](const slice_item& each) {
      return each.what == slice_item::kind::index || each.what == slice_item::kind::range;
    }));
  };
  const auto before = items.first(number);
  return std::ranges::count(before, slice_item::kind::ellipsis, &slice_item::what) == 0
             ? named_in(before)
             : rank - named_in(items.subspan(number));
}

/// Moves the values that are constants into their items, and leaves 0 in the others'. Throws as
/// `sliced` does, also for a loop index whose value the CPU has.
void take_constants(const layout& from, std::span<slice_item> items, std::span<node_ptr> values) {
  checked_slice_count(from, items);
  const auto is_real_step = [](const node& leaf) {
    return leaf.what == node::kind::replayed && leaf.inputs[0]->what == node::kind::scalar;
  };
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!values[i] || !is_simple_index(*values[i])) continue;
    const std::int64_t index = value_of_index(*values[i], is_real_step).value_or(0);
    const bool is_huge = index < 0 && values[i]->type == dtype::uint64;
    items[i].start = is_huge ? std::numeric_limits<std::int64_t>::max() : index;
    if (value_of_index(*values[i], [](const node&) { return false; })) values[i] = nullptr;
  }
  sliced(from, items);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (values[i]) items[i].start = 0;
  }
}

node_ptr position_from(const node_ptr& index, std::int64_t extent) {
  return applied<ops::maximum, i64, i64>(
      {checked_indices(indexer::view, index, extent), constant(i64{0})});
}

/// See graph/displacement.hpp. `earlier` may be null.
node_ptr moved_on(const node_ptr& earlier, const node_ptr& position, std::int64_t step) {
  return applied<ops::step_along, i64, i64, i64>(
      {earlier ? earlier : constant(i64{0}), position, constant(step)});
}

/// Whether kernels can compute an index for themselves, even those that write to the array.
bool serves_as_it_is(const node& index, const array_ref& array) {
  const auto is_in_array = [&](const node& each) {
    return each.memory.get() == array.owner->get();
  };
  return is_simple_index(index) && find_node(index, is_in_array) == nullptr;
}

node_ptr evaluated_index(const node_ptr& index, const array_ref& array, memory_kind where) {
  std::optional<device_guard> on;
  if (runs_on_gpu(where)) on.emplace((*array.owner)->device());
  const allocation block = allocate(kind_beside(where), {}, index->type);
  count_temporary();
  const assignment statement = {{&block.owner, block.data, index->type, {}, {}}, index};
  execute({&statement, 1}, where);
  return stored_node(statement.destination);
}

/// The source at one index, with extent 1 along the axis. Null unless arrays are all that change
/// along it, and some do.
node_ptr with_arrays_displaced(const node_ptr& source, int axis, const node_ptr& index) {
  const node_ptr position = position_from(index, source->elements.shape[axis]);
  bool has_moved = false;
  const node_ptr result =
      with_leaves_replaced(source, [&](const node& leaf, layout elements) -> node_ptr {
        const std::int64_t step = elements.strides[axis] * size_of(leaf.type);
        elements.shape[axis] = 1;
        if (step == 0) return with_layout(leaf, elements);
        if (!leaf.is_array()) return nullptr;
        has_moved = true;
        return with_displacement(leaf, elements, moved_on(leaf.inputs[0], position, step));
      });
  return has_moved ? result : nullptr;
}

}  // namespace

layout sliced_late(const array_ref& array, memory_kind where, std::span<slice_item> items,
                   std::span<node_ptr> values, std::vector<late_index>& indices) {
  const layout from(array.shape, array.strides);
  take_constants(from, items, values);
  for (std::size_t i = 0; i < items.size(); ++i) {
    node_ptr& value = values[i];
    if (!value) continue;
    if (!serves_as_it_is(*value, array)) value = evaluated_index(value, array, where);
    const int axis = axis_of_item(items, i, from.rank);
    indices.push_back(
        {{copy_of(*value), where}, from.shape[axis], from.strides[axis] * size_of(array.type)});
  }
  return sliced(from, items);
}

node_ptr sliced_node(node_ptr source, std::span<slice_item> items, std::span<node_ptr> values) {
  take_constants(source->elements, items, values);
  const auto add_axis = [](const layout& from) { return expanded(from, 0); };
  for (std::size_t i = 0; i < items.size(); ++i) {
    const node_ptr& value = values[i];
    if (!value) continue;
    const int axis = axis_of_item(items, i, source->elements.rank);
    const node_ptr moved =
        is_simple_index(*value) ? with_arrays_displaced(source, axis, value) : nullptr;
    source =
        moved ? moved
              : taken_node(source, {indexer::view, mapped_node(value, layout_map(add_axis)), axis});
  }
  const auto slice = [&](const layout& from) { return sliced(from, items); };
  return mapped_node(source, layout_map(slice));
}

node_ptr displacement_node(std::span<const late_index> indices) {
  node_ptr sum;
  for (const late_index& each : indices) {
    // The held node itself is never used, so a write to an operand saves it, and the view stays.
    const node_ptr index = copy_of(*each.value.current());
    refuse_if_stale(*index);
    sum = moved_on(sum, position_from(index, each.extent), each.step);
  }
  return sum;
}

}  // namespace ndcuda::detail
