#include "indexed/element_map.hpp"

#include "indexed/formulas.hpp"
#include "indexed/selection.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// Finding one offset alone costs about as much as this many entries of the table.
constexpr std::int64_t entries_per_lookup = 2048;

/// The held node itself is never used, so a write to one of its arrays saves it.
node_ptr unused(const held_node& held) { return copy_of(*held.current()); }

std::int64_t lowest_of(const layout& array) {
  return reach_of(array.extents(), array.strides).lowest;
}

}  // namespace

chosen_elements chosen_elements::of(const layout& array) {
  layout from_lowest = array;
  from_lowest.offset = -lowest_of(array);
  return {index_node(from_lowest), nullptr, true};
}

chosen_elements chosen_elements::changed(
    const std::function<node_ptr(const node_ptr&)>& change) const {
  return {change(offsets), wanted ? change(wanted) : nullptr};
}

chosen_elements chosen_elements::taken(const index_choice& chosen) const {
  chosen_elements result = changed([&](const node_ptr& each) { return taken_node(each, chosen); });
  const auto spread = [&](const layout& from) {
    return broadcast_to(from, result.offsets->shape());
  };
  const node_ptr is_good = map_for(offsets->shape(), chosen, direction::writing).wanted;
  result.wanted = both(result.wanted, mapped_node(is_good, layout_map(spread)));
  return result;
}

element_map::element_map(const layout& array, const chosen_elements& chosen, memory_kind where)
    : array_(array.extents(), array.steps()),
      is_whole_(chosen.is_whole),
      offsets_(copy_of(*chosen.offsets), where) {
  if (chosen.wanted) wanted_.emplace(copy_of(*chosen.wanted), where);
}

chosen_elements element_map::chosen() const {
  return {unused(offsets_), wanted_ ? unused(*wanted_) : nullptr, is_whole_};
}

std::int64_t element_map::offset_at(std::int64_t position) const {
  const int_span shape = offsets_.original().shape();
  // The table is made once single lookups have cost as much as it will.
  if (table.load() != nullptr || ++single_lookups_ > element_count(shape) / entries_per_lookup)
    return filled_table()[position];
  const auto at_position = [position](const layout& from) {
    layout result;
    result.offset = from.offset;
    std::int64_t outer = position;
    for (int axis = from.rank - 1; axis >= 0; outer /= from.shape[axis--]) {
      result.offset += outer % from.shape[axis] * from.strides[axis];
    }
    return result;
  };
  std::int64_t offset = 0;
  compute_on_cpu(mapped_node(unused(offsets_), layout_map(at_position)), &offset);
  return offset + lowest_of(array_);
}

const std::int64_t* element_map::filled_table() const {
  if (const std::int64_t* const filled = table.load()) return filled;
  const std::scoped_lock lock(filling_);
  if (table.load() == nullptr) {
    const node_ptr offsets = unused(offsets_);
    entries_.resize(static_cast<std::size_t>(element_count(offsets->shape())));
    compute_on_cpu(stepped(offsets, constant(lowest_of(array_)), 1), entries_.data());
    table.store(entries_.data());
  }
  return entries_.data();
}

std::int64_t offset_at(const element_map& map, std::int64_t position) {
  return map.offset_at(position);
}

const std::int64_t* offset_table(const element_map& map) { return map.filled_table(); }

void compute_on_cpu(const node_ptr& values, std::int64_t* results) {
  if (element_count(values->shape()) == 0) return;
  const layout packed = dense_layout(values->shape());
  const storage_ptr owner = borrow(memory_kind::host, results, packed, values->type, nullptr);
  transfer({{&owner, results, values->type, packed.extents(), packed.steps()}, values},
           memory_kind::host,
           values->memories.has(memory_kind::device) ? memory_kind::device : memory_kind::host);
}

}  // namespace ndcuda::detail
