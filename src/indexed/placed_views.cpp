// Reads and writes a view that has a placement.
#include "base/fault_tags.hpp"
#include "base/text.hpp"
#include "graph/deferred_slices.hpp"
#include "graph/schedule.hpp"
#include "indexed/element_map.hpp"
#include "indexed/index_map.hpp"
#include "indexed/late_indices.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "ndcuda/detail/element_access.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

/// Whether a temporary beats a division for each element. On the GPU, it does only by its tiles.
bool is_quicker_packed(const layout& array, const storage& memory) {
  const layout alike = dense_like(array.extents(), array.strides);
  return !runs_on_gpu(memory.kind()) || !is_contiguous(alike, order::row_major);
}

}  // namespace

array_ref underlying_ref(const array_ref& first, const placement& place) {
  array_ref result = first;
  result.displacement = displacement_node(place.indices);
  if (place.map) {
    result.shape = place.map->array().extents();
    result.strides = place.map->array().steps();
  }
  return result;
}

void refuse_strides(const element_map& map, int_span shape) {
  throw shape_error(text("reshape_view: a view of shape ", shape, " on shape ",
                         map.array().extents(), " with strides ", map.array().steps(),
                         " has no strides of its own, which this use needs; copy it first with "
                         "nd::eval"));
}

array_ref strided_ref(const array_ref& first, const placement& place) {
  if (place.map) refuse_strides(*place.map, first.shape);
  return underlying_ref(first, place);
}

node_ptr placed_node(const array_ref& first, const placement& place) {
  node_ptr array = array_node(underlying_ref(first, place));
  if (!place.map) return array;
  if (place.map->is_whole() && is_quicker_packed(place.map->array(), **first.owner))
    return reshaped_node(array, first.shape);
  const node_ptr offsets = place.map->chosen().offsets;
  return with_leaves_replaced(array, [&](const node& leaf, const layout& elements) {
    return loaded(leaf, elements, {offsets, span_of(elements)});
  });
}

void write_placed(const array_ref& first, const placement& place, const node_ptr& value,
                  memory_kind where) {
  assignment statement = {underlying_ref(first, place), value};
  if (place.map) {
    statement.value = with_slices_applied(value);
    if (!place.map->is_whole()) {
      return scatter_to("assign", statement.destination, place.map->chosen(), statement.value,
                        combining::replace, where);
    }
    // Reshaping the value instead makes it an ordinary statement.
    check_assignment({first, statement.value});
    const auto spread = [&](const layout& from) { return broadcast_to(from, first.shape); };
    statement.value = reshaped_node(mapped_node(statement.value, layout_map(spread)),
                                    statement.destination.shape);
  }
  execute({&statement, 1}, where);
}

void scatter(const array_ref& first, const placement& place, const index_choice& chosen,
             const node_ptr& values, memory_kind where) {
  const array_ref array = underlying_ref(first, place);
  if (!place.map) return scatter(array, chosen, values, where);
  scatter_to(name_of(chosen.call), array, place.map->chosen().taken(chosen), values,
             chosen.call == indexer::scatter_add ? combining::add : combining::replace, where);
}

std::int64_t prepare_placed(const array_ref& first, const placement& place, use what) {
  const array_ref array = underlying_ref(first, place);
  std::int64_t bytes = 0;
  if (array.displacement) compute_on_cpu(array.displacement, &bytes);
  settle(array, what, array.shape.size());
  return bytes / size_of(first.type);
}

}  // namespace ndcuda::detail
