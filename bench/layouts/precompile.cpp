#include "layouts/precompile.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory_resource>
#include <set>
#include <thread>

#include "graph/schedule.hpp"
#include "jit/compiler.hpp"
#include "jit/disk_cache.hpp"
#include "jit/source.hpp"
#include "layouts/workspace.hpp"

namespace bench::layouts {
namespace {

std::set<std::string> kernel_sources(std::span<const statement> statements) {
  const workspace pretended = workspace::for_planning();
  std::set<std::string> sources;
  for (const statement& work : statements) {
    const core::assignment bound = pretended.bind(work);
    std::pmr::monotonic_buffer_resource arena;
    const core::schedule planned = core::make_schedule({&bound, 1}, pretended.where(), &arena);
    for (const core::job& each : planned.jobs) {
      sources.insert(core::kernel_source(each, core::make_plan(each)));
    }
  }
  return sources;
}

/// Calls `work` with each number below `count`, in a process for each core. Threads would spend
/// much of their time waiting for a lock inside NVRTC.
template <class Work>
void in_child_processes(std::size_t count, const Work& work) {
  const std::size_t cores = std::max(1U, std::thread::hardware_concurrency());
  std::vector<pid_t> children;
  for (std::size_t first = 0; first < std::min(cores, count); ++first) {
    if (children.emplace_back(fork()) != 0) continue;
    try {
      for (std::size_t i = first; i < count; i += cores) work(i);
    } catch (...) {
      std::_Exit(EXIT_FAILURE);
    }
    std::_Exit(EXIT_SUCCESS);
  }
  for (const pid_t child : children) {
    if (child > 0) waitpid(child, nullptr, 0);
  }
}

}  // namespace

std::int64_t precompile(std::span<const statement> statements, int architecture) {
  const core::disk_cache disk = core::disk_cache::from_environment();
  const std::string identity = core::compiler_identity(architecture);
  std::vector<std::string> missing;
  for (const std::string& source : kernel_sources(statements)) {
    if (!disk.read(identity + source)) missing.push_back(source);
  }
  in_child_processes(missing.size(), [&](std::size_t i) {
    disk.write(identity + missing[i], core::compile(missing[i], architecture));
  });
  return std::ssize(missing);
}

}  // namespace bench::layouts
