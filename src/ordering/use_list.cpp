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

void use_list::add_ordered(byte_range range, use what, timeline& line, std::uint64_t tick) {
  // A loop repeats the same use, which then costs no more than this.
  if (!entries_.empty()) {
    entry& last = entries_.back();
    if (last.when.line.get() == &line && last.range == range && last.what == what) {
      last.when.tick = std::max(last.when.tick, tick);
      return;
    }
  }
  std::erase_if(entries_, [&](const entry& each) {
    // Threads that share a stream may report out of order.
    const bool is_on_line = each.when.line.get() == &line;
    const bool is_before = is_on_line ? each.when.tick <= tick : what == use::write;
    return is_before && range.contains(each.range) && (what == use::write || each.what == what);
  });
  // A loop over columns uses nearly the same bytes at each step, so one entry serves them all.
  const std::uintptr_t size = range.end - range.begin;
  for (entry& each : entries_) {
    if (each.what != what || !each.range.overlaps(range) || each.when.line.get() != &line) continue;
    const byte_range both = each.range.joined(range);
    if (both.end - both.begin > size + size / 16) continue;
    each.range = both;
    each.when.tick = std::max(each.when.tick, tick);
    return;
  }
  add(range, what, line, tick);
}

void use_list::add(byte_range range, use what, timeline& line, std::uint64_t tick) {
  if (entries_.size() >= preferred_size) forget_finished();
  if (entries_.size() >= preferred_size && !merge_oldest_pair()) {
    // So many streams are mostly dead ones, which the entries would keep alive.
    std::erase_if(entries_,
                  [](const entry& each) { return each.when.line->has_finished(each.when.tick); });
  }
  entries_.push_back({range, what, {line.shared_from_this(), tick}});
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
