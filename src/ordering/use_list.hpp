// The queued GPU work on one block of memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cuda/timeline.hpp"
#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// Addresses from `begin` up to `end`.
struct byte_range {
  bool is_empty() const { return begin == end; }
  bool overlaps(byte_range other) const { return begin < other.end && other.begin < end; }
  bool contains(byte_range other) const { return begin <= other.begin && other.end <= end; }

  /// The smallest range that holds both.
  byte_range joined(byte_range other) const {
    if (is_empty()) return other;
    return other.is_empty() ? *this
                            : byte_range{std::min(begin, other.begin), std::max(end, other.end)};
  }

  friend bool operator==(byte_range, byte_range) = default;

  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

/// From an array's lowest element to the end of its highest.
byte_range range_of(const void* first, dtype type, int_span shape, const std::int64_t* strides);

/// It may report a conflict that is not there, but never misses one. It takes no lock.
class use_list {
 public:
  /// Past this many entries, those of one stream are merged.
  static constexpr std::size_t preferred_size = 32;

  /// Calls `visit` with each moment that a use of `range` must follow.
  template <class Visit>
  void for_each_conflict(byte_range range, use what, const Visit& visit) const {
    for (const entry& each : entries_) {
      if ((what == use::write || each.what == use::write) && each.range.overlaps(range)) {
        visit(each.when);
      }
    }
  }

  /// Does what `add_ordered` would, if the use only repeats the last, as in most loops.
  bool renew(byte_range range, use what, const timeline& line, std::uint64_t tick) {
    if (entries_.empty()) return false;
    entry& last = entries_.back();
    if (last.when.line.get() != &line || last.range != range || last.what != what) return false;
    last.when.tick = std::max(last.when.tick, tick);
    return true;
  }

  /// Adds a use that follows its conflicts, and so can stand for the uses that it covers.
  void add_ordered(byte_range range, use what, timeline& line, std::uint64_t tick);

  /// Adds a use about whose order nothing is known.
  void add(byte_range range, use what, timeline& line, std::uint64_t tick);

  void forget_finished();

  /// Takes the uses of other memory.
  void absorb(use_list& other);

  /// The last unfinished use of a range on each stream.
  std::vector<moment> last_moments(byte_range range) const;

  std::size_t size() const { return entries_.size(); }
  bool has_writes() const;

  /// The stream of every entry, or null if there are none or several.
  const timeline* only_timeline() const;

 private:
  struct entry {
    byte_range range;
    use what;
    moment when;

    bool can_take(byte_range added) const;
  };

  bool merge_oldest_pair();

  std::vector<entry> entries_;  // oldest first
};

}  // namespace ndcuda::detail
