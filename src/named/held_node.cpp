#include "ndcuda/detail/held_node.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include "base/access_epoch.hpp"
#include "cuda/current.hpp"
#include "graph/deferred_slices.hpp"
#include "graph/node_pool.hpp"
#include "layout/strides.hpp"
#include "named/shelves.hpp"
#include "named/writes.hpp"

namespace ndcuda::detail {
namespace {

/// The lock makes the count's changes atomic.
int add_holders(name_state& named, int added) {
  const int count = named.holders.load(std::memory_order_relaxed) + added;
  named.holders.store(count, std::memory_order_relaxed);
  return count;
}

node_ptr stale_node(const node& value, const node& operand) {
  fresh_node result =
      copy_of(*staged_node(with_slices_applied(node_ptr(value)), dense_layout(value.shape())));
  result->lost = &operand;
  return result;
}

node_ptr as_written(const node& value) {
  if (value.named.is_reduction.load(std::memory_order_relaxed) && is_capturing()) {
    value.named.read_in = recording_for(memory_kind::device);
  }
  value.owners.add();
  return node_ptr::adopt(&value);
}

bool awaits_use(const node& value) {
  return value.named.holders.load(std::memory_order_relaxed) != 0 &&
         value.named.first_use.load(std::memory_order_relaxed) == 0;
}

/// The graph for a held node whose operands some write has reached.
[[gnu::noinline]] node_ptr after_writes(const node& held) {
  const name_state& named = held.named;
  std::unique_lock lock(shelf_of(held));
  const held_node* const saved = named.saved.get();
  const node& operand = *named.overwritten;
  const std::uint64_t overwritten_in = named.is_listed ? named.overwritten_in : 0;
  lock.unlock();

  const std::uint64_t recording = recording_for(memory_kind::device);
  if (saved != nullptr) {
    // A recorded save holds nothing until a replay, and then that replay's values.
    const std::uint64_t saved_in = saved->original().named.made_in;
    return saved_in == 0 || saved_in == recording ? saved->current() : stale_node(held, operand);
  }
  if (overwritten_in == 0) return stale_node(held, operand);
  if (overwritten_in != recording) return as_written(held);
  // A use that was recorded before the write reads each replay's values, which no save would match.
  const bool is_recorded = named.read_in == recording && !awaits_use(held);
  if (named.made_in != 0 || is_recorded || !outlives_writes(held)) return stale_node(held, operand);
  save_before_recording(node_ptr(held));
  return after_writes(held);
}

/// Ends the hold on a node that has kept values, which are released without its shelf's lock.
[[gnu::noinline]] void drop_with_values(const node& held, std::unique_lock<shelf> lock) noexcept {
  const std::unique_ptr<const held_node> saved = std::move(held.named.saved);
  const storage_ptr room = std::move(held.named.room_for_elements);
  held.named.elements.store(nullptr, std::memory_order_relaxed);
  const reference_count::left left = held.owners.end_hold();
  lock.unlock();
  dispose_of(held, left);
}

}  // namespace

held_node::held_node(node_ptr value, memory_kind where) noexcept : node_(value.get()) {
  const std::uint64_t recording = this_thread_target.capture != nullptr ? recording_for(where) : 0;
  name_state& named = node_->named;
  shelf& place = shelf_of(*node_);
  const std::scoped_lock lock(place);
  if (add_holders(named, 1) > 1) return;
  value.detach()->owners.hold();
  named.where = where;
  named.made_in = recording;
  // A reduction of saved values is out of every write's reach, but may still keep its result.
  if ((!node_->reads.is_empty() || node_->level > 0) && node_->lost == nullptr) place.add(*node_);
}

held_node::held_node(const held_node& other) noexcept : node_(other.node_) {
  const std::scoped_lock lock(shelf_of(*node_));
  add_holders(node_->named, 1);
}

held_node& held_node::operator=(const held_node& other) noexcept {
  held_node copy(other);
  std::swap(node_, copy.node_);
  return *this;
}

held_node::~held_node() {
  name_state& named = node_->named;
  shelf& place = shelf_of(*node_);
  std::unique_lock lock(place);
  if (add_holders(named, -1) > 0) return;
  place.remove(*node_);
  named.element_reads.store(0, std::memory_order_relaxed);
  named.has_open_operand.store(false, std::memory_order_relaxed);
  named.is_reduction.store(false, std::memory_order_relaxed);
  named.is_affected.store(false, std::memory_order_relaxed);
  named.first_use.store(0, std::memory_order_relaxed);
  if (named.saved || named.room_for_elements) [[unlikely]] {
    drop_with_values(*node_, std::move(lock));
    return;
  }
  const reference_count::left left = node_->owners.end_hold();
  lock.unlock();
  dispose_of(*node_, left);
}

node_ptr held_node::deferred() const {
  return node_->named.is_affected.load(std::memory_order_acquire) ? after_writes(*node_)
                                                                  : as_written(*node_);
}

node_ptr held_node::current() const {
  node_ptr value = deferred();
  if (value->has_slices) value = with_slices_applied(value);
  return value;
}

void full_expression::watch(const held_node& reduction) const noexcept {
  reduction_ = node_ptr(reduction.original());
}

full_expression::~full_expression() {
  if (reduction_ && reduction_->named.holders.load(std::memory_order_relaxed) != 0) {
    reduction_->named.is_reduction = true;
    if (reduction_->reads_cpu_memory) unsettle_storages();
  }
}

void note_rewriting(const node& original, const node& rewritten) {
  const name_state& from = original.named;
  if (&original == &rewritten || (!awaits_use(original) && !from.has_origins.load())) return;
  std::vector<node_ptr> earlier;  // released without a lock
  if (from.has_origins.load()) {
    const std::scoped_lock lock(shelf_of(original));
    earlier.reserve(from.origins.size());
    for (const weak_node& each : from.origins) earlier.push_back(each.lock());
  }
  const std::scoped_lock lock(shelf_of(rewritten));
  std::vector<weak_node>& origins = rewritten.named.origins;
  for (const node_ptr& each : earlier) {
    if (each && awaits_use(*each)) origins.emplace_back(*each);
  }
  if (awaits_use(original)) origins.emplace_back(original);
  rewritten.named.has_origins.store(!origins.empty(), std::memory_order_release);
}

}  // namespace ndcuda::detail
