// Runs a job on the CPU, a block of elements at a time, on all cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "host/block_program.hpp"

namespace ndcuda::detail {

/// A job with folds has blocks that are kept along their width and folded down their height. Its
/// loops are those two, then the other folded ones, then the other kept ones.
struct fold_blocks {
  int first_kept = 2;
  std::int64_t kept = 1;
  std::int64_t folded = 1;
  /// The pieces into which the folded blocks are cut. The shape decides it, never the threads, so
  /// the bits do not depend on their number.
  std::int64_t splits = 1;
};

class host_pass {
 public:
  /// The job must outlive the pass.
  explicit host_pass(const job& work);

  std::size_t scratch_bytes() const;

  /// `scratch` must be aligned to 64 bytes. This cannot fail.
  void run(std::byte* scratch) const;

  std::string describe() const;

 private:
  void choose_blocks();
  void choose_fold_blocks();

  /// Calls `visit(thread's scratch, begin, end)` on shares of [0, tasks).
  template <class Visit>
  void share_out(std::int64_t tasks, std::byte* scratch, const Visit& visit) const;

  block_program program_;
  fold_blocks folds_;
  std::int64_t tasks_ = 0;
  int threads_ = 1;
  std::int64_t thread_bytes_ = 0;
  std::int64_t shared_bytes_ = 0;
};

}  // namespace ndcuda::detail
