#include "named/writes.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "cuda/current.hpp"
#include "memory/storage.hpp"
#include "named/saving.hpp"
#include "named/shelves.hpp"
#include "ndcuda/detail/binding.hpp"
#include "ndcuda/detail/conventions.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda::detail {
namespace {

/// Calls `visit(held, operand)` under the lock of the held node's shelf, from which it may remove
/// it.
template <class Visit>
void for_each_reader(overlap_search& search, const Visit& visit) {
  for (shelf& each : shelves_in_use()) {
    if (!each.may_read(search.written().bounds())) continue;
    const std::scoped_lock lock(each);
    for (const node* next = each.first(); next != nullptr;) {
      const node& held = *std::exchange(next, next->named.next);
      if (!held.reads.overlaps(search.written().bounds())) continue;
      if (const node* const operand = search.find_in(held)) visit(held, *operand);
    }
    if (&each != &shelves_in_use()[own_shelf()]) each.tighten();
  }
}

/// The recording that the writes go into, or 0 if they are about to happen.
std::uint64_t recording_of(const write_set& written) {
  return recording_for(written.is_queued() ? memory_kind::device : memory_kind::host);
}

/// Keeps other threads from saving the same expression, and from writing before it is saved.
class saving_turn {
 public:
  explicit saving_turn(name_state& named) : is_taken_(named.is_being_saved) {
    while (is_taken_.exchange(true)) is_taken_.wait(true);
  }
  saving_turn(const saving_turn&) = delete;
  saving_turn& operator=(const saving_turn&) = delete;
  ~saving_turn() {
    is_taken_ = false;
    is_taken_.notify_all();
  }

 private:
  std::atomic<bool>& is_taken_;
};

void save(const node_ptr& held, overlap_search& search, saver& values) {
  name_state& named = held->named;
  const saving_turn turn(named);
  shelf& place = shelf_of(*held);
  if (const std::scoped_lock lock(place); !named.is_listed) return;
  note_saving(held);
  auto saved = std::make_unique<const held_node>(values.out_of_reach(held), named.where);
  saved->original().named.is_reduction = named.is_reduction.load();
  saved->original().named.first_use = named.first_use.load();
  const node* const operand = search.find_in(*held);
  const std::scoped_lock lock(place);
  if (!named.is_listed) return;
  ++saves_made;
  place.remove(*held);
  named.saved = std::move(saved);
  named.overwritten = operand;
  named.is_affected = true;
}

/// A recording saves only what each replay would make anew, and `launch` saves the rest.
bool can_save(const node& held, const write_set& written) {
  const std::uint64_t recording = recording_of(written);
  return held.named.made_in == recording || (recording == 0 && !written.is_replay());
}

/// Sends this thread's work to the stream that runs.
class outside_recording {
 public:
  outside_recording() { this_thread_target = {.scoped = inside_.scoped}; }
  outside_recording(const outside_recording&) = delete;
  outside_recording& operator=(const outside_recording&) = delete;
  ~outside_recording() { this_thread_target = inside_; }

 private:
  thread_target inside_ = this_thread_target;
};

template <class Use>
void with_all_bytes(storage& memory, const Use& use_them) {
  const std::int64_t count = std::ssize(memory.bytes());
  const std::int64_t step = 1;
  const storage_ptr unowned(storage_ptr(), &memory);
  use_them(array_ref{&unowned, memory.bytes().data(), dtype::uint8, {&count, 1}, {&step, 1}});
}

}  // namespace

bool outlives_writes(const node& held) {
  // xtensor's would give the new values, so the old ones would be silently wrong in a port.
  if (!saves_named_expressions()) return false;
  return held.named.is_reduction.load(std::memory_order_relaxed) ||
         held.named.first_use.load(std::memory_order_relaxed) == 0;
}

bool save_readers(overlap_search& search, std::span<const node_ptr> spared) {
  for (;;) {
    const std::uint64_t saves_before = saves_made.load();
    bool has_others = false;
    std::vector<node_ptr> to_save;
    for_each_reader(search, [&](const node& held, const node&) {
      if (outlives_writes(held) && can_save(held, search.written()) &&
          std::ranges::find(spared, &held, &node_ptr::get) == spared.end()) {
        to_save.emplace_back(held);
      } else {
        has_others = true;
      }
    });
    if (to_save.empty() && saves_made.load() == saves_before) return has_others;
    std::ranges::sort(to_save, {}, [](const node_ptr& held) { return held->depth; });
    saver values(search);
    for (const node_ptr& held : to_save) save(held, search, values);
  }
}

void expire_readers(overlap_search& search) {
  const std::uint64_t recording = recording_of(search.written());
  for_each_reader(search, [&](const node& held, const node& operand) {
    name_state& named = held.named;
    named.overwritten = &operand;
    named.overwritten_in = named.made_in == recording ? 0 : recording;
    named.is_affected.store(true, std::memory_order_release);
    if (named.overwritten_in == 0) shelf_of(held).remove(held);
  });
}

void record_writes(const write_set& written) {
  if (this_thread_target.capture != nullptr && recording_of(written) != 0)
    open_recorded_writes()->add(written);
}

void before_writing(const write_set& written) {
  overlap_search search(written);
  if (save_readers(search)) expire_readers(search);
  record_writes(written);
}

void before_writing_all(storage& memory) {
  with_all_bytes(memory, [](const array_ref& bytes) { before_writing(bytes); });
}

void before_rebinding(const storage_ptr& memory) {
  if (!memory || saves_named_expressions()) return;
  with_all_bytes(*memory, [](const array_ref& bytes) {
    const write_set written(bytes);
    overlap_search search(written);
    expire_readers(search);
  });
}

void save_before_recording(const node_ptr& held) {
  overlap_search search(open_recorded_writes()->all());
  const outside_recording paused;
  saver values(search);
  save(held, search, values);
}

void before_unseen_writes(const array_ref& array) {
  const write_set written(array);
  overlap_search search(written);
  if (!save_readers(search)) return;
  for_each_reader(search, [](const node& held, const node&) {
    held.named.has_open_operand = true;
    held.named.elements = nullptr;
  });
}

void before_unseen_writes_to_all(storage& memory) { with_all_bytes(memory, before_unseen_writes); }

}  // namespace ndcuda::detail
