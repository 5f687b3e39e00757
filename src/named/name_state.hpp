// The one part of a node that changes: what has become of the expressions that hold it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/reference_count.hpp"
#include "ndcuda/detail/core.hpp"
#include "ndcuda/detail/held_node.hpp"

namespace ndcuda::detail {

inline constexpr std::size_t shelf_count = 32;
inline constexpr int bits_of_own_walks = 44;

/// The thread's number, from 1, and below it the count of its walks. It starts as 0.
inline constinit thread_local std::uint64_t last_own_walk = 0;
void number_this_thread() noexcept;

/// A number that no other walk over graphs has. It is even, which leaves a bit for a finding.
inline std::uint64_t new_walk() noexcept {
  if (last_own_walk == 0) number_this_thread();
  return last_own_walk += 2;
}

/// Where this thread lists the expressions that it makes. See named/shelves.hpp.
inline std::uint8_t own_shelf() noexcept {
  if (last_own_walk == 0) number_this_thread();
  return static_cast<std::uint8_t>(((last_own_walk >> bits_of_own_walks) - 1) % shelf_count);
}

/// The lock of its shelf guards every change, but for those of `first_use` and what follows it.
struct name_state {
  explicit name_state(std::uint8_t own) : shelf(own) {}

  const std::uint8_t shelf;
  memory_kind where = memory_kind::host;
  bool is_listed = false;
  std::atomic<bool> is_reduction = false;  ///< And no temporary.
  std::atomic<bool> is_affected = false;   ///< Whether any write has reached its operands.
  std::atomic<bool> has_origins = false;
  std::atomic<bool> has_open_operand = false;  ///< One may be written through a reference.
  std::atomic<int> holders = 0;
  const node* previous = nullptr;
  const node* next = nullptr;

  /// The recording in which the expression, or a fold's result, was made, or 0.
  std::uint64_t made_in = 0;
  std::unique_ptr<const held_node> saved;  ///< What stands for it, since an operand was written.
  const node* overwritten = nullptr;       ///< That operand.
  std::uint64_t overwritten_in = 0;  ///< The recording that holds the write, if it is still to run.
  node_ptr result;  ///< A fold's once it is kept, or the graph with slices applied.

  // See named/expression_elements.cpp.
  storage_ptr room_for_elements;
  std::atomic<const std::byte*> elements = nullptr;  ///< While that room holds its values.
  std::atomic<std::int64_t> element_reads = 0;

  /// The held nodes that it was sliced or otherwise rewritten from. Using it uses them.
  std::vector<weak_node> origins;

  std::atomic<std::uint64_t> first_use = 0;  ///< The walk of the statement that made it, or 0.
  std::atomic<std::uint64_t> read_in = 0;  ///< The last recording that took a reduction as it was.
  std::atomic<bool> is_being_saved = false;

  // Searches note here what they have found. Another thread's note only makes them look again.
  std::atomic<std::uint64_t> last_walk = 0;
  std::atomic<const node*> found = nullptr;
};

/// The number of the recording that this thread's work in a space goes into, or 0.
std::uint64_t recording_for(memory_kind where) noexcept;

/// Makes a use of `rewritten` count as one of `original`.
void note_rewriting(const node& original, const node& rewritten);

}  // namespace ndcuda::detail
