// Runs a job on the CPU, a block of elements at a time, on all cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "graph/job.hpp"
#include "host/blocks.hpp"
#include "plan/loop_nest.hpp"

namespace ndcuda::detail {

class host_pass {
 public:
  /// The job must outlive the pass.
  explicit host_pass(const job& work);

  std::size_t scratch_bytes() const;

  /// `scratch` must be aligned to 64 bytes. This cannot fail.
  void run(std::byte* scratch) const;

  std::string describe() const;

 private:
  class worker;

  void choose_blocks();
  void assign_buffers();

  const job& work_;
  loop_nest nest_;  // has at least two axes; blocks span the first two
  block_shape block_{};
  std::int64_t blocks_across_ = 0;
  std::int64_t blocks_down_ = 0;
  std::int64_t block_count_ = 0;
  int threads_ = 1;
  list<std::int64_t> buffer_of_;  // each instruction's offset in a thread's scratch
  std::int64_t thread_bytes_ = 0;
};

}  // namespace ndcuda::detail
