// A job that has been planned and compiled, and only needs launching.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cuda/launch.hpp"
#include "plan/plan.hpp"

namespace ndcuda::detail {

class gpu_pass {
 public:
  /// Gives the job the scratch in which its blocks will leave partial results, if they do.
  gpu_pass(job& work, int device);

  void launch(cudaStream_t on);

  /// An elementwise job has no other launch.
  const kernel_launch& main_launch() const { return main_; }
  std::span<const std::uint64_t> arguments() const { return arguments_; }

 private:
  kernel_launch main_;
  storage_ptr scratch_;
  std::vector<planned_launch> launches_;  // if there are several
  list<std::uint64_t> arguments_;
};

}  // namespace ndcuda::detail
