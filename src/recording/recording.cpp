#include "recording/recording.hpp"

#include <algorithm>
#include <utility>

#include "cuda/current.hpp"

namespace ndcuda::detail {

storage_ptr recording::allocate(memory_kind kind, int device, std::int64_t bytes) {
  if (kind == memory_kind::device) {
    for (auto [next, end] = new_by_size_.equal_range(bytes); next != end; ++next) {
      const storage_ptr& known = next->second->memory;
      if (known.use_count() == 1 && known->device() == device && !known->is_manual()) return known;
    }
  }
  auto memory = std::make_shared<storage>(kind, device, bytes, storage::aliasing::possible);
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

bool recording::is_earlier(const storage& memory) const {
  const auto found = entries_.find(&memory);
  return found == entries_.end() || !found->second.is_new;
}

bool recording::uses_earlier(const storage& memory) const {
  return entries_.contains(&memory) && is_earlier(memory);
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
  for (const auto& [address, each] : entries_) all.push_back(each.memory->handle());
  return all;
}

bool is_refreshed_by_capture(const storage& memory) {
  const recording* const capture = this_thread_target.capture;
  return capture != nullptr && std::ranges::any_of(capture->replay_inputs, [&](const auto& input) {
           return input->memory.get() == &memory;
         });
}

void note_rebinding(const binding& handle) noexcept {
  if (recording* const capture = this_thread_target.capture)
    capture->rebindings.note_rebinding(handle);
}

void note_destruction(const storage_ptr* owner) noexcept {
  if (recording* const capture = this_thread_target.capture) {
    capture->rebindings.note_destruction(
        owner, [capture](const storage& memory) { return capture->is_earlier(memory); });
  }
}

bool must_copy_to_move(const storage_ptr& destination, const storage_ptr& source) {
  const auto is_shared = [capture = this_thread_target.capture](const storage_ptr& memory) {
    if (capture == nullptr) return memory.use_count() > 1;
    return capture->uses_earlier(*memory) ||
           memory.use_count() - capture->rebindings.copies_of(memory) > 1;
  };
  return source && is_shared(destination) && !is_shared(source) &&
         (!runs_on_gpu(source->kind()) || source->device() == destination->device());
}

void note_replacement(const storage_ptr& memory) noexcept {
  if (memory) memory->set_replacements(memory->replacements() + 1);
}

}  // namespace ndcuda::detail
