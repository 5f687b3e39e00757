#include "host/small_statement.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/counters.hpp"
#include "base/fault_tags.hpp"
#include "base/integers.hpp"
#include "cuda/current.hpp"
#include "graph/node.hpp"
#include "host/blocks.hpp"
#include "host/fold_tree.hpp"
#include "host/subnormal_scope.hpp"
#include "memory/temporary.hpp"
#include "named/plain_use.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/error.hpp"
#include "ordering/submit.hpp"

namespace ndcuda::detail {
namespace {

// Several threads are quicker on more.
constexpr std::int64_t max_small_elements = 1 << 15;

// A job's fold takes this many elements of any type as one block.
constexpr std::int64_t max_small_fold = block_bytes / sizeof(scalar_bits);

// A job would split more blocks between threads.
constexpr std::int64_t max_small_blocks = 2 * min_task_blocks - 1;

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

/// Computes each node in turn, for all of its elements. Its functions give packed row-major values,
/// or null to give up.
class small_evaluation {
 public:
  /// A trial only finds out whether it would give up.
  small_evaluation(const array_ref& destination, std::int64_t count, std::byte* scratch,
                   plain_use* names, bool is_trial)
      : destination_(destination),
        results_(count),
        scratch_(scratch),
        names_(names),
        is_trial_(is_trial) {
    if (destination.owner != nullptr) written_ = (*destination.owner)->range();
  }

  /// Does all but write the destination. If that is packed, it can take the last step's results.
  bool prepare(const node& value, bool is_packed) {
    // A wider value in the same job would have made a long fold's blocks shorter.
    return compute(value, is_packed) && widest_ <= narrowest_in_long_folds_;
  }

  void write(bool is_packed) const {
    auto* const to = static_cast<std::byte*>(destination_.data);
    if (last_step_ != nullptr) return last_step_->run_on_host(to, last_inputs_, results_);
    const int size = size_of(destination_.type);
    if (filling_ != nullptr) return fill_items(to, filling_, results_, size);
    if (is_packed) {
      std::memmove(to, values_, static_cast<std::size_t>(results_ * size));
      return;
    }
    for_each_plane(
        destination_.shape, destination_.strides.data(),
        [&](std::int64_t offset, std::int64_t packed, block_strides steps, block_shape plane) {
          copy_block(to + offset * size, steps, values_ + packed * size, {1, plane.width}, plane,
                     size);
        });
  }

  bool reads_written_storage() const { return reads_written_storage_; }

  /// The values that jobs would pass through temporaries.
  int temporaries() const { return (are_folds_fused_ ? 0 : staged_count_) + (overlaps_ ? 1 : 0); }
  const index_fault& fault() const { return fault_; }

 private:
  bool compute(const node& value, bool is_packed) {
    const extent_set all = {destination_.shape, results_};
    const std::int64_t bytes = results_ * size_of(destination_.type);
    if (value.what == node::kind::operation && is_packed &&
        element_count(value.shape()) == results_) {
      if (!enter(value) || !find_inputs(value, {value.shape(), results_}, last_inputs_))
        return false;
      last_step_ = value.op;
      if (!overlaps_) return true;
      values_ = result_of(*std::exchange(last_step_, nullptr), last_inputs_, results_);
    } else if (value.what == node::kind::scalar && is_packed && !value.is_texture()) {
      filling_ = &value.value;
      return enter(value);
    } else if (values_ = values_of(value, all); values_ != nullptr && overlaps_) {
      std::byte* const copy = buffer(bytes);
      if (copy != nullptr && !is_trial_)
        std::memcpy(copy, values_, static_cast<std::size_t>(bytes));
      values_ = copy;
    }
    return values_ != nullptr;
  }

  std::byte* buffer(std::int64_t bytes) {
    const std::int64_t start = std::exchange(used_, used_ + ((bytes + 63) & -64));
    return used_ <= small_scratch_bytes ? scratch_ + start : nullptr;
  }

  bool enter(const node& value) {
    widest_ = std::max(widest_, size_of(value.type));
    return ++visits_ <= max_visits && (names_ == nullptr || names_->add(value));
  }

  [[gnu::always_inline]] const std::byte* values_of(const node& value, extent_set wanted) {
    if (!enter(value)) return nullptr;
    if (value.what != node::kind::array) return computed(value, wanted);
    return may_read(value, true) ? spread(value.data, value.elements, size_of(value.type), wanted)
                                 : nullptr;
  }

  const std::byte* computed(const node& value, extent_set wanted) {
    const int size = size_of(value.type);
    switch (value.what) {
      case node::kind::operation: {
        const extent_set own = {value.shape(), element_count(value.shape())};
        const void* inputs[max_arity];
        if (!find_inputs(value, own, inputs)) return nullptr;
        const std::byte* const all = result_of(*value.op, inputs, own.count);
        return all == nullptr || own.count == wanted.count
                   ? all
                   : gathered(all, dense_layout(own.shape), size, wanted);
      }
      case node::kind::scalar:
      case node::kind::replayed:
        return value.is_texture() ? nullptr : repeated(&value.value, size, wanted);
      case node::kind::staged: {
        const std::byte* const all = staged(value, wanted);
        return all == nullptr ? nullptr : spread(all, value.elements, size, wanted);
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

  bool find_inputs(const node& value, extent_set own, const void** inputs) {
    if (value.op->run_on_host == nullptr) return false;
    for (std::size_t i = 0; i < static_cast<std::size_t>(value.op->arity); ++i) {
      inputs[i] = values_of(*value.inputs[i], own);
      if (inputs[i] == nullptr) return false;
    }
    return true;
  }

  const std::byte* result_of(const operation& op, const void* const* inputs, std::int64_t count) {
    std::byte* const result = buffer(count * size_of(op.result));
    if (result != nullptr && !is_trial_) op.run_on_host(result, inputs, count);
    return result;
  }

  /// It also notes whether writing the destination could change what is read.
  [[gnu::always_inline]] bool may_read(const node& array, bool is_by_index) {
    if (!array.memory || array.memory->may_be_busy(use::read)) return false;
    if (!array.reads.overlaps(written_)) return true;
    reads_written_storage_ = true;
    return depth_ > 0 || (is_by_index && is_destination(array)) || note_overlap(array);
  }

  bool is_destination(const node& array) const {
    const layout& read = array.elements;
    const int size = size_of(array.type);
    if (size != size_of(destination_.type) ||
        array.data + read.offset * size != destination_.data ||
        read.rank != std::ssize(destination_.shape)) {
      return false;
    }
    for (std::size_t axis = 0; axis < destination_.shape.size(); ++axis) {
      if (read.shape[axis] != destination_.shape[axis] ||
          (read.strides[axis] != destination_.strides[axis] && read.shape[axis] != 1)) {
        return false;
      }
    }
    return true;
  }

  /// False for a second operand that is small, since jobs would copy those and not the result.
  [[gnu::noinline]] bool note_overlap(const node& array) {
    if (!may_overlap(footprint_of(ref_of(array)), footprint_of(destination_))) return true;
    return !std::exchange(overlaps_, true) || element_count(array.shape()) == results_;
  }

  const std::byte* repeated(const void* item, int size, extent_set wanted) {
    std::byte* const to = buffer(wanted.count * size);
    if (to != nullptr && !is_trial_) fill_items(to, item, wanted.count, size);
    return to;
  }

  const std::byte* address(const void* where, extent_set wanted) {
    const auto bits = std::uint64_t{reinterpret_cast<std::uintptr_t>(where)};
    return repeated(&bits, sizeof bits, wanted);
  }

  const std::byte* address_of(const node& array, extent_set wanted) {
    if (array.what != node::kind::array || !enter(array) || !may_read(array, false)) return nullptr;
    const std::int64_t lowest = reach_of(array.shape(), array.elements.strides).lowest;
    return address(array.data + (array.elements.offset + lowest) * size_of(array.type), wanted);
  }

  [[gnu::always_inline]] const std::byte* spread(const std::byte* base, const layout& elements,
                                                 int size, extent_set wanted) {
    const std::byte* const first = base + elements.offset * size;
    return packed_count(elements.extents(), elements.strides) == wanted.count
               ? first
               : gathered(first, elements, size, wanted);
  }

  [[gnu::noinline]] const std::byte* gathered(const std::byte* first, const layout& elements,
                                              int size, extent_set wanted) {
    if (element_count(elements.extents()) == 1) return repeated(first, size, wanted);
    std::int64_t strides[max_rank];
    broadcast_strides(elements, wanted.shape, strides);
    std::byte* const to = buffer(wanted.count * size);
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

  [[gnu::noinline]] const std::byte* positions(const layout& elements, extent_set wanted) {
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
  [[gnu::noinline]] const std::byte* staged(const node& value, extent_set wanted) {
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
      if (names_ == nullptr || plain_use::add_fold(source)) values = folded(source);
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
    if (count == 0 || !can_run_on_cpu(op) || (is_scan && width >= vector_group)) return nullptr;
    if (is_scan || fold.type <= dtype::uint64) ordered_axes_ = 0;  // no layout changes their bits
    if (count > max_small_fold) return width == 1 && !is_scan ? long_total(fold, count) : nullptr;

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

  /// Folds one row in the blocks that a job would, whose size follows from its widest value.
  const std::byte* long_total(const node& fold, std::int64_t count) {
    const node& input = *fold.inputs[0];
    const operation& op = *fold.op;
    const folding& loops = *op.fold;
    if (input.level > 0 || loops.locate != nullptr || count > max_small_elements) return nullptr;
    const int widest_before = std::exchange(widest_, size_of(fold.type));
    const std::byte* const elements = values_of(input, {input.shape(), count});
    const std::int64_t height = block_bytes / widest_;
    narrowest_in_long_folds_ = std::min(narrowest_in_long_folds_, widest_);
    widest_ = std::max(widest_, widest_before);

    const std::int64_t blocks = divide_up(count, height);
    const int size = size_of(input.type);
    std::byte* const states = buffer((height / 4 + 3) * loops.state_size);
    std::byte* const totals = buffer(blocks * loops.state_size);
    std::byte* const result = buffer(sizeof(scalar_bits));
    if (elements == nullptr || result == nullptr || blocks > max_small_blocks) return nullptr;
    if (is_trial_) return result;
    const auto total = [&](int place) { return totals + std::int64_t{place} * loops.state_size; };
    fold_in_turn(
        blocks,
        [&](std::int64_t block, int place) {
          const host_rows rows = {elements + block * height * size, 1, 1,
                                  std::min(height, count - block * height)};
          combine_rows(loops, total(place), states, 1, lift_rows_by_fours(op, states, rows, size));
        },
        [&](int place) { combine_rows(loops, total(place), total(place), 1, 2); });
    loops.finish(result, totals, 1, count);
    return result;
  }

  struct staged_values {
    const node* source;
    const std::byte* values;
  };

  const array_ref& destination_;
  std::int64_t results_;
  byte_range written_;  // all of the destination's storage
  std::byte* scratch_;
  plain_use* names_;
  bool is_trial_;

  // What is left to write: an operation's results, one value, or all of them.
  const operation* last_step_ = nullptr;
  const void* last_inputs_[max_arity];
  const void* filling_ = nullptr;
  const std::byte* values_ = nullptr;

  bool reads_written_storage_ = false;
  bool overlaps_ = false;
  bool are_folds_fused_ = true;
  std::int64_t used_ = 0;
  int visits_ = 0;
  int widest_ = 1;                                     // of the values so far, in bytes
  int narrowest_in_long_folds_ = sizeof(scalar_bits);  // of their own widest
  int depth_ = 0;  // in staged nodes, which are complete before anything is written
  std::uint32_t ordered_axes_ = 0;  // those of the enclosing fold, with the last axis as bit 0
  int staged_count_ = 0;
  staged_values staged_[max_staged];
  index_fault fault_{};
};

}  // namespace

bool try_small_statement(const assignment& statement, plain_use* names) {
  const array_ref& destination = statement.destination;
  const node& value = *statement.value;
  const std::int64_t packed = packed_count(destination.shape, destination.strides.data());
  const std::int64_t count = packed >= 0 ? packed : element_count(destination.shape);
  if (count == 0 || count > max_small_elements || destination.displacement ||
      value.lost != nullptr || this_thread_target.watch != nullptr ||
      this_thread_target.capture != nullptr || scheduled_scope::is_open()) {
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
      !small_evaluation(destination, count, scratch, nullptr, true).prepare(value, packed >= 0)) {
    return false;
  }
  const subnormal_scope exact;
  small_evaluation evaluation(destination, count, scratch, names, false);
  if (!evaluation.prepare(value, packed >= 0)) return false;
  if (names != nullptr) names->before_writing(destination, evaluation.reads_written_storage());
  evaluation.write(packed >= 0);
  ++submissions_of_this_thread;
  counters.launches.add(1 + evaluation.temporaries());
  for (int i = 0; i < evaluation.temporaries(); ++i) count_temporary();
  const index_fault& fault = evaluation.fault();
  if (fault.tag != 0) throw index_error(fault_message(fault.index, fault.tag));
  return true;
}

}  // namespace ndcuda::detail
