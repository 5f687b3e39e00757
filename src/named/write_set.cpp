#include "named/write_set.hpp"

#include <algorithm>
#include <utility>

#include "cuda/current.hpp"
#include "graph/deferred_slices.hpp"
#include "memory/storage.hpp"
#include "recording/recording.hpp"

namespace ndcuda::detail {

void write_set::add(const array_ref& array) {
  if (array.owner == nullptr || !*array.owner || element_count(array.shape) == 0) return;
  const storage& memory = **array.owner;
  is_queued_ = is_queued_ || memory.kind() != memory_kind::host;
  add({footprint_of(array), memory.range()});
}

void write_set::add(part&& added) {
  const bool is_first = bounds_.is_empty();
  bounds_ = bounds_.joined(added.within);
  if (is_first) {
    first_ = std::move(added);
  } else {
    if (several_.empty()) several_.push_back(first_);
    several_.push_back(std::move(added));
  }
}

void recorded_writes::add(const write_set& written) {
  all_.is_queued_ = all_.is_replay_ = true;
  for (write_set::part added : written.parts()) {
    footprint& elements = added.elements;
    for (moving_index& move : elements.moves) move.unknown = number_;  // it differs between replays
    const auto [first, last] = by_address_.equal_range(elements.first);
    if (std::any_of(first, last, [&](const auto& known) {
          return is_same_footprint(all_.parts()[known.second].elements, elements);
        })) {
      continue;
    }
    const layout& kept =
        layouts_.emplace_front(elements.shape, int_span(elements.strides, elements.shape.size()));
    elements.shape = kept.extents();
    elements.strides = kept.strides;
    all_.add(std::move(added));
    by_address_.emplace(all_.parts().back().elements.first, all_.parts().size() - 1);
  }
}

recorded_writes* open_recorded_writes() {
  recording* const capture = this_thread_target.capture;
  return capture != nullptr && !capture->is_of_loop() ? &capture->writes : nullptr;
}

std::uint64_t recording_for(memory_kind where) noexcept {
  const recorded_writes* const writes = runs_on_gpu(where) ? open_recorded_writes() : nullptr;
  return writes != nullptr ? writes->number() : 0;
}

const node* overlap_search::find_in(const node& root) {
  const node* found = descend(root, recursion_limit);
  if (postponed_.empty()) return found;
  while (found == nullptr && !postponed_.empty()) {
    const node& next = *postponed_.back();
    postponed_.pop_back();
    found = descend(next, recursion_limit);
  }
  if (found != nullptr) walk_ = new_walk();  // nodes above postponed ones have been passed in error
  postponed_.clear();
  return found;
}

const node* overlap_search::descend(const node& value, int levels_left) {
  if (!value.reads.overlaps(written_.bounds())) return nullptr;
  name_state& notes = value.named;
  const std::uint64_t last = notes.last_walk.load(std::memory_order_acquire);
  if (last == walk_) return nullptr;
  if (last == walk_ + 1) return notes.found.load(std::memory_order_relaxed);
  if (levels_left == 0) {
    postponed_.push_back(&value);
    return nullptr;
  }
  const node* found = nullptr;
  if (value.what == node::kind::slice) {
    found = find_in_slices(value, nullptr);
  } else {
    if (value.is_array() && is_written(value, footprint_of(ref_of(value)))) found = &value;
    for (const node_ptr& input : value.operands()) {
      if (found != nullptr || !input) break;
      found = descend(*input, levels_left - 1);
    }
  }
  if (found != nullptr) notes.found.store(found, std::memory_order_relaxed);
  notes.last_walk.store(found != nullptr ? walk_ + 1 : walk_, std::memory_order_release);
  return found;
}

// The graph is plain, so nothing is postponed.
const node* overlap_search::find_in_slices(const node& value, const slice_chain* slices) {
  if (value.is_array()) {
    layout seen = value.elements;
    for (; slices != nullptr; slices = slices->outer) seen = seen_through(slices->slice, seen);
    const int size = size_of(value.type);
    const footprint read = {value.data + seen.offset * size, size, seen.extents(), seen.strides};
    return is_written(value, read) ? &value : nullptr;
  }
  const slice_chain with_own = {value, slices};
  if (value.what == node::kind::slice) slices = &with_own;
  for (const node_ptr& input : value.inputs) {
    if (!input) break;
    if (descend(*input, recursion_limit) == nullptr) continue;
    if (const node* const found = find_in_slices(*input, slices)) return found;
  }
  return nullptr;
}

bool overlap_search::is_written(const node& array, const footprint& read) const {
  if (element_count(read.shape) == 0) return false;
  return std::ranges::any_of(written_.parts(), [&](const write_set::part& each) {
    return each.within.overlaps(array.reads) &&
           ((each.elements.first == read.first && read.moves.empty() &&
             each.elements.moves.empty()) ||
            may_overlap(read, each.elements));
  });
}

}  // namespace ndcuda::detail
