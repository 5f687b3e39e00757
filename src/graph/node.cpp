#include "graph/node.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "graph/divisors.hpp"
#include "graph/job.hpp"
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

void broadcast_inputs(node& result) {
  layout& joint = result.elements;
  for (const node_ptr& input : result.inputs) {
    if (!input) break;
    while (joint.rank < input->elements.rank) joint.append(1, 0);
  }
  bool has_grown = false;
  for (const node_ptr& input : result.inputs) {
    if (!input) break;
    result.depth = std::max(result.depth, input->depth + 1);
    result.level = std::max(result.level, input->level);
    result.inherit(*input);
    std::int64_t* extent = joint.shape + joint.rank - input->elements.rank;
    for (const std::int64_t own : input->shape()) {
      if (own != 1 && own != *extent) {
        if (*extent != 1) throw_mismatch(result);
        *extent = own;
        has_grown = has_grown || &input != result.inputs.data();
      }
      ++extent;
    }
  }
  if (has_grown) check_shape("broadcast", joint.extents());
}

}  // namespace

node_ptr::node_ptr(const node_ptr& other) noexcept : shared_(other.shared_) {}

void node_ptr::release() noexcept { std::destroy_at(&shared_); }

node_ptr node_ptr::of(const std::weak_ptr<const node>& weak) noexcept {
  return std::const_pointer_cast<node>(weak.lock());
}

// A deep graph would overflow the stack, so the outermost destructor releases all of it in a loop.
node::~node() {
  if (depth < recursion_limit) return;
  static thread_local std::vector<node_ptr>* released = nullptr;
  std::vector<node_ptr> own;
  const bool is_outermost = released == nullptr;
  if (is_outermost) released = &own;
  try {
    for (node_ptr& input : inputs) {
      if (input) released->push_back(std::move(input));
    }
  } catch (const std::bad_alloc&) {
    // Ignore it: the inputs that remain are released by recursion.
  }
  if (!is_outermost) return;
  while (!own.empty()) {
    const node_ptr next = std::move(own.back());
    own.pop_back();
  }
  released = nullptr;
}

void node::set_memory(storage_ptr owner) {
  reads = owner->range();
  reads_cpu_memory = owner->kind() != memory_kind::device;
  memory = std::move(owner);
}

std::shared_ptr<node> copy_of(const node& original) {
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
  const std::shared_ptr<node> result = copy_of(original);
  result->inputs = std::move(inputs);
  result->reads = {};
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
  auto result = new_node(node::kind::array, array.type);
  if (storage* const memory = array.owner->get()) {
    result->set_memory(memory->shared_from_this());  // not the handle, which would count as a view
  }
  result->data = static_cast<std::byte*>(array.data);
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    result->elements.append(array.shape[axis], array.strides[axis]);
  }
  if (array.displacement) return with_displacement(*result, result->elements, array.displacement);
  return result;
}

node_ptr scalar_node(dtype type, const void* value, int_span shape) {
  auto result = new_node(node::kind::scalar, type);
  std::memcpy(result->value.data(), value, static_cast<std::size_t>(size_of(type)));
  set_shape(result->elements, shape);
  return result;
}

node_ptr index_node(const layout& positions) {
  auto result = new_node(node::kind::index, dtype::int64);
  result->elements = positions;
  return result;
}

node_ptr operation_node(const operation& op, node_ptr first) {
  return operation_node(op, std::span(&first, 1));
}

node_ptr operation_node(const operation& op, node_ptr first, node_ptr second) {
  if (node_ptr quicker = divided_by_scalar(op, first, *second)) return quicker;
  node_ptr inputs[] = {std::move(first), std::move(second)};
  return operation_node(op, inputs);
}

node_ptr operation_node(const operation& op, node_ptr first, node_ptr second, node_ptr third) {
  node_ptr inputs[] = {std::move(first), std::move(second), std::move(third)};
  return operation_node(op, inputs);
}

node_ptr operation_node(const operation& op, std::span<node_ptr> inputs) {
  auto result = new_node(node::kind::operation, op.result);
  result->op = &op;
  std::ranges::move(inputs, result->inputs.begin());
  broadcast_inputs(*result);
  return result;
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

const node* find_node(const node& root, const std::function<bool(const node&)>& test) {
  std::vector<const node*> pending = {&root};
  std::unordered_set<const node*> seen;
  while (!pending.empty()) {
    const node& next = *pending.back();
    pending.pop_back();
    if (test(next)) return &next;
    for (const node_ptr& input : next.inputs) {
      if (input && seen.insert(input.get()).second) pending.push_back(input.get());
    }
  }
  return nullptr;
}

int_span shape_of(const node& value) { return value.shape(); }

}  // namespace ndcuda::detail
