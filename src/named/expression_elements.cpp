// Single elements of expressions. Math and indexed reads are worked out on the spot. A fold takes a
// statement for each element, until that has cost as much as computing and keeping them all.
#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "base/text.hpp"
#include "graph/deferred_slices.hpp"
#include "graph/node.hpp"
#include "host/subnormal_scope.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "named/first_use.hpp"
#include "named/resolved_statement.hpp"
#include "named/shelves.hpp"
#include "named/writes.hpp"
#include "ndcuda/detail/element_access.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// Past this, sharing could make the walk exponential, and keeping the elements is quicker anyway.
constexpr int max_nodes_walked = 256;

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

// A copy of a known size needs no call.
void copy_item(void* to, const void* from, int size) {
  if (size == 8) {
    std::memcpy(to, from, 8);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, static_cast<std::size_t>(size));
  }
}

/// Works out an element from the few that it depends on.
class element_walk {
 public:
  /// Gives false if that needs the scheduler or the GPU, or if a statement must report an index.
  bool read(const node& value, std::int64_t position, void* item) {
    const subnormal_scope exact;
    alignas(16) scalar_bits result;
    if (!visit(value, {position, value.shape()}, result) || fault_.tag != 0) return false;
    copy_item(item, &result, size_of(value.type));
    return true;
  }

 private:
  static bool can_reach(const node& array) {
    if (array.what != node::kind::array || !array.memory ||
        array.memory->kind() == memory_kind::device) {
      return false;
    }
    if (!is_settled(*array.memory, use::read))
      settle(ref_of(array), use::read, array.shape().size());
    return true;
  }

  bool visit(const node& value, const element_index& index, scalar_bits& result) {
    if (--nodes_left_ < 0) return false;
    const node* const input = value.inputs[0].get();
    switch (value.what) {
      case node::kind::array: {
        if (!can_reach(value)) return false;
        const int size = size_of(value.type);
        copy_item(&result, value.data + index.offset_in(value.elements) * size, size);
        return true;
      }
      case node::kind::operation:
        return apply(value, index, result);
      case node::kind::scalar:
        result = value.value;
        return !value.is_texture();
      case node::kind::index:
        result[0] = static_cast<std::uint64_t>(index.offset_in(value.elements));
        return true;
      case node::kind::slice:
      case node::kind::staged:
        return !input->is_fold() &&
               visit(*input, {index.offset_in(value.elements), input->shape()}, result);
      case node::kind::source: {
        if (!can_reach(*input)) return false;
        const layout& elements = input->elements;
        const std::int64_t lowest =
            elements.offset + reach_of(input->shape(), elements.strides).lowest;
        result[0] = reinterpret_cast<std::uintptr_t>(input->data + lowest * size_of(input->type));
        return true;
      }
      case node::kind::fault_record:
        result[0] = reinterpret_cast<std::uintptr_t>(&fault_);
        return true;
      default:
        return false;
    }
  }

  bool apply(const node& value, const element_index& index, scalar_bits& result) {
    const operation& op = *value.op;
    if (op.run_on_host == nullptr) return false;
    alignas(16) std::array<scalar_bits, max_arity> inputs;
    std::array<const void*, max_arity> addresses;
    for (std::size_t i = 0; i < static_cast<std::size_t>(op.arity); ++i) {
      if (!visit(*value.inputs[i], index, inputs[i])) return false;
      addresses[i] = &inputs[i];
    }
    op.run_on_host(&result, addresses.data(), 1);
    return true;
  }

  int nodes_left_ = max_nodes_walked;
  index_fault fault_{};
};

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
    const bool must_fold = leaf.what == node::kind::staged &&
                           leaf.inputs[0]->what == node::kind::reduction &&
                           !result_to_reuse(*leaf.inputs[0]);
    return must_fold ? one_result_of(*leaf.inputs[0], one.offset) : with_layout(leaf, one);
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

/// Whether other code can write an operand at any time, and the expression should then follow.
bool follows_borrowed_memory(const node& value) {
  const auto is_borrowed = [](const node& each) {
    return each.memory && each.memory->is_borrowed();
  };
  return !outlives_writes(value) && find_node(value, is_borrowed) != nullptr;
}

/// The room stays until the expression goes, since other threads may be reading it.
void keep_elements(const node_ptr& value, memory_kind where) {
  const layout packed = dense_layout(value->shape());
  const allocation room = allocate(memory_kind::host, packed, value->type);
  transfer({{&room.owner, room.data, value->type, packed.extents(), packed.steps()},
            with_slices_applied(value)},
           memory_kind::host, where);
  name_state& named = value->named;
  const std::scoped_lock lock(shelf_of(*value));
  named.room_for_elements = room.owner;
  if (!named.has_open_operand)
    named.elements.store(static_cast<std::byte*>(room.data), std::memory_order_release);
}

bool read_kept(const node& value, std::int64_t position, void* item) {
  const std::byte* const kept = value.named.elements.load(std::memory_order_acquire);
  if (kept == nullptr) return false;
  const int size = size_of(value.type);
  copy_item(item, kept + position * size, size);
  return true;
}

void read_by_statement(const node_ptr& value, memory_kind where, std::int64_t position,
                       void* item) {
  // The first read keeps nothing, since it is a temporary's only one.
  const std::int64_t earlier = add_to(value->named.element_reads, 1, std::memory_order_relaxed);
  if (earlier > 0 && !value->named.has_open_operand &&
      earlier == reads_before_keeping(*value, where) && !follows_borrowed_memory(*value)) {
    keep_elements(value, where);
  }
  if (read_kept(*value, position, item)) return;
  read_item(value->shape().empty() ? with_slices_applied(value) : one_element_of(value, position),
            where, item);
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
  const uncounted_uses uncounted;  // or a write would not save the expressions that this reads
  const held_node& held = latest(value);
  const node& root = held.original();
  if (position < 0 || position >= element_count(root.shape()))
    throw index_error(text("element access: an index is out of range for shape ", root.shape()));
  if (root.lost != nullptr || root.named.is_affected.load(std::memory_order_acquire)) {
    const node_ptr now = held.current();
    refuse_if_stale(*now);
    return read_item(one_element_of(now, position), where, item);
  }
  if (!read_kept(root, position, item) && !element_walk().read(root, position, item))
    read_by_statement(held.deferred(), where, position, item);
}

}  // namespace ndcuda::detail
