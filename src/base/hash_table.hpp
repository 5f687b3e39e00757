// A hash table for one walk over a graph. It only grows, and takes its memory from an arena.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <utility>
#include <vector>

namespace ndcuda::detail {

template <class T>
class hash_table {
 public:
  explicit hash_table(std::pmr::memory_resource* arena) : slots_(arena), items_(arena) {}

  /// The item with this hash that passes the test, or null. It lasts until the next `add`.
  template <class Test>
  const T* find(std::uint64_t hash, const Test& is_sought) const {
    if (slots_.empty()) {
      for (const auto& [own_hash, item] : items_) {
        if (own_hash == hash && is_sought(item)) return &item;
      }
      return nullptr;
    }
    for (std::size_t probe = hash;; ++probe) {
      const std::uint32_t slot = slots_[probe & (slots_.size() - 1)];
      if (slot == 0) return nullptr;
      const auto& [own_hash, item] = items_[slot - 1];
      if (own_hash == hash && is_sought(item)) return &item;
    }
  }

  void add(std::uint64_t hash, T item) {
    if (items_.empty()) items_.reserve(2 * max_unhashed);
    items_.push_back({hash, std::move(item)});
    if (items_.size() <= max_unhashed) return;
    2 * items_.size() > slots_.size() ? grow() : place(items_.size());
  }

 private:
  struct entry {
    std::uint64_t hash;
    T item;
  };

  static constexpr std::size_t max_unhashed = 8;

  void grow() {
    slots_.assign(slots_.empty() ? 128 : 4 * slots_.size(), 0);
    items_.reserve(slots_.size() / 2 + 1);
    for (std::size_t count = 1; count <= items_.size(); ++count) place(count);
  }

  void place(std::size_t count) {
    std::size_t probe = items_[count - 1].hash;
    while (slots_[probe & (slots_.size() - 1)] != 0) ++probe;
    slots_[probe & (slots_.size() - 1)] = static_cast<std::uint32_t>(count);
  }

  std::pmr::vector<std::uint32_t> slots_;  // an item's number plus 1, or 0
  std::pmr::vector<entry> items_;
};

}  // namespace ndcuda::detail
