// Times thousands of statements in about a millisecond each.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "ndcuda/kernel.hpp"

namespace bench::layouts {

/// A kernel holds the GPU back while the calls are queued, so that a time is the GPU's alone, even
/// for a statement that takes the CPU longer to plan than the GPU to run.
class stopwatch {
 public:
  stopwatch();

  /// For one of several calls back to back. The work must have run before, to load its kernels.
  double seconds(const std::function<void()>& work);

 private:
  double quickest_batch(const std::function<void()>& work, int batches, int calls);

  ndcuda::program code_;
  ndcuda::kernel<void(std::uint64_t, int)> hold_;
  std::shared_ptr<int> released_;  // pinned; the number of the latest hold that may end
};

}  // namespace bench::layouts
