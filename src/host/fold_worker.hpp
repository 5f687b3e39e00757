// One thread's part in a reduction or scan on the CPU. Reductions are pairwise on every axis.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bounded_vector.hpp"
#include "host/host_pass.hpp"

namespace ndcuda::detail {

/// A row is every fold's states for one block's width. A task is one split of one kept block.
class fold_worker {
 public:
  static std::int64_t row_bytes(const block_program& program);

  /// The scratch that it needs after the block worker's.
  static std::int64_t own_bytes(const block_program& program, const fold_blocks& blocks);

  /// `partials` has a row for each task, if there are splits.
  fold_worker(const block_program& program, const fold_blocks& blocks, std::byte* scratch,
              std::byte* partials);

  /// Leaves a task's total in its row of the partials.
  void fold_split(std::int64_t task);

  /// Gives the results of a kept block, from the partials if there are splits.
  void reduce(std::int64_t kept);

  /// As `fold_split`, but grouped exactly as `scan_split` groups it.
  void total_split(std::int64_t task);

  void scan_split(std::int64_t task);

 private:
  enum class scan_pass : std::uint8_t { total, first_split, later_split };

  struct fold {
    int value;
    const instruction* step;
    const folding* loops;
    std::int64_t offset;  // in a row
    int element_size;     // of its elements

    void combine(std::byte* into, const void* a, const void* b, std::int64_t count) const {
      const void* const both[] = {a, b};
      loops->combine(into, both, count);
    }
  };

  void move_to_kept(std::int64_t kept);
  std::int64_t split_begin(std::int64_t split) const;
  std::byte* row(std::int64_t number) const { return rows_ + number * row_bytes_; }

  /// Leaves rows of states, and returns how many.
  std::int64_t locate(const fold& each, std::byte* states, const host_rows& elements) const;

  void fold_block(std::int64_t folded, std::byte* totals);

  /// Returns whether it has stored the output too. `rows_before` counts those of this task.
  bool scan_block(const fold& each, std::int64_t rows_before, bool is_last, scan_pass pass);
  void scan_blocks(std::int64_t split, scan_pass pass);

  /// The total of the earlier splits, once for each of a block's rows.
  const std::byte* prefixes(const fold& each, std::int64_t height);

  /// Combines the rows that `produce(i, row)` gives for [begin, end) into row 0.
  template <class Produce>
  void fold_rows(std::int64_t begin, std::int64_t end, const Produce& produce);

  const block_program& program_;
  const fold_blocks& blocks_;
  block_worker worker_;
  bounded_vector<fold, max_state_bytes / 4> folds_;
  std::int64_t count_;
  std::int64_t row_bytes_;
  std::byte* states_;  // of one fold, for a whole block
  std::int64_t* positions_;
  std::byte* rows_;
  std::byte* partials_;
};

}  // namespace ndcuda::detail
