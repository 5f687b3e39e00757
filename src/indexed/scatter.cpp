// Writes or adds to the elements that an array of indices names.
#include <algorithm>
#include <bit>

#include "base/fault_tags.hpp"
#include "base/text.hpp"
#include "base/with_type.hpp"
#include "cuda/device.hpp"
#include "indexed/formulas.hpp"
#include "indexed/selection.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "memory/temporary.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// Additions to one address queue up in the GPU's cache, so a small destination is stood in for by
// several copies. Each takes runs of neighbouring values, and enough of them to pay for its
// merging.
constexpr std::int64_t max_copies = 256;
constexpr std::int64_t max_copied_bytes = 4 << 20;
constexpr std::int64_t min_values_for_copies = 1 << 17;
constexpr std::int64_t min_values_per_copied_element = 32;
constexpr std::int64_t copy_run_shift = 7;

bool may_read(const node& value, const array_ref& array) {
  const auto overlaps = [&](const node& each) {
    return each.what == node::kind::array && element_count(each.shape()) != 0 &&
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

std::int64_t copies_for(const node& target, std::int64_t values) {
  const std::int64_t size = element_count(target.shape());
  if (values < min_values_for_copies || target.elements.rank == max_rank) return 1;
  const std::int64_t copies = std::min({max_copies, max_copied_bytes / size / size_of(target.type),
                                        values / size / min_values_per_copied_element});
  return copies < 4 ? 1 : static_cast<std::int64_t>(std::bit_floor(static_cast<u64>(copies)));
}

void add_through_copies(const node_ptr& target, index_map map, const node_ptr& values,
                        std::int64_t copies) {
  const device_guard on(target->memory->device());
  layout stacked = target->elements;
  std::rotate(stacked.shape, stacked.shape + stacked.rank, stacked.shape + stacked.rank + 1);
  stacked.shape[0] = copies;
  ++stacked.rank;
  stacked = dense_layout(stacked.extents());
  const allocation block = allocate_temporary(memory_kind::device, stacked, target->type);
  const array_ref partial = {&block.owner, block.data, target->type, stacked.extents(),
                             stacked.steps()};
  const assignment clearing = {partial, zeros_node(target->type, {})};
  execute({&clearing, 1}, memory_kind::device);

  const node_ptr run = applied<ops::right_shift, i64, i64>(
      {index_node(dense_layout(map.shape())), constant(copy_run_shift)});
  std::shift_right(map.coordinates.begin(), map.coordinates.end(), 1);
  map[0].computed = applied<ops::bitwise_and, i64, i64>({run, constant(copies - 1)});
  const node_ptr sums = array_node(partial);
  write_at(sums, map.offsets_and_span(broadcast_to(stacked, stacked.extents())), values,
           combining::add, memory_kind::device);

  const layout every_copy = broadcast_to(target->elements, stacked.extents());
  write_at(target, index_map(stacked.extents()).offsets_and_span(every_copy), array_node(partial),
           combining::add, memory_kind::device);
}

void write_chosen(const node_ptr& target, const index_map& map, const node_ptr& values,
                  combining how, memory_kind where) {
  const std::int64_t count = element_count(map.shape());
  if (count == 0 || element_count(target->shape()) == 0) return;
  const std::int64_t copies =
      how == combining::add && runs_on_gpu(where) ? copies_for(*target, count) : 1;
  if (copies > 1) return add_through_copies(target, map, values, copies);
  write_at(target, map.offsets_and_span(broadcast_to(target->elements, target->shape())), values,
           how, where);
}

}  // namespace

void scatter(const array_ref& destination, const index_choice& chosen, const node_ptr& values,
             memory_kind where) {
  const char* const name = name_of(chosen.call);
  if (element_count(destination.shape) != 0 && may_overlap_itself(footprint_of(destination))) {
    throw shape_error(text(name, ": the destination, of shape ", destination.shape, " and strides ",
                           destination.strides, ", overlaps itself"));
  }
  const node_ptr target =
      chosen.axis ? stored_node(destination) : flat_if_free(stored_node(destination));
  const index_map map =
      map_for(target->shape(), {chosen.call, apart_from(destination, chosen.indices), chosen.axis},
              direction::writing);
  if (!broadcasts_to(values->shape(), map.shape())) {
    throw shape_error(text(name, ": values of shape ", values->shape(),
                           " do not broadcast to the chosen elements, of shape ", map.shape()));
  }
  write_chosen(target, map, apart_from(destination, values),
               chosen.call == indexer::scatter_add ? combining::add : combining::replace, where);
}

void scatter_inside(const array_ref& destination, const node_ptr& positions, const node_ptr& values,
                    combining how, memory_kind where) {
  index_map map(positions->shape());
  map[0].computed = positions;
  map.wanted = is_within(positions, destination.shape[0]);
  const node_ptr used =
      values->checks_indices
          ? with_guarded_indices(selected(map.wanted, values, zeros_node(values->type, {})))
          : values;
  write_chosen(stored_node(destination), map, used, how, where);
}

}  // namespace ndcuda::detail
