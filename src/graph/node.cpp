#include "graph/node.hpp"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "graph/deferred_slices.hpp"
#include "graph/divisors.hpp"
#include "graph/job.hpp"
#include "graph/node_pool.hpp"
#include "memory/storage.hpp"
#include "ndcuda/detail/operation.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

void set_shape(layout& elements, int_span shape) {
  for (const std::int64_t extent : shape) elements.append(extent, 0);
}

[[noreturn]] void throw_mismatch(const node& result) {
  std::string shapes;
  for (int i = 0; i < result.op->arity; ++i) {
    const char* const separator = i == 0 ? "" : i + 1 == result.op->arity ? " and " : ", ";
    shapes += text(separator, result.inputs.at(static_cast<std::size_t>(i))->shape());
  }
  throw shape_error(
      text(public_name(*result.op), ": shapes ", shapes, " do not broadcast together"));
}

[[gnu::noinline]] void broadcast_inputs(node& result) {
  layout& joint = result.elements;
  joint.rank = 0;
  for (const node_ptr& input : result.inputs) {
    if (!input) break;
    while (joint.rank < input->elements.rank) joint.append(1, 0);
  }
  for (const node_ptr& input : result.inputs) {
    if (!input) break;
    std::int64_t* extent = joint.shape + joint.rank - input->elements.rank;
    for (const std::int64_t own : input->shape()) {
      if (own != 1 && own != *extent) {
        if (*extent != 1) throw_mismatch(result);
        *extent = own;
      }
      ++extent;
    }
  }
  check_shape("broadcast", joint.extents());
}

/// False if the inputs so far differ in shape, single elements aside.
bool take_shape(layout& joint, const layout& own) {
  if (joint.rank == 0) {
    while (joint.rank < own.rank) joint.append(own.shape[joint.rank], 0);
    return true;
  }
  if (own.rank != joint.rank) return own.rank == 0;
  for (int axis = 0; axis < own.rank; ++axis) {
    if (own.shape[axis] != joint.shape[axis]) return false;
  }
  return true;
}

template <std::size_t Arity>
node_ptr new_operation(const operation& op, std::span<node_ptr*, Arity> inputs) {
  fresh_node made = new_node_inline(node::kind::operation, op.result);
  node& result = *made;
  result.op = &op;
  int tree_size = 1;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const node& operand = **inputs[i];
    result.depth = std::max(result.depth, operand.depth + 1);
    result.level = std::max(result.level, operand.level);
    result.inherit(operand);
    result.has_slices |= operand.has_slices;
    tree_size += operand.tree_size;
    result.inputs[i] = std::move(*inputs[i]);
  }
  result.tree_size = std::min(tree_size, result.tree_size);
  bool has_one_shape = true;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    has_one_shape &= take_shape(result.elements, result.inputs[i]->elements);
  if (!has_one_shape) broadcast_inputs(result);
  if (result.has_slices && !result.is_plain()) [[unlikely]]
    return with_slices_applied(made);
  return made;
}

}  // namespace

fresh_node new_node(node::kind what, dtype type) { return new_node_inline(what, type); }

void node::set_memory(storage_ptr owner) {
  reads = owner->range();
  reads_cpu_memory = owner->kind() != memory_kind::device;
  memories.add(owner->kind());
  memory = std::move(owner);
}

fresh_node copy_of(const node& original) {
  auto result = new_node(original.what, original.type);
  result->inherit(original);
  result->depth = original.depth;
  result->level = original.level;
  result->axes = original.axes;
  result->memory = original.memory;
  result->data = original.data;
  result->value = original.value;
  result->op = original.op;
  for (std::size_t i = 0; i < max_arity && original.inputs[i]; ++i)
    result->inputs[i] = original.inputs[i];
  result->elements = original.elements;
  return result;
}

node_ptr with_inputs(const node& original, std::array<node_ptr, max_arity> inputs) {
  fresh_node result = copy_of(original);
  result->inputs = std::move(inputs);
  result->reads = {};
  result->memories = {};
  result->reads_cpu_memory = result->checks_indices = false;
  result->level = 0;
  if (original.is_array()) result->set_memory(original.memory);
  const int own_level = original.what == node::kind::staged || original.is_fold() ? 1 : 0;
  for (const node_ptr& operand : result->operands()) {
    if (!operand) break;
    result->inherit(*operand);
    result->level = std::max(result->level, operand->level + own_level);
  }
  return result;
}

node_ptr array_node(const array_ref& array) {
  if (array.type != dtype::boolean || !*array.owner || !(*array.owner)->is_exposed()) {
    return stored_node(array);
  }
  // Other code takes any byte but 0 for true, where C++ allows only 1.
  array_ref bytes = array;
  bytes.type = dtype::uint8;
  return converted_node<bool, u8>(stored_node(bytes));
}

node_ptr stored_node(const array_ref& array) {
  if (array.shape.empty()) check_has_storage("reading an array", *array.owner);
  auto result = new_node_inline(node::kind::array, array.type);
  if (storage* const memory = array.owner->get()) {
    result->set_memory(memory->without_handle(*array.owner));  // or it would count as a view
  }
  result->data = static_cast<std::byte*>(array.data);
  result->tree_size = 1;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    result->elements.append(array.shape[axis], array.strides[axis]);
  }
  if (array.displacement) return with_displacement(*result, result->elements, array.displacement);
  return result;
}

node_ptr scalar_node(dtype type, const void* value, int_span shape) {
  auto result = new_node_inline(node::kind::scalar, type);
  std::memcpy(result->value.data(), value, static_cast<std::size_t>(size_of(type)));
  set_shape(result->elements, shape);
  if (shape.empty()) result->tree_size = 1;  // slicing would copy and merge any other
  return result;
}

node_ptr index_node(const layout& positions) {
  auto result = new_node(node::kind::index, dtype::int64);
  result->elements = positions;
  result->tree_size = 1;
  return result;
}

node_ptr operation_node(const operation& op, node_ptr first) {
  node_ptr* inputs[] = {&first};
  return new_operation<1>(op, inputs);
}

node_ptr operation_node(const operation& op, node_ptr first, node_ptr second) {
  if (op.result <= dtype::uint64) {
    if (node_ptr quicker = divided_by_scalar(op, first, *second)) return quicker;
  }
  node_ptr* inputs[] = {&first, &second};
  return new_operation<2>(op, inputs);
}

node_ptr operation_node(const operation& op, node_ptr first, node_ptr second, node_ptr third) {
  node_ptr inputs[] = {std::move(first), std::move(second), std::move(third)};
  return operation_node(op, inputs);
}

node_ptr operation_node(const operation& op, std::span<node_ptr> inputs) {
  std::array<node_ptr*, max_arity> given;
  std::size_t count = 0;
  for (; count < inputs.size() && inputs[count]; ++count) given[count] = &inputs[count];
  return new_operation(op, std::span(given).first(count));
}

node_ptr staged_node(node_ptr source, const layout& elements) {
  auto result = new_node(node::kind::staged, source->type);
  result->depth = source->depth + 1;
  result->level = source->level + 1;
  result->inherit(*source);
  result->inputs[0] = std::move(source);
  result->elements = elements;
  return result;
}

node_ptr fault_record_node() {
  auto result = new_node(node::kind::fault_record, dtype::uint64);
  result->checks_indices = true;
  return result;
}

node_ptr address_node(node::kind what, node_ptr elements) {
  auto result = new_node(what, dtype::uint64);
  result->depth = elements->depth + 1;
  result->level = elements->level;
  result->inherit(*elements);
  result->inputs[0] = std::move(elements);
  return result;
}

int_span shape_of(const node& value) { return value.shape(); }

}  // namespace ndcuda::detail
