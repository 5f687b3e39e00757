#include "indexed/index_map.hpp"

#include <algorithm>

#include "base/with_type.hpp"
#include "graph/node_walk.hpp"
#include "indexed/formulas.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// The operations that may be spent on each of the source's elements, counting repeats. The limit
// also keeps a loop such as e = roll(e, 1) + roll(e, -1) from doubling the graph at each turn.
constexpr double max_fused_operations = 64;

bool is_worth_recomputing(const node_ptr& source, const index_map& map) {
  const double repeats = std::max(1.0, static_cast<double>(element_count(map.shape())) /
                                           static_cast<double>(element_count(source->shape())));
  double operations = 0;
  bool is_worth_it = true;
  node_walk().search(source, [&](const node_ptr& each) {
    if (each->what != node::kind::operation) return false;
    // An element that is not wanted is computed from arbitrary values.
    const bool minds_its_values = each->op->has_effect || each->op->custom != nullptr;
    operations += repeats;
    if ((map.wanted && minds_its_values) || operations > max_fused_operations) is_worth_it = false;
    return is_worth_it;
  });
  return is_worth_it;
}

node_ptr gathered_leaf(const node& leaf, const layout& elements, const index_map& map) {
  if (leaf.is_uniform()) return with_layout(leaf, map.extents);
  if (leaf.what == node::kind::index) return map.offsets(elements);
  if (!map.wanted && !map.needs_loads(elements)) {
    return with_layout(leaf, map.strided_part(elements));
  }
  return loaded(leaf, elements, map.offsets_and_span(elements));
}

}  // namespace

node_ptr span_of(const layout& elements) {
  const offset_range reach = reach_of(elements.extents(), elements.strides);
  return constant(reach.highest - reach.lowest + 1);
}

node_ptr loaded(const node& leaf, const layout& elements, const std::array<node_ptr, 2>& place) {
  const node_ptr first = address_node(node::kind::source, with_layout(leaf, elements));
  return with_kernel_type(leaf.type, [&]<class T>(T zero) {
    return applied<ops::load_at, u64, i64, i64, T>(
        {first, place[0], place[1], scalar_node(leaf.type, &zero, {})});
  });
}

index_map::index_map(int_span result_shape) {
  for (const std::int64_t extent : result_shape) extents.append(extent, 0);
  for (int axis = 0; axis < extents.rank; ++axis) (*this)[axis].follows = axis;
}

void index_map::unravel(const node_ptr& positions, int_span source_shape) {
  node_ptr outer = positions;
  for (auto axis = std::ssize(source_shape) - 1; axis > 0; --axis) {
    const std::int64_t extent = std::max<std::int64_t>(source_shape.begin()[axis], 1);
    const node_ptr whole = std::exchange(outer, quotient_of(outer, extent));
    (*this)[static_cast<int>(axis)].computed = stepped(whole, outer, -extent);
  }
  (*this)[0].computed = outer;
}

bool index_map::needs_loads(const layout& elements) const {
  for (int axis = 0; axis < elements.rank; ++axis) {
    if ((*this)[axis].computed && elements.strides[axis] != 0) return true;
  }
  return false;
}

layout index_map::strided_part(const layout& elements) const {
  layout result = extents;
  result.offset = elements.offset;
  for (int axis = 0; axis < elements.rank; ++axis) {
    const coordinate& each = (*this)[axis];
    if (each.computed) continue;
    result.strides[each.follows] += elements.strides[axis];
    result.offset += each.shift * elements.strides[axis];
  }
  return result;
}

node_ptr index_map::offsets(const layout& elements) const {
  node_ptr result = index_node(strided_part(elements));
  for (int axis = 0; axis < elements.rank; ++axis) {
    if ((*this)[axis].computed && elements.strides[axis] != 0) {
      result = stepped(result, (*this)[axis].computed, elements.strides[axis]);
    }
  }
  return result;
}

std::array<node_ptr, 2> index_map::offsets_and_span(const layout& elements) const {
  layout from_lowest = elements;
  from_lowest.offset = -reach_of(elements.extents(), elements.strides).lowest;
  const node_ptr span = span_of(elements);
  return {offsets(from_lowest), wanted ? selected(wanted, span, constant(i64{0})) : span};
}

node_ptr gathered(const node_ptr& source, const index_map& map) {
  if (element_count(map.shape()) == 0) return zeros_node(source->type, map.shape());
  bool uses_coordinates = false;
  node_ptr result =
      with_leaves_replaced(is_worth_recomputing(source, map) ? source : packed_node(source),
                           [&](const node& leaf, const layout& elements) {
                             uses_coordinates = uses_coordinates || map.needs_loads(elements);
                             return gathered_leaf(leaf, elements, map);
                           });
  if (!map.checks || uses_coordinates) return result;
  return selected(is_within(map.checks, 0), result, result);
}

node_ptr flat_if_free(const node_ptr& source) {
  const std::int64_t size = element_count(source->shape());
  const node_ptr flat = reshaped_node(source, {&size, 1});
  return flat->what == node::kind::staged && flat->inputs[0] == source ? source : flat;
}

}  // namespace ndcuda::detail
