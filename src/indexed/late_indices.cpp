#include "indexed/late_indices.hpp"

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

namespace ndcuda::detail {
namespace {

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
bool serves_as_it_is(const node& index, const storage_ptr& array) {
  const auto is_in_array = [&](const node& each) { return each.memory.get() == array.get(); };
  return is_simple_index(index) && find_node(index, is_in_array) == nullptr;
}

node_ptr evaluated_index(const node_ptr& index, const storage_ptr& array, memory_kind where) {
  std::optional<device_guard> on;
  if (runs_on_gpu(where)) on.emplace(array->device());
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

void take_constants(const layout& from, const slice_list& slices) {
  const auto& [items, values, lists] = slices;
  checked_slice_count(from, items);
  const auto is_real_step = [](const node& leaf) {
    return leaf.what == node::kind::replayed && leaf.inputs[0]->what == node::kind::scalar;
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i] || !is_simple_index(*values[i])) continue;
    const std::int64_t index = value_of_index(*values[i], is_real_step).value_or(0);
    const bool is_huge = index < 0 && values[i]->type == dtype::uint64;
    items[i].start = is_huge ? std::numeric_limits<std::int64_t>::max() : index;
    if (value_of_index(*values[i], [](const node&) { return false; })) values[i] = nullptr;
  }
  sliced(from, items);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i]) items[i].start = 0;
  }
}

void add_late_index(erased_view& view, int axis, node_ptr index) {
  if (!serves_as_it_is(*index, view.owner)) index = evaluated_index(index, view.owner, view.where);
  view.place.indices.push_back({{copy_of(*index), view.where},
                                view.elements.shape[axis],
                                view.elements.strides[axis] * size_of(view.type)});
}

index_choice choice_of_one(int axis, const node_ptr& index) {
  const auto add_axis = [](const layout& from) { return expanded(from, 0); };
  return {indexer::view, mapped_node(index, layout_map(add_axis)), axis};
}

node_ptr at_late_index(const node_ptr& source, int axis, const node_ptr& index) {
  const node_ptr moved =
      is_simple_index(*index) ? with_arrays_displaced(source, axis, index) : nullptr;
  return moved ? moved : taken_node(source, choice_of_one(axis, index));
}

node_ptr with_late_index(const node_ptr& earlier, const node_ptr& index, std::int64_t extent,
                         std::int64_t step) {
  return moved_on(earlier, position_from(index, extent), step);
}

node_ptr displacement_node(std::span<const late_index> indices) {
  node_ptr sum;
  for (const late_index& each : indices) {
    // The held node itself is never used, so a write to an operand saves it, and the view stays.
    const node_ptr index = copy_of(*each.value.current());
    refuse_if_stale(*index);
    sum = with_late_index(sum, index, each.extent, each.step);
  }
  return sum;
}

}  // namespace ndcuda::detail
