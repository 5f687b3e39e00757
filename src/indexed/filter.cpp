// Keeps the elements where a mask holds.
#include "indexed/filter.hpp"

#include <algorithm>
#include <cstdlib>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "graph/job.hpp"
#include "indexed/formulas.hpp"
#include "layout/strides.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

/// Takes the target, its capacity, where the count goes, the mask and the value. It has no functor,
/// since only the selection family runs it.
constexpr operation keep_if = {.name = "keep_if",
                               .header = "promotion",
                               .id = operation_id("keep_if", {}),
                               .result = dtype::boolean,
                               .arity = 5,
                               .run_on_host = nullptr,
                               .writes = offset_write::keep_if};

// A result may keep an allocation of up to this many times its size, which saves copying it.
constexpr std::int64_t max_slack = 3;
constexpr std::int64_t max_slack_bytes = std::int64_t{1} << 30;

// The pool keeps what it has once held, so a guess must not take much of the GPU.
constexpr std::int64_t max_guessed_bytes = std::int64_t{4} << 30;

// Operands that are broadcast or generated are guessed to give no more than their arrays or this.
constexpr std::int64_t generated_elements = 1 << 24;

// Up to here, reading across memory costs less than another launch.
constexpr std::int64_t max_crossed_elements = 1 << 20;

/// Broadcasting adds none.
std::int64_t stored_elements(const node& leaf) {
  if (!leaf.is_in_memory()) return 0;
  std::int64_t count = 1;
  for (int axis = 0; axis < leaf.elements.rank; ++axis)
    count *= leaf.elements.strides[axis] == 0 ? 1 : leaf.elements.shape[axis];
  return count;
}

/// Whether row-major order would use little of each sector that it reads.
bool is_crossed(const node& leaf) {
  if (stored_elements(leaf) <= max_crossed_elements) return false;
  const layout& elements = leaf.elements;
  const std::int64_t step = std::abs(elements.strides[elements.rank - 1]);
  const auto is_faster = [&](std::int64_t other) { return other != 0 && std::abs(other) < step; };
  return elements.shape[elements.rank - 1] > 8 && std::ranges::any_of(elements.steps(), is_faster);
}

node_ptr in_row_major_order(const node_ptr& value) {
  if (element_count(value->shape()) > max_guessed_bytes / size_of(value->type) ||
      find_node(*value, is_crossed) == nullptr) {
    return value;
  }
  return staged_node(value, dense_layout(value->shape()));
}

/// Room for every element, unless that is more than the arrays that are read, as for the positions
/// in a mask. If it proves too little, reading those again costs less than the writing.
std::int64_t first_capacity(const node& values, const node& mask) {
  const std::int64_t count = element_count(values.shape());
  if (count <= max_crossed_elements) return count;
  int widest = 1;
  std::int64_t most = generated_elements;
  const auto note = [&](const node& each) {
    if (each.is_in_memory()) widest = std::max(widest, size_of(each.type));
    most = std::max(most, stored_elements(each));
    return false;
  };
  find_node(values, note);
  find_node(mask, note);
  const int size = size_of(values.type);
  return std::min(std::min(count, most) / std::max(size / widest, 1), max_guessed_bytes / size);
}

array_ref vector_in(const allocation& block, dtype type, const std::int64_t& length) {
  static constexpr std::int64_t stride = 1;
  return {&block.owner, block.data, type, {&length, 1}, {&stride, 1}};
}

allocation new_vector(memory_kind where, dtype type, std::int64_t length) {
  return allocate_array(where, dense_layout({&length, 1}), type);
}

/// Stores the first of the kept values, and gives the number of them all.
std::int64_t keep(const array_ref& room, const node_ptr& values, const node_ptr& mask,
                  bool may_transpose) {
  // The kernel writes to the CPU's memory, which saves a copy.
  const allocation block = allocate(memory_kind::pinned, {}, dtype::int64);
  const array_ref total = {&block.owner, block.data, dtype::int64, {}, {}};
  execute_effect(kept_node(stored_node(room), stored_node(total), values, mask, may_transpose),
                 memory_kind::device);
  current_timeline(current_device()).synchronize("filter");
  return *static_cast<const std::int64_t*>(block.data);
}

/// Fills room for `capacity` values, and then gives the result an array that suits its length.
new_elements keep_all(const node_ptr& values, const node_ptr& mask, memory_kind where,
                      std::int64_t capacity, bool may_transpose) {
  const dtype type = values->type;
  allocation room = new_vector(memory_kind::device, type, capacity);
  const std::int64_t count = keep(vector_in(room, type, capacity), values, mask, may_transpose);
  if (count > capacity) {
    room = {};
    room = new_vector(where, type, count);
    keep(vector_in(room, type, count), values, mask, may_transpose);
  } else if (where != memory_kind::device || count * max_slack < capacity ||
             (capacity - count) * size_of(type) > max_slack_bytes) {
    const allocation exact = new_vector(where, type, count);
    const assignment copy = {vector_in(exact, type, count),
                             stored_node(vector_in(room, type, count))};
    execute({&copy, 1}, where);
    room = exact;
  }
  return {std::move(room), count};
}

}  // namespace

node_ptr kept_node(const node_ptr& room, const node_ptr& total, const node_ptr& values,
                   const node_ptr& mask, bool may_transpose) {
  const node_ptr used =
      values->checks_indices
          ? with_guarded_indices(selected(mask, values, zeros_node(values->type, {})))
          : values;
  std::array inputs = {address_node(node::kind::target, room), constant(room->shape()[0]),
                       address_node(node::kind::target, total),
                       may_transpose ? in_row_major_order(mask) : mask,
                       may_transpose ? in_row_major_order(used) : used};
  return operation_node(keep_if, inputs);
}

new_elements filtered_on_gpu(const node_ptr& values, const node_ptr& mask, memory_kind where) {
  refuse_in_capture("filter");
  if (element_count(values->shape()) == 0) return {new_vector(where, values->type, 0), 0};
  try {
    return keep_all(values, mask, where, first_capacity(*values, *mask), true);
  } catch (const memory_error&) {
    return keep_all(values, mask, where, 1, false);  // the result alone may still fit
  }
}

}  // namespace ndcuda::detail
