// Slices and reshapes views and expressions by what strides alone cannot express.
#include <algorithm>
#include <limits>
#include <optional>

#include "cuda/device.hpp"
#include "indexed/element_map.hpp"
#include "indexed/formulas.hpp"
#include "indexed/index_map.hpp"
#include "indexed/kept_indices.hpp"
#include "indexed/late_indices.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"

namespace ndcuda::detail {
namespace {

using node_change = std::function<node_ptr(const node_ptr&)>;

chosen_elements elements_of(const erased_view& view) {
  return view.place.map ? view.place.map->chosen() : chosen_elements::of(view.elements);
}

void set_elements(erased_view& view, const chosen_elements& chosen) {
  const int_span shape = chosen.offsets->shape();
  std::shared_ptr<const element_map>& map = view.place.map;
  map = element_count(shape) == 0
            ? nullptr
            : std::make_shared<element_map>(map ? map->array() : view.elements, chosen, view.where);
  const std::int64_t offset = view.elements.offset;
  view.elements = dense_layout(shape);
  view.elements.offset = offset;
  broadcast_strides(view.elements, shape, view.elements.strides);
}

/// The elements at indices along an axis, which are known to be in range.
node_ptr taken_unchecked(const node_ptr& source, int axis, const node_ptr& indices) {
  layout result = source->elements;
  result.shape[axis] = indices->shape()[0];
  index_map map(result.extents());
  const auto add_later_axes = [&](layout from) {
    for (int later = axis + 1; later < result.rank; ++later) from.append(1, 0);
    return from;
  };
  map[axis].computed = mapped_node(indices, layout_map(add_later_axes));
  return gathered(source, map);
}

/// What `apply` does to a view.
struct view_slicer {
  const layout& shape() const { return view.elements; }
  std::optional<memory_kind> where() const { return view.where; }
  const storage* memory() const { return view.owner.get(); }

  void change_layout(layout_map map) const { remap(view, map); }
  void change(const node_change& how) const { set_elements(view, elements_of(view).changed(how)); }
  void take(const index_choice& chosen) const {
    set_elements(view, elements_of(view).taken(chosen));
  }
  void index_late(int axis, const node_ptr& index) const {
    view.place.map ? take(choice_of_one(axis, index)) : add_late_index(view, axis, index);
  }

  erased_view& view;
};

/// The same for an expression.
struct node_slicer {
  const layout& shape() const { return value->elements; }
  std::optional<memory_kind> where() const { return runs_in; }
  const storage* memory() const {
    const node* const array = find_node(*value, [](const node& each) { return !!each.memory; });
    return array != nullptr ? array->memory.get() : nullptr;
  }

  void change_layout(layout_map map) const { value = mapped_node(value, map); }
  void change(const node_change& how) const { value = how(value); }
  void take(const index_choice& chosen) const { value = taken_node(value, chosen); }
  void index_late(int axis, const node_ptr& index) const {
    value = at_late_index(value, axis, index);
  }

  node_ptr& value;
  std::optional<memory_kind> runs_in;
};

template <class Slicer>
void keep_along(const Slicer& source, int axis, const index_list& list) {
  const std::optional<memory_kind> where = source.where();
  if (list.computed && (!list.where || !where || runs_on_gpu(*list.where) == runs_on_gpu(*where)))
    return source.take({indexer::view, copy_of(*list.computed->current()), axis});

  const kept_indices kept(list.computed ? int_span(fetched(list)) : list.listed, list.is_dropped,
                          source.shape().shape[axis]);
  if (kept.is_range()) {
    const auto range = [&](const layout& from) { return kept.applied_to(from, axis); };
    return source.change_layout(layout_map(range));
  }
  std::optional<device_guard> on;
  const storage* const memory = where && runs_on_gpu(*where) ? source.memory() : nullptr;
  if (memory != nullptr) on.emplace(memory->device());
  const node_ptr indices = kept.values(where);
  source.change([&](const node_ptr& each) { return taken_unchecked(each, axis, indices); });
}

/// The axis of the result that a range becomes.
int result_axis(std::span<const slice_item> items, std::size_t number, int result_rank) {
  using kind = slice_item::kind;
  const auto axes_from = [](std::span<const slice_item> some) {
    return static_cast<int>(std::ssize(some) -
                            std::ranges::count(some, kind::index, &slice_item::what));
  };
  const auto before = items.first(number);
  return std::ranges::count(before, kind::ellipsis, &slice_item::what) == 0
             ? axes_from(before)
             : result_rank - axes_from(items.subspan(number));
}

template <class Slicer>
void apply(const Slicer& source, const slice_list& slices) {
  take_constants(source.shape(), slices);
  for (std::size_t i = 0; i < slices.values.size(); ++i) {
    if (slices.values[i])
      source.index_late(axis_of_item(slices.items, i, source.shape().rank), slices.values[i]);
  }
  const auto basic = [&](const layout& from) { return sliced(from, slices.items); };
  source.change_layout(layout_map(basic));
  for (std::size_t i = 0; i < slices.lists.size(); ++i) {
    if (slices.lists[i] != nullptr)
      keep_along(source, result_axis(slices.items, i, source.shape().rank), *slices.lists[i]);
  }
}

}  // namespace

index_list computed_list(const node_ptr& indices, std::optional<memory_kind> where) {
  return {{}, false, held_node(copy_of(*indices), where.value_or(memory_kind::host)), where};
}

std::vector<std::int64_t> fetched(const index_list& indices) {
  if (!indices.computed) return indices.listed;
  const node_ptr values = copy_of(*indices.computed->current());
  std::vector<std::int64_t> result(static_cast<std::size_t>(values->shape()[0]));
  compute_on_cpu(values, result.data());
  if (values->type == dtype::uint64) {
    std::ranges::replace_if(
        result, [](std::int64_t bits) { return bits < 0; },
        std::numeric_limits<std::int64_t>::max());
  }
  return result;
}

void remap(erased_view& view, layout_map map) {
  if (view.place.map) {
    view_slicer{view}.change([&](const node_ptr& each) { return mapped_node(each, map); });
    return;
  }
  const bool had_no_axes = view.elements.rank == 0;
  view.elements = map(view.elements);
  // With an axis, it would pass for an array that has elements.
  if (had_no_axes && view.elements.rank > 0) check_has_storage("view", view.owner);
}

void reshape(erased_view& view, int_span shape) {
  if (const auto strided = view.place.map ? std::nullopt : try_reshape(view.elements, shape)) {
    const auto use_it = [&](const layout&) { return *strided; };
    remap(view, layout_map(use_it));
  } else {
    const chosen_elements before = elements_of(view);
    chosen_elements after =
        before.changed([&](const node_ptr& each) { return unravelled_node(each, shape); });
    after.is_whole = before.is_whole;
    set_elements(view, after);
  }
}

void apply_slices(erased_view& view, const slice_list& slices) { apply(view_slicer{view}, slices); }

void take_component(erased_view& view, std::int64_t component) {
  const auto in_parts = [](layout whole) {
    for (int axis = 0; axis < whole.rank; ++axis) whole.strides[axis] *= 2;
    return whole;
  };
  view.elements.offset = component;
  if (std::shared_ptr<const element_map>& map = view.place.map) {
    chosen_elements parts = map->chosen();
    parts.offsets = stepped(constant(i64{0}), parts.offsets, 2);
    map = std::make_shared<element_map>(in_parts(map->array()), parts, view.where);
  } else {
    view.elements = in_parts(view.elements);
  }
}

node_ptr sliced_node(node_ptr source, const slice_list& slices, std::optional<memory_kind> where) {
  apply(node_slicer{source, where}, slices);
  return source;
}

node_ptr unravelled_node(const node_ptr& source, int_span shape) {
  node_ptr result = reshaped_node(source, shape);
  if (result->what != node::kind::staged || result->inputs[0] != source) return result;
  index_map map(shape);
  map.unravel(index_node(dense_layout(shape)), source->shape());
  return gathered(source, map);
}

}  // namespace ndcuda::detail
