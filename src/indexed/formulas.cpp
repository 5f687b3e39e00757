#include "indexed/formulas.hpp"

#include <algorithm>

#include "base/divisor.hpp"
#include "base/fault_tags.hpp"
#include "base/with_type.hpp"
#include "ndcuda/detail/indexed.hpp"

namespace ndcuda::detail {

node_ptr zeros_node(dtype type, int_span shape) {
  const scalar_bits zero{};
  return scalar_node(type, zero.data(), shape);
}

node_ptr along(int_span shape, int axis, std::int64_t first) {
  layout positions(shape, shape);
  std::fill_n(positions.strides, positions.rank, 0);
  positions.strides[axis] = 1;
  positions.offset = first;
  return index_node(positions);
}

node_ptr stepped(node_ptr offset, node_ptr steps, std::int64_t stride) {
  if (stride == 1) return applied<ops::add, i64, i64>({std::move(offset), std::move(steps)});
  return applied<ops::step_along, i64, i64, i64>(
      {std::move(offset), std::move(steps), constant(stride)});
}

node_ptr quotient_of(node_ptr position, std::int64_t divisor) {
  const auto by = make_divisor(divisor, true);
  return applied<ops::quotient, i64, u64, i64>(
      {std::move(position), constant(by.magic), constant(i64{by.shift})});
}

node_ptr remainder_of(node_ptr position, std::int64_t period, std::int64_t highest_position) {
  if (highest_position / 2 < period) {
    return applied<ops::wrap_once, i64, i64>({std::move(position), constant(period)});
  }
  return stepped(position, quotient_of(position, period), -period);
}

node_ptr is_within(node_ptr position, std::int64_t extent) {
  return applied<ops::is_within, i64, i64>({std::move(position), constant(extent)});
}

node_ptr both(node_ptr first, node_ptr second) {
  if (!first) return second;
  return applied<ops::logical_and, bool, bool>({std::move(first), std::move(second)});
}

node_ptr selected(node_ptr condition, node_ptr chosen, node_ptr otherwise) {
  return with_kernel_type(chosen->type, [&]<class T>(T) {
    return applied<ops::where, bool, T, T>({condition, chosen, otherwise});
  });
}

node_ptr listed_node(int_span values) {
  const std::array shape = {std::ssize(values)};
  const node_ptr place = along(shape, 0);
  node_ptr result = zeros_node(dtype::int64, shape);
  i64 next = 0;
  for (const i64 value : values) {
    result =
        selected(applied<ops::equal, i64, i64>({place, constant(next++)}), constant(value), result);
  }
  return result;
}

node_ptr checked_indices(indexer call, const node_ptr& indices, std::int64_t extent) {
  const bool is_unsigned = indices->type == dtype::uint64;
  const std::array<node_ptr, 4> inputs = {indices, constant(extent), fault_record_node(),
                                          constant(fault_tag(call, extent, is_unsigned))};
  return is_unsigned ? applied<ops::checked_index, u64, i64, u64, u64>(inputs)
                     : applied<ops::checked_index, i64, i64, u64, u64>(inputs);
}

node_ptr packed_node(const node_ptr& value) {
  const bool is_ready = value->is_in_memory() && is_contiguous(value->elements, order::row_major);
  return is_ready ? value : staged_node(value, dense_layout(value->shape()));
}

node_ptr count_at_most(const node_ptr& ascending, node_ptr values) {
  const bool is_integral = values->type == dtype::int64;
  const std::array inputs = {address_node(node::kind::source, packed_node(ascending)),
                             constant(element_count(ascending->shape())), std::move(values)};
  return is_integral ? applied<ops::count_at_most, u64, i64, i64>(inputs)
                     : applied<ops::count_at_most, u64, i64, f64>(inputs);
}

}  // namespace ndcuda::detail
