// Writes or adds to the elements that an array of indices names.
#include <array>

#include "base/fault_tags.hpp"
#include "base/text.hpp"
#include "base/with_type.hpp"
#include "indexed/element_map.hpp"
#include "indexed/formulas.hpp"
#include "indexed/selection.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

bool may_read(const node& value, const array_ref& array) {
  const auto overlaps = [&](const node& each) {
    return each.is_array() && element_count(each.shape()) != 0 &&
           may_overlap(footprint_of(ref_of(each)), footprint_of(array));
  };
  return find_node(value, overlaps) != nullptr;
}

/// The value, through a temporary if writing to `destination` could change it.
node_ptr apart_from(const array_ref& destination, const node_ptr& value) {
  if (element_count(destination.shape) == 0 || !may_read(*value, destination)) return value;
  return staged_node(value, dense_layout(value->shape()));
}

void write_at(const node_ptr& target, const std::array<node_ptr, 2>& place, const node_ptr& values,
              combining how, memory_kind where) {
  const std::array inputs = {address_node(node::kind::target, target), place[0], place[1], values};
  execute_effect(with_kernel_type(target->type,
                                  [&]<class T>(T) {
                                    return how == combining::add
                                               ? applied<ops::add_at, u64, i64, i64, T>(inputs)
                                               : applied<ops::store_at, u64, i64, i64, T>(inputs);
                                  }),
                 where);
}

void write_chosen(const node_ptr& target, const index_map& map, const node_ptr& values,
                  combining how, memory_kind where) {
  if (element_count(map.shape()) == 0 || element_count(target->shape()) == 0) return;
  write_at(target, map.offsets_and_span(broadcast_to(target->elements, target->shape())), values,
           how, where);
}

void check_destination(const char* name, const array_ref& destination) {
  if (element_count(destination.shape) != 0 && may_overlap_itself(footprint_of(destination))) {
    throw shape_error(text(name, ": the destination, of shape ", destination.shape, " and strides ",
                           destination.strides, ", overlaps itself"));
  }
}

void check_values(const char* name, int_span values, int_span chosen) {
  if (!broadcasts_to(values, chosen)) {
    throw shape_error(text(name, ": values of shape ", values,
                           " do not broadcast to the chosen elements, of shape ", chosen));
  }
}

}  // namespace

void scatter(const array_ref& destination, const index_choice& chosen, const node_ptr& values,
             memory_kind where) {
  const char* const name = name_of(chosen.call);
  check_destination(name, destination);
  const node_ptr target =
      chosen.axis ? stored_node(destination) : flat_if_free(stored_node(destination));
  const index_map map =
      map_for(target->shape(), {chosen.call, apart_from(destination, chosen.indices), chosen.axis},
              direction::writing);
  check_values(name, values->shape(), map.shape());
  write_chosen(target, map, apart_from(destination, values),
               chosen.call == indexer::scatter_add ? combining::add : combining::replace, where);
}

void scatter_to(const char* operation, const array_ref& array, const chosen_elements& chosen,
                const node_ptr& values, combining how, memory_kind where) {
  check_destination(operation, array);
  check_values(operation, values->shape(), chosen.offsets->shape());
  if (element_count(chosen.offsets->shape()) == 0) return;
  const node_ptr target = stored_node(array);
  node_ptr span = span_of(target->elements);
  if (chosen.wanted) span = selected(apart_from(array, chosen.wanted), span, constant(i64{0}));
  write_at(target, {apart_from(array, chosen.offsets), span}, apart_from(array, values), how,
           where);
}

void scatter_inside(const array_ref& destination, const node_ptr& positions, const node_ptr& values,
                    combining how, memory_kind where) {
  const std::int64_t length = destination.shape[0];
  if (length == 0 || element_count(positions->shape()) == 0) return;
  const node_ptr used = values->checks_indices
                            ? with_guarded_indices(selected(is_within(positions, length), values,
                                                            zeros_node(values->type, {})))
                            : values;
  write_at(stored_node(destination), {positions, constant(length)}, used, how, where);
}

}  // namespace ndcuda::detail
