// The elements that some work writes, and the search for them among an expression's operands.
#pragma once

#include <cstdint>
#include <forward_list>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/node.hpp"

namespace ndcuda::detail {

/// It borrows the arrays' shapes and strides.
class write_set {
 public:
  write_set() = default;
  explicit write_set(const array_ref& array) { add(array); }

  /// An array with no storage or no elements adds nothing.
  void add(const array_ref& array);

  struct part {
    footprint elements;
    byte_range within;  ///< Its storage's.
  };
  std::span<const part> parts() const {
    return several_.empty() ? std::span(&first_, bounds_.is_empty() ? 0 : 1) : several_;
  }
  byte_range bounds() const { return bounds_; }

  /// Whether a capture would record the writing, as it does all but the CPU's.
  bool is_queued() const { return is_queued_; }
  bool is_replay() const { return is_replay_; }

 private:
  friend class recorded_writes;

  void add(part&& added);

  part first_{};
  std::vector<part> several_;
  byte_range bounds_;
  bool is_queued_ = false;
  bool is_replay_ = false;
};

/// What each replay of a recording writes.
class recorded_writes {
 public:
  recorded_writes() = default;
  recorded_writes(recorded_writes&&) noexcept = default;
  recorded_writes& operator=(recorded_writes&&) noexcept = default;
  ~recorded_writes() = default;

  void add(const write_set& written);
  const write_set& all() const { return all_; }

  /// No other recording has it, and it is not 0.
  std::uint64_t number() const { return number_; }

 private:
  std::uint64_t number_ = new_walk();
  write_set all_;
  std::forward_list<layout> layouts_;
  std::unordered_multimap<const void*, std::size_t> by_address_;
};

/// Those of the recording that this thread is making, or null.
recorded_writes* open_recorded_writes();

/// It remembers its answers, so graphs that share nodes are searched once between them.
class overlap_search {
 public:
  explicit overlap_search(const write_set& written) : written_(written) {}

  const write_set& written() const { return written_; }

  /// Some array of the graph that may have written elements, or null.
  const node* find_in(const node& root);

 private:
  struct slice_chain {
    const node& slice;
    const slice_chain* outer;
  };

  const node* descend(const node& value, int levels_left);
  const node* find_in_slices(const node& value, const slice_chain* slices);
  bool is_written(const node& array, const footprint& read) const;

  const write_set& written_;
  std::uint64_t walk_ = new_walk();
  std::vector<const node*> postponed_;  // too deep for the stack
};

}  // namespace ndcuda::detail
