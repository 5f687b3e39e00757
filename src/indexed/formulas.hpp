// Builds arithmetic on positions, where ranks and element types are known only at run time.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "graph/node.hpp"
#include "ndcuda/detail/indexer.hpp"
#include "ndcuda/detail/operation.hpp"
#include "ndcuda/detail/ops/indexed.hpp"

namespace ndcuda::detail {

template <class T>
node_ptr constant(T value) {
  return scalar_node(dtype_of<T>, &value, {});
}

/// Applies a functor to nodes, whose types are `In...`.
template <class Functor, class... In>
node_ptr applied(std::array<node_ptr, sizeof...(In)> inputs) {
  return operation_node(operation_for<Functor, decltype(Functor{}(In{}...)), In...>, inputs);
}

node_ptr zeros_node(dtype type, int_span shape);

/// Each element's index along one axis, plus `first`.
node_ptr along(int_span shape, int axis, std::int64_t first = 0);

/// `offset + steps * stride`.
node_ptr stepped(node_ptr offset, node_ptr steps, std::int64_t stride);

/// These take positions that are not negative.
node_ptr quotient_of(node_ptr position, std::int64_t divisor);
node_ptr remainder_of(node_ptr position, std::int64_t period, std::int64_t highest_position);

node_ptr is_within(node_ptr position, std::int64_t extent);

/// The positions that int64 or uint64 indices name. One out of range is recorded, and gives -1.
node_ptr checked_indices(indexer call, const node_ptr& indices, std::int64_t extent);

/// Null stands for true.
node_ptr both(node_ptr first, node_ptr second);

/// `where`, for two nodes of one type.
node_ptr selected(node_ptr condition, node_ptr chosen, node_ptr otherwise);

/// The value itself if it lies in memory in row-major order, and otherwise a temporary.
node_ptr packed_node(const node_ptr& value);

/// How many elements of an ascending vector are at most each value. Both are int64, or double.
node_ptr count_at_most(const node_ptr& ascending, node_ptr values);

}  // namespace ndcuda::detail
