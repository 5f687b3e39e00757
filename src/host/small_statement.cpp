#include "host/small_statement.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/counters.hpp"
#include "base/fault_tags.hpp"
#include "cuda/current.hpp"
#include "graph/node.hpp"
#include "host/blocks.hpp"
#include "host/fold_tree.hpp"
#include "host/subnormal_scope.hpp"
#include "memory/temporary.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/error.hpp"
#include "ordering/submit.hpp"

namespace ndcuda::detail {
namespace {

// Several threads are quicker on more.
constexpr std::int64_t max_small_elements = 1 << 15;

// A job's fold takes this many elements of any type as one block.
constexpr std::int64_t max_small_fold = 256;

// Its buffers stay in the L1 cache.
constexpr std::int64_t small_scratch_bytes = 32 << 10;

// A shared node is computed for each use, which could otherwise take exponential time.
constexpr int max_visits = 128;
constexpr int max_staged = 8;

// With more elements, giving up half way would waste more than a trial costs.
constexpr std::int64_t max_untried_elements = 256;

/// The number of elements if they are packed in row-major order, and otherwise -1.
std::int64_t packed_count(int_span shape, const std::int64_t* strides) {
  std::int64_t count = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; count *= shape[axis]) {
    if (strides[axis] != count && shape[axis] != 1) return -1;
  }
  return count;
}

/// Calls `visit(offset, packed offset, strides, shape)` for each block of the last two axes.
template <class Visit>
void for_each_plane(int_span shape, const std::int64_t* strides, const Visit& visit,
                    std::int64_t offset = 0, std::int64_t packed = 0) {
  if (shape.size() <= 2) {
    const bool has_rows = shape.size() == 2;
    const block_shape plane = {shape.empty() ? 1 : shape.back(), has_rows ? shape[0] : 1};
    const block_strides steps = {shape.empty() ? 0 : strides[shape.size() - 1],
                                 has_rows ? strides[0] : 0};
    return visit(offset, packed * plane.width * plane.height, steps, plane);
  }
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    for_each_plane(shape.subspan(1), strides + 1, visit, offset + i * strides[0],
                   packed * shape[0] + i);
  }
}

/// A shape to which values are broadcast.
struct extent_set {
  int_span shape;
  std::int64_t count;
};

/// Computes each node in turn, for all of its elements, and writes the destination last.
/// Its functions give packed row-major values, or null to give up.
class small_evaluation {
 public:
  /// A trial only finds out whether it would give up.
  small_evaluation(const array_ref& destination, std::byte* scratch, bool is_trial)
      : destination_(destination), scratch_(scratch), is_trial_(is_trial) {}

  bool run(const node& value, std::int64_t count, bool is_packed) {
    results_ = count;
    auto* const to = static_cast<std::byte*>(destination_.data);
    const std::byte* from = values_of(value, {destination_.shape, count}, is_packed ? to : nullptr);
    if (from == nullptr) return false;
    const int size = size_of(destination_.type);
    const auto bytes = static_cast<std::size_t>(count * size);
    if (overlaps_ && !is_packed) {
      std::byte* const detached = buffer(count * size);
      if (detached == nullptr) return false;
      if (!is_trial_) from = static_cast<std::byte*>(std::memcpy(detached, from, bytes));
    }
    if (is_trial_ || (from == to && is_packed)) return true;
    if (is_packed) {
      std::memmove(to, from, bytes);
      return true;
    }
    for_each_plane(
        destination_.shape, destination_.strides.data(),
        [&](std::int64_t offset, std::int64_t packed, block_strides steps, block_shape plane) {
          copy_block(to + offset * size, steps, from + packed * size, {1, plane.width}, plane,
                     size);
        });
    return true;
  }

  /// The values that jobs would pass through temporaries.
  int temporaries() const { return (are_folds_fused_ ? 0 : staged_count_) + (overlaps_ ? 1 : 0); }
  const index_fault& fault() const { return fault_; }

 private:
  std::byte* buffer(std::int64_t bytes) {
    std::byte* const first = scratch_ + used_;
    used_ += (bytes + 63) & -64;
    return used_ <= small_scratch_bytes ? first : nullptr;
  }

  /// The result may be put in `room`, if that is not null, by the last step.
  const std::byte* values_of(const node& value, extent_set wanted, std::byte* room = nullptr) {
    if (++visits_ > max_visits) return nullptr;
    switch (value.what) {
      case node::kind::array:
        if (!may_read(value, true)) return nullptr;
        return spread(value.data, value.elements, size_of(value.type), wanted, room);
      case node::kind::operation:
        return result_of_operation(value, wanted, room);
      case node::kind::scalar:
      case node::kind::replayed:
        return value.is_texture() ? nullptr
                                  : repeated(&value.value, size_of(value.type), wanted, room);
      case node::kind::staged: {
        const std::byte* const all = staged(value, wanted);
        return all == nullptr ? nullptr
                              : spread(all, value.elements, size_of(value.type), wanted, room);
      }
      case node::kind::index:
        return positions(value.elements, wanted);
      case node::kind::source:
        return address_of(*value.inputs[0], wanted);
      case node::kind::fault_record:
        return address(&fault_, wanted);
      default:
        return nullptr;
    }
  }

  std::byte* room_or_buffer(std::byte* room, std::int64_t bytes) {
    return room != nullptr && !overlaps_ ? room : buffer(bytes);
  }

  const std::byte* result_of_operation(const node& value, extent_set wanted, std::byte* room) {
    const operation& op = *value.op;
    if (op.run_on_host == nullptr) return nullptr;
    const extent_set own = {value.shape(), element_count(value.shape())};
    const void* inputs[max_arity];
    for (std::size_t i = 0; i < static_cast<std::size_t>(op.arity); ++i) {
      inputs[i] = values_of(*value.inputs[i], own);
      if (inputs[i] == nullptr) return nullptr;
    }
    const bool is_whole = own.count == wanted.count;
    const int size = size_of(value.type);
    std::byte* const result = room_or_buffer(is_whole ? room : nullptr, own.count * size);
    if (result == nullptr) return nullptr;
    if (!is_trial_) op.run_on_host(result, inputs, own.count);
    return is_whole ? result : spread(result, dense_layout(own.shape), size, wanted, room);
  }

  /// It also notes whether writing the destination could change what is read.
  bool may_read(const node& array, bool is_by_index) {
    if (!array.memory || array.memory->may_be_busy(use::read)) return false;
    if (depth_ > 0 || destination_.owner == nullptr ||
        !array.reads.overlaps((*destination_.owner)->range())) {
      return true;
    }
    const layout& read = array.elements;
    const bool is_in_place =
        is_by_index && size_of(array.type) == size_of(destination_.type) &&
        array.data + read.offset * size_of(array.type) == destination_.data &&
        std::ranges::equal(read.extents(), destination_.shape) &&
        same_strides(destination_.shape, read.strides, destination_.strides.data());
    if (is_in_place || !may_overlap(footprint_of(ref_of(array)), footprint_of(destination_)))
      return true;
    // Jobs would copy several small operands one by one, and not the result.
    return !std::exchange(overlaps_, true) || element_count(read.extents()) == results_;
  }

  const std::byte* repeated(const void* item, int size, extent_set wanted, std::byte* room) {
    std::byte* const to = room_or_buffer(room, wanted.count * size);
    if (to != nullptr && !is_trial_) fill_items(to, item, wanted.count, size);
    return to;
  }

  const std::byte* address(const void* where, extent_set wanted) {
    const auto bits = std::uint64_t{reinterpret_cast<std::uintptr_t>(where)};
    return repeated(&bits, sizeof bits, wanted, nullptr);
  }

  const std::byte* address_of(const node& array, extent_set wanted) {
    if (array.what != node::kind::array || !may_read(array, false)) return nullptr;
    const std::int64_t lowest = reach_of(array.shape(), array.elements.strides).lowest;
    return address(array.data + (array.elements.offset + lowest) * size_of(array.type), wanted);
  }

  const std::byte* spread(const std::byte* base, const layout& elements, int size,
                          extent_set wanted, std::byte* room) {
    const std::byte* const first = base + elements.offset * size;
    if (packed_count(elements.extents(), elements.strides) == wanted.count) return first;
    if (element_count(elements.extents()) == 1) return repeated(first, size, wanted, room);
    std::int64_t strides[max_rank];
    broadcast_strides(elements, wanted.shape, strides);
    std::byte* const to = room_or_buffer(room, wanted.count * size);
    if (to == nullptr || !folds_in_order(wanted.shape, strides)) return nullptr;
    if (!is_trial_) gather(to, first, wanted.shape, strides, size);
    return to;
  }

  static void gather(std::byte* to, const std::byte* first, int_span shape,
                     const std::int64_t* strides, int size) {
    for_each_plane(
        shape, strides,
        [&](std::int64_t offset, std::int64_t packed, block_strides steps, block_shape plane) {
          copy_block(to + packed * size, {1, plane.width}, first + offset * size, steps, plane,
                     size);
        });
  }

  const std::byte* positions(const layout& elements, extent_set wanted) {
    std::int64_t strides[max_rank];
    broadcast_strides(elements, wanted.shape, strides);
    std::byte* const to = buffer(wanted.count * std::int64_t{sizeof(std::int64_t)});
    if (to == nullptr || !folds_in_order(wanted.shape, strides)) return nullptr;
    if (is_trial_) return to;
    for_each_plane(
        wanted.shape, strides,
        [&](std::int64_t offset, std::int64_t packed, block_strides steps, block_shape plane) {
          fill_positions(reinterpret_cast<std::int64_t*>(to) + packed, elements.offset + offset,
                         steps, plane);
        });
    return to;
  }

  /// Whether a job would take an operand of the enclosing fold as one run in row-major order.
  bool folds_in_order(int_span shape, const std::int64_t* strides) const {
    std::int64_t next = -1;
    std::size_t axis = shape.size();
    for (std::uint32_t left = ordered_axes_; left != 0 && axis-- > 0; left >>= 1) {
      if ((left & 1) == 0 || shape[axis] == 1) continue;
      if (strides[axis] < 0 || (next >= 0 && strides[axis] != next)) return false;
      next = strides[axis] * shape[axis];
    }
    return true;
  }

  /// All of a staged node's source.
  const std::byte* staged(const node& value, extent_set wanted) {
    const node& source = *value.inputs[0];
    for (int i = 0; i < staged_count_; ++i) {
      if (staged_[i].source == &source) return staged_[i].values;
    }
    const extent_set own = {source.shape(), element_count(source.shape())};
    are_folds_fused_ = are_folds_fused_ && source.is_fold() && depth_ == 0 &&
                       own.count == results_ && wanted.count == results_;
    const std::uint32_t outer_axes = std::exchange(ordered_axes_, 0);
    ++depth_;
    const std::byte* values = nullptr;
    if (source.is_fold()) {
      values = folded(source);
    } else if (own.count <= max_untried_elements &&
               !(source.is_array() && packed_count(own.shape, source.elements.strides) >= 0)) {
      values = values_of(source, own);  // never in an array, which the destination might overlap
    }
    --depth_;
    ordered_axes_ = outer_axes;
    if (staged_count_ == max_staged) return nullptr;
    staged_[staged_count_++] = {&source, values};
    return values;
  }

  const std::byte* folded(const node& fold) {
    const node& input = *fold.inputs[0];
    const int_span shape = input.shape();
    const operation& op = *fold.op;
    // The shape as kept, folded and kept axes.
    std::int64_t outer = 1;
    std::int64_t height = 1;
    std::int64_t inner = 1;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const std::int64_t extent = shape[static_cast<std::size_t>(axis)];
      const bool is_folded = has_axis(fold.axes, axis);
      if (is_folded && extent > 1 && inner > 1) return nullptr;
      (is_folded ? height : height == 1 ? outer : inner) *= extent;
      ordered_axes_ = ordered_axes_ << 1 | (is_folded ? 1 : 0);
    }
    const std::int64_t width = outer * inner;
    const std::int64_t count = width * height;
    const bool is_scan = fold.what == node::kind::scan;
    if (count == 0 || count > max_small_fold || !can_run_on_cpu(op) ||
        (is_scan && width >= vector_group)) {
      return nullptr;
    }
    if (is_scan || fold.type <= dtype::uint64) ordered_axes_ = 0;  // no layout changes their bits

    const folding& loops = *op.fold;
    const int size = size_of(input.type);
    const std::byte* elements = values_of(input, {shape, count});
    std::byte* const turned = outer > 1 ? buffer(count * size) : scratch_;
    std::byte* const states = buffer(count * loops.state_size);
    std::byte* const results = buffer(std::max<std::int64_t>(size_of(fold.type), 8) * count);
    if (elements == nullptr || results == nullptr) return nullptr;
    if (is_trial_) return results;
    if (is_scan) {
      lift_rows(op, states, {elements, count, count, 1}, size);
      const std::int64_t bytes = height * inner * loops.state_size;
      scalar_bits totals[vector_group];
      for (std::int64_t i = 0; i < outer; ++i)
        loops.scan(results + i * bytes, {states + i * bytes, inner, inner, height}, totals, false);
      return results;
    }

    if (outer > 1) {
      const std::int64_t extents[] = {height, outer, inner};
      const std::int64_t strides[] = {inner, height * inner, 1};
      gather(turned, elements, {extents, inner > 1 ? 3U : 2U}, strides, size);
      elements = turned;
    }
    const host_rows rows = {elements, width, width, height};
    if (loops.locate != nullptr) {
      auto* const firsts = reinterpret_cast<std::int64_t*>(results);
      std::fill_n(firsts, width, 0);
      loops.locate(states, rows, firsts, 1);
    } else {
      combine_rows(loops, states, states, width, lift_rows_by_fours(op, states, rows, size));
    }
    loops.finish(results, states, width, height);
    return results;
  }

  struct staged_values {
    const node* source;
    const std::byte* values;
  };

  const array_ref& destination_;
  std::byte* scratch_;
  bool is_trial_;
  bool overlaps_ = false;
  bool are_folds_fused_ = true;
  std::int64_t results_ = 0;
  std::int64_t used_ = 0;
  int visits_ = 0;
  int depth_ = 0;  // in staged nodes, which are complete before anything is written
  std::uint32_t ordered_axes_ = 0;  // those of the enclosing fold, with the last axis as bit 0
  int staged_count_ = 0;
  staged_values staged_[max_staged];
  index_fault fault_{};
};

}  // namespace

bool try_small_statement(const assignment& statement) {
  const array_ref& destination = statement.destination;
  const node& value = *statement.value;
  const std::int64_t packed = packed_count(destination.shape, destination.strides.data());
  const std::int64_t count = packed >= 0 ? packed : element_count(destination.shape);
  if (count == 0 || count > max_small_elements || destination.displacement ||
      this_thread_target.watch != nullptr || this_thread_target.capture != nullptr ||
      scheduled_scope::is_open()) {
    return false;
  }
  if (const storage_ptr* const owner = destination.owner) {
    if (!*owner || (*owner)->may_be_busy(use::write)) return false;
  }
  if (!broadcasts_to(value.shape(), destination.shape) ||
      (packed < 0 && may_overlap_itself(footprint_of(destination)))) {
    return false;
  }

  alignas(64) std::byte scratch[small_scratch_bytes];
  if (count > max_untried_elements &&
      !small_evaluation(destination, scratch, true).run(value, count, packed >= 0)) {
    return false;
  }
  const subnormal_scope exact;
  small_evaluation evaluation(destination, scratch, false);
  if (!evaluation.run(value, count, packed >= 0)) return false;
  ++submissions_of_this_thread;
  counters.launches.add(1 + evaluation.temporaries());
  for (int i = 0; i < evaluation.temporaries(); ++i) count_temporary();
  const index_fault& fault = evaluation.fault();
  if (fault.tag != 0) throw index_error(fault_message(fault.index, fault.tag));
  return true;
}

}  // namespace ndcuda::detail
