#include "ordering/use_list.hpp"

#include <utility>

#include "layout/strides.hpp"

namespace ndcuda::detail {

byte_range range_of(const void* first, dtype type, int_span shape, const std::int64_t* strides) {
  if (element_count(shape) == 0) return {};
  const offset_range reach = reach_of(shape, strides);
  const auto address = reinterpret_cast<std::intptr_t>(first);
  return {static_cast<std::uintptr_t>(address + reach.lowest * size_of(type)),
          static_cast<std::uintptr_t>(address + (reach.highest + 1) * size_of(type))};
}

/// Whether joining a later use of the same kind, on the same stream, makes little wait for longer.
bool use_list::entry::can_take(byte_range added) const {
  if (added.begin > range.end || range.begin > added.end) return false;
  if (when.line->is_among_latest(when.tick)) return true;  // as in a loop over rows
  // A loop over columns uses nearly the same bytes at each step.
  const std::uintptr_t size = added.end - added.begin;
  const byte_range both = range.joined(added);
  return both.end - both.begin <= size + size / 16;
}

void use_list::add_ordered(byte_range range, use what, timeline& line, std::uint64_t tick) {
  bool is_added = false;
  auto kept = entries_.begin();
  for (entry& each : entries_) {
    const bool is_on_line = each.when.line.get() == &line;
    // Threads that share a stream may report out of order.
    const bool is_before = is_on_line ? each.when.tick <= tick : what == use::write;
    if (!is_added && is_on_line && each.what == what && each.can_take(range)) {
      each.range = each.range.joined(range);
      each.when.tick = std::max(each.when.tick, tick);
      is_added = true;
    } else if (is_before && range.contains(each.range) &&
               (what == use::write || each.what == what)) {
      continue;
    }
    if (&*kept != &each) *kept = std::move(each);
    ++kept;
  }
  entries_.erase(kept, entries_.end());
  if (!is_added) add(range, what, line, tick);
}

void use_list::add(byte_range range, use what, timeline& line, std::uint64_t tick) {
  if (entries_.size() >= preferred_size) forget_finished();
  if (entries_.size() >= preferred_size && !merge_oldest_pair()) {
    // So many streams are mostly dead ones, which the entries would keep alive.
    std::erase_if(entries_,
                  [](const entry& each) { return each.when.line->has_finished(each.when.tick); });
  }
  entries_.push_back({range, what, {line.share(), tick}});
}

// The oldest, because work tends to move on through an array and not to come back.
bool use_list::merge_oldest_pair() {
  for (auto older = entries_.begin(); older != entries_.end(); ++older) {
    const auto newer = std::find_if(older + 1, entries_.end(), [&](const entry& each) {
      return each.when.line == older->when.line && each.what == older->what;
    });
    if (newer == entries_.end()) continue;
    newer->range = newer->range.joined(older->range);
    newer->when.tick = std::max(newer->when.tick, older->when.tick);
    entries_.erase(older);
    return true;
  }
  return false;
}

void use_list::forget_finished() {
  std::erase_if(entries_, [](const entry& each) {
    return each.when.line->is_known_finished(each.when.tick);
  });
}

void use_list::absorb(use_list& other) {
  for (const entry& each : std::exchange(other.entries_, {}))
    add(each.range, each.what, *each.when.line, each.when.tick);
}

std::vector<moment> use_list::last_moments(byte_range range) const {
  std::vector<moment> last;
  for_each_conflict(range, use::write, [&](const moment& when) {
    if (when.line->is_known_finished(when.tick)) return;
    const auto known = std::ranges::find(last, when.line, &moment::line);
    if (known == last.end()) {
      last.push_back(when);
    } else {
      known->tick = std::max(known->tick, when.tick);
    }
  });
  return last;
}

bool use_list::has_writes() const {
  return std::ranges::find(entries_, use::write, &entry::what) != entries_.end();
}

const timeline* use_list::only_timeline() const {
  if (entries_.empty()) return nullptr;
  const timeline* const first = entries_.front().when.line.get();
  const auto is_on_first = [first](const entry& each) { return each.when.line.get() == first; };
  return std::ranges::all_of(entries_, is_on_first) ? first : nullptr;
}

}  // namespace ndcuda::detail
