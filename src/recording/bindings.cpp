#include "recording/bindings.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "ndcuda/error.hpp"
#include "recording/recording.hpp"

namespace ndcuda::detail {
namespace {

void* data_of(const binding& handle) {
  void* data = nullptr;
  std::memcpy(static_cast<void*>(&data), handle.data, sizeof data);
  return data;
}

[[noreturn]] void refuse_rebinding(const binding& handle, int_span shape) {
  if (handle.is_array) {
    throw capture_error(text(
        "capture: ", shape.empty() ? "a rank-0 or CUDA array" : text("an array of shape ", shape),
        " that it uses ends bound to other storage, so a second replay would not continue "
        "from the first; swap an even number of times, assign in place of moving, or reserve "
        "room in the std::vector that holds it"));
  }
  throw capture_error(text(
      "capture: ", shape.empty() ? "a view, texture or surface" : text("a view of shape ", shape),
      " that it uses ends bound to other storage or elements, so a second replay would not "
      "continue from the first; swap an even number of times, or declare it inside"));
}

long logged_copies_of(const storage_ptr& memory) {
  long copies = 0;
  rebinding_log::for_each([&](const rebinding_log& log) { copies += log.copies_of(memory); });
  return copies;
}

}  // namespace

bool rebinding_log::first_binding::is_unchanged() const {
  return *handle.owner == memory && data_of(handle) == data &&
         (handle.lengths[0] == nullptr || *handle.lengths[0] == handle.shape.size()) &&
         std::ranges::equal(handle.shape, elements.extents()) &&
         std::ranges::equal(handle.strides, elements.steps());
}

rebinding_log::rebinding_log(storage_test is_earlier)
    : is_earlier_(std::move(is_earlier)),
      older_(std::exchange(this_thread_target.rebindings, this)) {}

rebinding_log::~rebinding_log() {
  rebinding_log** link = &this_thread_target.rebindings;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

void rebinding_log::note_rebinding(const binding& handle) {
  if (live_.contains(handle.owner)) return;
  const storage_ptr& memory = *handle.owner;
  live_.emplace(handle.owner, first_binding{handle,
                                            memory,
                                            memory ? memory->replacements() : 0,
                                            data_of(handle),
                                            {handle.shape, handle.strides},
                                            {handle.rest.begin(), handle.rest.end()}});
}

void rebinding_log::note_destruction(const storage_ptr* owner) {
  auto found = live_.extract(owner);
  if (!found || !is_earlier_) return;
  first_binding& first = found.mapped();
  // Host storage is never recorded, and short-lived host arrays must not prevent an undo.
  if (first.handle.is_array && first.memory && *owner != first.memory &&
      is_earlier_(*first.memory) && first.memory->kind() != memory_kind::host) {
    destroyed_elsewhere_.push_back(std::move(first));
  }
}

long rebinding_log::copies_of(const storage_ptr& memory) const {
  const auto is_copy = [&](const first_binding& first) {
    return !first.memory.owner_before(memory) && !memory.owner_before(first.memory);
  };
  return std::ranges::count_if(live_, [&](const auto& each) { return is_copy(each.second); }) +
         std::ranges::count_if(destroyed_elsewhere_, is_copy);
}

std::vector<rebinding_log::change> rebinding_log::changes() const {
  std::vector<change> all;
  for (const auto& [owner, first] : live_) {
    if (!first.is_unchanged())
      all.push_back({first.memory.get(), owner->get(), first.data, data_of(first.handle)});
  }
  return all;
}

void rebinding_log::check(const storage_test& matters) const {
  for (const auto& [owner, first] : live_) {
    if (first.memory && matters(*first.memory) && !first.is_unchanged())
      refuse_rebinding(first.handle, first.elements.extents());
  }
  for (const first_binding& first : destroyed_elsewhere_) {
    if (matters(*first.memory)) refuse_rebinding(first.handle, first.elements.extents());
  }
}

void rebinding_log::undo() noexcept {
  // Storage whose first array is gone must stay where it was moved to, or it would be lost.
  const auto holds_orphan = [this](const auto& live) {
    return std::ranges::find(destroyed_elsewhere_, *live.first, &first_binding::memory) !=
           destroyed_elsewhere_.end();
  };
  if (std::ranges::any_of(live_, holds_orphan)) return;
  for (const auto& [owner, first] : live_) {
    const storage_ptr& either = *owner ? *owner : first.memory;
    if (!either || either->kind() == memory_kind::host) continue;  // host work has really run
    *first.handle.owner = first.memory;
    if (first.memory) first.memory->set_replacements(first.replacements);
    std::memcpy(first.handle.data, static_cast<const void*>(&first.data), sizeof first.data);
    std::ranges::copy(first.elements.extents(), first.handle.shape.begin());
    std::ranges::copy(first.elements.steps(), first.handle.strides.begin());
    for (std::size_t* length : first.handle.lengths) {
      if (length != nullptr) *length = first.handle.shape.size();
    }
    std::ranges::copy(first.rest, first.handle.rest.begin());
  }
}

long holders_of(storage& memory) {
  const long handles = memory.handle_count();
  return handles == 0 ? 0 : handles - logged_copies_of(memory.handle());
}

void note_rebinding(const binding& handle) noexcept {
  rebinding_log::for_each([&](rebinding_log& log) { log.note_rebinding(handle); });
}

void note_destruction(const storage_ptr* owner) noexcept {
  rebinding_log::for_each([&](rebinding_log& log) { log.note_destruction(owner); });
}

bool has_views(const storage_ptr& memory) noexcept {
  return memory.use_count() - logged_copies_of(memory) > 1;
}

bool must_copy_to_move(const storage_ptr& destination, const storage_ptr& source) {
  const recording* const open = this_thread_target.capture;
  const auto is_shared = [&](const storage_ptr& memory) {
    bool must_stay = open != nullptr && !open->is_of_loop() && open->memory.uses_earlier(*memory);
    step_watch::for_each(
        [&](const step_watch& each) { must_stay = must_stay || each.copies_moves_into(*memory); });
    return must_stay || has_views(memory);
  };
  return source && is_shared(destination) && !is_shared(source) &&
         (!runs_on_gpu(source->kind()) || source->device() == destination->device());
}

void note_replacement(const storage_ptr& memory) noexcept {
  if (memory) memory->set_replacements(memory->replacements() + 1);
}

}  // namespace ndcuda::detail
