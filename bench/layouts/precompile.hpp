// Compiles many kernels at once, into the disk cache. It needs no GPU.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "layouts/statement.hpp"
#include "plan/target.hpp"

namespace bench::layouts {

/// Compiles sources in order, in a process for each core. Threads would spend much of their time
/// waiting for a lock inside NVRTC. A kernel that fails here is compiled again when it is to run.
class compile_pool {
 public:
  compile_pool(std::span<const std::string> sources, const core::target& gpu);
  compile_pool(const compile_pool&) = delete;
  compile_pool& operator=(const compile_pool&) = delete;
  /// Abandons what is left.
  ~compile_pool();

  /// Returns once that source has been dealt with. A child of this process may call it too.
  void wait_for(std::size_t source) const;

  /// How many sources the cache has lacked so far.
  std::int64_t compiled() const;

 private:
  struct progress;
  void work(std::span<const std::string> sources, const core::target& gpu) const;

  std::shared_ptr<progress> shared_;
  std::vector<pid_t> children_;
};

/// The kernels that a statement would run.
std::set<std::string> kernel_sources(std::span<const core::assignment> parts,
                                     const core::target& gpu);

/// These wait, and return how many kernels the cache lacked.
std::int64_t precompile(const std::set<std::string>& sources, const core::target& gpu);
std::int64_t precompile(std::span<const statement> statements, const core::target& gpu);

}  // namespace bench::layouts
