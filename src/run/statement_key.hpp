// Splits a statement into its key, which decides its schedule and plans, and the addresses and
// scalars that only end up in arguments.
#pragma once

#include <cstdint>
#include <span>

#include "base/small_list.hpp"
#include "graph/job.hpp"
#include "graph/node_walk.hpp"
#include "ordering/use_list.hpp"

namespace ndcuda::detail {

/// A destination or an array leaf.
struct key_view {
  storage* memory;
  byte_range range;
  const std::byte* first;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint8_t rank;
  dtype type;
  bool is_written;
  int group;  ///< The first of the views whose distances from each other are part of the key.
};

/// The key has the graph, with its shared nodes, operations, types and layouts, and says which
/// views have one storage. Of addresses, it has each group's place in a cache line, the distances
/// within it, and which views of different groups overlap a destination.
class statement_key {
 public:
  explicit statement_key(std::span<const assignment> statement);
  explicit statement_key(const node_ptr& effect);

  /// False for what is never remembered: a very deep graph, an empty array, arrays on two GPUs, or
  /// any statement while a test steers the planner.
  bool is_complete() const { return is_complete_; }

  std::span<const std::uint64_t> words() const { return words_; }
  std::uint64_t hash() const { return hash_; }
  int device() const { return device_; }

  /// Statements with one key have these in the same order.
  std::span<const key_view> views() const { return views_; }
  std::span<const node* const> scalars() const { return scalars_; }

 private:
  struct view_group {
    int first;
    byte_range range;
  };

  void add(std::uint64_t word) { words_.push_back(word); }
  void add_root(node_walk& walk, const node_ptr& value);
  void add_node(const node& value);
  void add_rare_node(const node& value);
  void add_destination(const array_ref& array);
  void add_view(storage* memory, const std::byte* first, dtype type, int_span shape,
                const std::int64_t* strides);
  std::size_t number_of(const storage& memory);
  void add_layout(const layout& elements);

  void finish();
  void group_views();
  bool is_tied(int view, int group);

  std::uint64_t hash_ = 0;
  int device_ = -1;
  bool is_elementwise_ = true;  // and so each operand of each job is a whole view
  bool is_complete_ = true;
  small_list<std::uint64_t, 384> words_;
  small_list<key_view, 64> views_;
  small_list<const node*, 32> scalars_;
  small_list<const storage*, 32> storages_;
};

}  // namespace ndcuda::detail
