#include "memory/recording.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

storage_ptr recording::allocate(memory_kind kind, int device, std::int64_t bytes) {
  if (kind == memory_kind::device) {
    for (auto [next, end] = new_by_size_.equal_range(bytes); next != end; ++next) {
      const storage_ptr& known = next->second->memory;
      if (known.use_count() == 1 && known->device() == device && !known->is_manual()) return known;
    }
  }
  auto memory = std::make_shared<storage>(kind, device, bytes);
  const entry& added = entries_[memory.get()] = {memory, true, {}, {}};
  if (kind == memory_kind::device) new_by_size_.emplace(bytes, &added);
  return memory;
}

void recording::add(const storage_use& made) {
  entry& known = entries_[made.memory];
  if (!known.memory) known.memory = made.memory->shared_from_this();
  byte_range& range = made.what == use::write ? known.written : known.read;
  range = range.joined(made.range);
}

bool recording::is_earlier(const storage_ptr& memory) const {
  if (!memory) return false;
  const auto found = entries_.find(memory.get());
  return found == entries_.end() || !found->second.is_new;
}

void recording::note_rebinding(const binding& array) {
  if (live_arrays_.contains(array.owner)) return;
  first_binding first = {array, *array.owner, nullptr, {array.shape, array.strides}, *array.kind};
  std::memcpy(static_cast<void*>(&first.data), array.data, sizeof first.data);
  live_arrays_.emplace(array.owner, std::move(first));
}

void recording::note_destruction(const storage_ptr* owner) {
  auto found = live_arrays_.extract(owner);
  if (!found) return;
  first_binding& first = found.mapped();
  // Host storage is never recorded, and short-lived host arrays must not prevent an undo.
  if (*owner != first.memory && is_earlier(first.memory) &&
      first.memory->kind() != memory_kind::host) {
    destroyed_elsewhere_.push_back(std::move(first));
  }
}

void recording::check_is_unused(const first_binding& left) const {
  if (!is_earlier(left.memory) || !entries_.contains(left.memory.get())) return;
  throw capture_error(
      text("capture: an array of shape ", left.elements.extents(),
           " that it uses ends bound to other storage, so a second replay would not continue from "
           "the first; swap an even number of times, assign in place of moving, or reserve room "
           "in the std::vector that holds it"));
}

void recording::check_bindings() const {
  for (const auto& [owner, first] : live_arrays_) {
    if (*owner != first.memory) check_is_unused(first);
  }
  for (const first_binding& first : destroyed_elsewhere_) check_is_unused(first);
}

void recording::undo_rebinding() noexcept {
  // Storage whose first array is gone must stay where it was moved to, or it would be lost.
  const auto holds_orphan = [this](const auto& live) {
    return std::ranges::find(destroyed_elsewhere_, *live.first, &first_binding::memory) !=
           destroyed_elsewhere_.end();
  };
  if (std::ranges::any_of(live_arrays_, holds_orphan)) return;
  for (const auto& [owner, first] : live_arrays_) {
    const storage_ptr& either = *owner ? *owner : first.memory;
    if (!either || either->kind() == memory_kind::host) continue;  // host work has really run
    *first.array.owner = first.memory;
    std::memcpy(first.array.data, static_cast<const void*>(&first.data), sizeof first.data);
    std::ranges::copy(first.elements.extents(), first.array.shape.begin());
    std::ranges::copy(first.elements.steps(), first.array.strides.begin());
    *first.array.kind = first.kind;
  }
}

std::vector<storage_use> recording::uses() const {
  std::vector<storage_use> all;
  for (const auto& [address, each] : entries_) {
    if (!each.read.is_empty() && !each.written.contains(each.read)) {
      all.push_back({each.memory.get(), each.read, use::read});
    }
    if (!each.written.is_empty()) all.push_back({each.memory.get(), each.written, use::write});
  }
  return all;
}

std::vector<storage_ptr> recording::storages() const {
  std::vector<storage_ptr> all;
  all.reserve(entries_.size());
  for (const auto& [address, each] : entries_) all.push_back(each.memory);
  return all;
}

bool is_refreshed_by_capture(const storage& memory) {
  const recording* const capture = this_thread_target.capture;
  return capture != nullptr && std::ranges::any_of(capture->replay_inputs, [&](const auto& input) {
           return input->memory.get() == &memory;
         });
}

void note_rebinding(const binding& array) noexcept {
  this_thread_target.capture->note_rebinding(array);
}

void note_destruction(const storage_ptr* owner) noexcept {
  if (recording* const capture = this_thread_target.capture) capture->note_destruction(owner);
}

}  // namespace ndcuda::detail
