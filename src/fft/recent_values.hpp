// A small map that keeps only its most recently used values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <mutex>
#include <utility>

namespace ndcuda::detail {

/// Any thread may use it. Values are made and destroyed with no lock held, since both are slow.
template <class Key, class Value>
class recent_values {
 public:
  explicit recent_values(std::size_t limit) : limit_(limit) {}

  /// Threads that miss together each call `make`, and the first to finish has its value kept.
  template <class Make>
  Value find_or_make(const Key& key, const Make& make) {
    if (const std::scoped_lock lock(mutex_); bring_to_front(key)) return entries_.front().second;
    const Value made = make();
    entry_list dropped;
    const std::scoped_lock lock(mutex_);
    if (!bring_to_front(key)) entries_.emplace_front(key, made);
    Value kept = entries_.front().second;
    move_excess_to(dropped);
    return kept;
  }

  /// Returns the previous limit.
  std::size_t set_limit(std::size_t limit) {
    entry_list dropped;
    const std::scoped_lock lock(mutex_);
    std::swap(limit, limit_);
    move_excess_to(dropped);
    return limit;
  }

  std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
  }

 private:
  using entry = std::pair<Key, Value>;
  using entry_list = std::list<entry>;

  bool bring_to_front(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &entry::first);
    if (found == entries_.end()) return false;
    entries_.splice(entries_.begin(), entries_, found);
    return true;
  }

  void move_excess_to(entry_list& dropped) {
    while (entries_.size() > limit_) dropped.splice(dropped.end(), entries_, --entries_.end());
  }

  mutable std::mutex mutex_;
  entry_list entries_;  // most recent first
  std::size_t limit_;
};

}  // namespace ndcuda::detail
