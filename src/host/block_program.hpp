// Runs a job's instructions on two-dimensional blocks, each value in a dense buffer.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/job.hpp"
#include "host/blocks.hpp"
#include "plan/loop_nest.hpp"

namespace ndcuda::detail {

inline constexpr std::int64_t cache_line = 64;

/// What every thread of a pass shares. Blocks span the first two loops.
struct block_program {
  /// The job must outlive it.
  explicit block_program(const job& source);

  /// The elements that a block should hold, so that its buffers stay in the L1 cache.
  std::int64_t capacity() const;

  /// Whether each fold takes its elements straight from rows in memory, given a wide enough block.
  bool folds_read_rows() const;

  /// Lays out one thread's buffers, once `block` is chosen.
  void assign_buffers();

  /// The threads worth waking for `tasks` independent pieces.
  int threads_for(std::int64_t tasks) const;

  const job& work;
  loop_nest nest;
  list<instruction> steps;  ///< The job's program, with truncations merged into their operations.
  /// What is computed into buffers. That leaves out positions, and rows that folds read in place.
  list<phases> needs;
  block_shape block{};
  list<std::int64_t> buffer_of;  ///< Each instruction's offset in a thread's scratch.
  std::int64_t scratch_bytes = 0;

 private:
  void find_needs(bool reads_rows);
  bool is_in_rows(int value) const;
  int widest_value() const;
};

/// One thread's progress through blocks.
class block_worker {
 public:
  block_worker(const block_program& program, std::byte* scratch);

  /// Sets loops [from, to) of the block's corner from a block number, and returns what is left of
  /// it.
  std::int64_t move_to(std::int64_t number, int from, int to);

  /// Makes the block one row tall, for the results of a reduction.
  void flatten() { shape_.height = 1; }

  block_shape shape() const { return shape_; }
  std::byte* buffer(int value) const { return scratch_ + item(program_.buffer_of, value); }

  /// Computes what the folds need.
  void run_before();

  /// The block of a fold's elements, once `run_before` has run.
  host_rows elements_of(const instruction& fold) const;

  /// The positions that go with them.
  struct positions {
    std::int64_t first;
    block_strides strides;
  };
  positions positions_of(const instruction& fold) const;

  /// Where a value's rows go, if it is the only output and they are dense. Otherwise null.
  std::byte* output_rows(int value) const;
  std::int64_t output_pitch() const { return strides(0).down; }

  /// Computes and stores the outputs. The folds' results must be in their buffers.
  void run_after();

 private:
  void compute(int value, std::byte* target);
  std::int64_t offset(int operand) const;
  std::byte* address(int operand) const;
  block_strides strides(int operand) const;
  const std::byte* load(int operand, std::byte* target) const;
  void detach_results();

  const block_program& program_;
  const job& work_;
  const loop_nest& nest_;
  std::byte* scratch_;
  const std::byte** values_;
  std::int64_t corner_[max_loops] = {};
  block_shape shape_{};
};

}  // namespace ndcuda::detail
