// Single elements of expressions. Plain math is worked out on the spot. Anything else takes a
// statement for each element, until that has cost as much as computing and keeping them all.
#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "base/access_epoch.hpp"
#include "base/text.hpp"
#include "graph/deferred_slices.hpp"
#include "graph/node.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "named/resolved_statement.hpp"
#include "named/shelves.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// Past this, sharing could make the walk exponential, and keeping the elements is quicker anyway.
constexpr int max_nodes_walked = 64;

// A statement's fixed cost, in elements that it could have computed meanwhile.
constexpr double cpu_statement_elements = 2048;
constexpr double gpu_statement_elements = 32768;

class element_index {
 public:
  element_index(std::int64_t position, int_span shape) : rank_(shape.size()) {
    for (std::size_t axis = rank_; axis-- > 1;) {
      numbers_[axis] = position % shape[axis];
      position /= shape[axis];
    }
    numbers_[0] = position;
  }

  std::int64_t operator[](int axis) const { return numbers_[static_cast<std::size_t>(axis)]; }

  /// Where a layout that is broadcast to the shape has this element.
  std::int64_t offset_in(const layout& elements) const {
    const int skipped = static_cast<int>(rank_) - elements.rank;
    std::int64_t offset = elements.offset;
    for (int axis = 0; axis < elements.rank; ++axis) {
      if (elements.shape[axis] != 1) offset += (*this)[skipped + axis] * elements.strides[axis];
    }
    return offset;
  }

 private:
  std::size_t rank_;
  std::array<std::int64_t, max_rank> numbers_;
};

/// Gives false for a graph that needs the scheduler or the GPU.
bool work_out(const node& value, const element_index& index, scalar_bits& result, int& nodes_left) {
  if (--nodes_left < 0) return false;
  if (value.what == node::kind::array) {
    if (!value.memory || value.memory->kind() == memory_kind::device) return false;
    if (!is_settled(*value.memory, use::read))
      settle(ref_of(value), use::read, value.shape().size());
    const int size = size_of(value.type);
    const std::byte* const element = value.data + index.offset_in(value.elements) * size;
    switch (size) {  // copies of a known size need no call
      case 4:
        std::memcpy(result.data(), element, 4);
        break;
      case 8:
        std::memcpy(result.data(), element, 8);
        break;
      default:
        std::memcpy(result.data(), element, static_cast<std::size_t>(size));
    }
  } else if (value.what == node::kind::scalar && !value.is_texture()) {
    result = value.value;
  } else if (value.what == node::kind::index) {
    result[0] = static_cast<std::uint64_t>(index.offset_in(value.elements));
  } else if (value.what == node::kind::operation && value.op->custom == nullptr) {
    alignas(16) std::array<scalar_bits, max_arity> inputs;
    std::array<const void*, max_arity> addresses;
    for (std::size_t i = 0; i < static_cast<std::size_t>(value.op->arity); ++i) {
      if (!work_out(*value.inputs[i], index, inputs[i], nodes_left)) return false;
      addresses[i] = &inputs[i];
    }
    value.op->run_on_host(&result, addresses.data(), 1);
  } else {
    return false;
  }
  return true;
}

/// One result of a reduction, from only the elements that go into it.
node_ptr one_result_of(const node& fold, std::int64_t position) {
  const element_index index(position, fold.shape());
  const auto narrowed = [&](layout elements) {
    for (int axis = 0; axis < elements.rank; ++axis) {
      if (has_axis(fold.axes, axis)) continue;
      elements.offset += index[axis] * elements.strides[axis];
      elements.shape[axis] = 1;
    }
    return elements;
  };
  layout axes;
  for (int axis = 0; axis < fold.elements.rank; ++axis) {
    if (has_axis(fold.axes, axis)) axes.append(axis, 0);
  }
  const auto input = [&](std::size_t i) {
    return fold.inputs[i] ? mapped_node(fold.inputs[i], layout_map(narrowed)) : nullptr;
  };
  return with_layout(
      *reduction_node("element access", *fold.op, axes.extents(), false, input(0), input(1)), {});
}

node_ptr one_element_of(const node_ptr& value, std::int64_t position) {
  const element_index index(position, value->shape());
  return with_leaves_replaced(value, [&](const node& leaf, const layout& seen) {
    layout one;
    one.offset = index.offset_in(seen);
    if (leaf.what == node::kind::staged && leaf.inputs[0]->what == node::kind::reduction)
      return one_result_of(*leaf.inputs[0], one.offset);
    return with_layout(leaf, one);
  });
}

/// How many single reads cost as much as computing every element.
std::int64_t reads_before_keeping(const node& value, memory_kind where) {
  const auto count = [](const node& each) {
    return static_cast<double>(element_count(each.shape()));
  };
  double all = count(value);
  double one = runs_on_gpu(where) ? gpu_statement_elements : cpu_statement_elements;
  find_node(value, [&](const node& each) {
    if (each.what != node::kind::staged) return false;
    const node& source = *each.inputs[0];
    const bool is_reduction = source.what == node::kind::reduction;
    const double work = count(is_reduction ? *source.inputs[0] : source);
    all += work;
    one += is_reduction ? work / std::max(count(source), 1.0) : work;
    return false;
  });
  return static_cast<std::int64_t>(all / one) + 1;
}

/// The room stays until the expression goes, since other threads may be reading it.
void keep_elements(const node_ptr& value, memory_kind where) {
  name_state& named = value->named;
  const layout packed = dense_layout(value->shape());
  storage_ptr room;
  if (const std::scoped_lock lock(shelf_of(*value)); true) room = named.room_for_elements;
  if (!room) room = allocate(memory_kind::host, packed, value->type).owner;
  std::byte* const data = room->bytes().data();
  transfer(
      {{&room, data, value->type, packed.extents(), packed.steps()}, with_slices_applied(value)},
      memory_kind::host, where);
  const std::scoped_lock lock(shelf_of(*value));
  if (!named.room_for_elements) named.room_for_elements = room;
  if (named.room_for_elements == room) named.elements.store(data, std::memory_order_release);
  unsettle_storages();  // so that whatever may write an operand drops them
}

/// Statements count an expression as used, and then a write would not save it.
class as_if_unused {
 public:
  explicit as_if_unused(name_state& named) : named_(named), was_unused_(named.first_use == 0) {}
  as_if_unused(const as_if_unused&) = delete;
  as_if_unused& operator=(const as_if_unused&) = delete;
  ~as_if_unused() {
    if (was_unused_) named_.first_use = 0;
  }

 private:
  name_state& named_;
  bool was_unused_;
};

void read_by_statement(const node_ptr& value, memory_kind where, std::int64_t position,
                       void* item) {
  name_state& named = value->named;
  const as_if_unused unused(named);
  // The first read keeps nothing, since it is a temporary's only one.
  const std::int64_t earlier = named.element_reads++;
  if (earlier > 0 && earlier % reads_before_keeping(*value, where) == 0)
    keep_elements(value, where);
  if (const std::byte* const kept = named.elements.load(std::memory_order_acquire)) {
    const int size = size_of(value->type);
    std::memcpy(item, kept + position * size, static_cast<std::size_t>(size));
  } else {
    read_item(value->shape().empty() ? with_slices_applied(value) : one_element_of(value, position),
              where, item);
  }
}

/// The node that stands for an expression now: its own, or that of its latest save.
const held_node& latest(const held_node& value) {
  const held_node* held = &value;
  while (held->original().named.is_affected.load(std::memory_order_acquire)) {
    const held_node* const saved = held->original().named.saved.get();
    if (saved == nullptr || saved->original().named.made_in != 0) break;
    held = saved;
  }
  return *held;
}

}  // namespace

void read_element(const held_node& value, memory_kind where, std::int64_t position, void* item) {
  const held_node& held = latest(value);
  const node& root = held.original();
  if (position < 0 || position >= element_count(root.shape()))
    throw index_error(text("element access: an index is out of range for shape ", root.shape()));
  if (root.lost != nullptr || root.named.is_affected.load(std::memory_order_acquire)) {
    const node_ptr now = held.current();
    refuse_if_stale(*now);
    return read_item(one_element_of(now, position), where, item);
  }
  const auto size = static_cast<std::size_t>(size_of(root.type));
  if (const std::byte* const kept = root.named.elements.load(std::memory_order_acquire)) {
    std::memcpy(item, kept + static_cast<std::size_t>(position) * size, size);
    return;
  }
  alignas(16) scalar_bits result;
  int nodes_left = max_nodes_walked;
  if (root.level == 0 && work_out(root, {position, root.shape()}, result, nodes_left)) {
    std::memcpy(item, &result, size);
  } else {
    read_by_statement(held.deferred(), where, position, item);
  }
}

}  // namespace ndcuda::detail
