#include "ndcuda/detail/held_node.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/access_epoch.hpp"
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

node_ptr stale_node(const node_ptr& value, const node& operand) {
  const std::shared_ptr<node> result = copy_of(*staged_node(value, dense_layout(value->shape())));
  result->lost = &operand;
  return result;
}

node_ptr as_written(name_state& named) {
  if (named.is_reduction.load(std::memory_order_relaxed) && is_capturing()) {
    named.read_in = recording_for(memory_kind::device);
  }
  return named.self;
}

bool awaits_use(const node& value) {
  return value.named.holders.load(std::memory_order_relaxed) != 0 &&
         value.named.first_use.load(std::memory_order_relaxed) == 0;
}

}  // namespace

held_node::held_node(node_ptr value, memory_kind where) noexcept : node_(value.get()) {
  name_state& named = node_->named;
  shelf& place = shelf_of(*node_);
  const std::scoped_lock lock(place);
  if (add_holders(named, 1) > 1) return;
  named.self = std::move(value);
  named.where = where;
  named.made_in = recording_for(where);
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
  // Declared before the lock, so that they are released after it.
  node_ptr self;
  std::unique_ptr<const held_node> saved;
  storage_ptr room;
  name_state& named = node_->named;
  shelf& place = shelf_of(*node_);
  const std::scoped_lock lock(place);
  if (add_holders(named, -1) > 0) return;
  place.remove(*node_);
  self = std::move(named.self);
  saved = std::move(named.saved);
  room = std::move(named.room_for_elements);
  named.elements.store(nullptr, std::memory_order_relaxed);
  named.is_reduction.store(false, std::memory_order_relaxed);
  named.is_affected.store(false, std::memory_order_relaxed);
  named.first_use.store(0, std::memory_order_relaxed);
}

node_ptr held_node::current() const {
  name_state& named = node_->named;
  if (!named.is_affected.load(std::memory_order_acquire)) return as_written(named);
  std::unique_lock lock(shelf_of(*node_));
  const held_node* const saved = named.saved.get();
  const node& operand = *named.overwritten;
  const std::uint64_t overwritten_in = named.is_listed ? named.overwritten_in : 0;
  lock.unlock();

  const std::uint64_t recording = recording_for(memory_kind::device);
  if (saved != nullptr) {
    // A recorded save holds nothing until a replay, and then that replay's values.
    const std::uint64_t saved_in = saved->original().named.made_in;
    return saved_in == 0 || saved_in == recording ? saved->current()
                                                  : stale_node(named.self, operand);
  }
  if (overwritten_in == 0) return stale_node(named.self, operand);
  if (overwritten_in != recording) return as_written(named);
  // A use that was recorded before the write reads each replay's values, which no save would match.
  const bool is_recorded = named.read_in == recording && !awaits_use(*node_);
  if (named.made_in != 0 || is_recorded || !outlives_writes(*node_)) {
    return stale_node(named.self, operand);
  }
  save_before_recording(named.self);
  return current();
}

void full_expression::watch(const held_node& reduction) const noexcept {
  reduction_ = reduction.original().named.self;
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
  std::vector<std::weak_ptr<const node>> origins;
  {
    const std::scoped_lock lock(shelf_of(original));
    origins = from.origins;
    if (awaits_use(original)) origins.push_back(from.self.weak());
  }
  std::erase_if(origins, [](const std::weak_ptr<const node>& each) {
    const std::shared_ptr<const node> origin = each.lock();
    return !origin || !awaits_use(*origin);
  });
  if (origins.empty()) return;
  const std::scoped_lock lock(shelf_of(rewritten));
  std::ranges::move(origins, std::back_inserter(rewritten.named.origins));
  rewritten.named.has_origins = true;
}

}  // namespace ndcuda::detail
