#include "layouts/precompile.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <memory_resource>
#include <thread>

#include "graph/schedule.hpp"
#include "jit/compiler.hpp"
#include "jit/disk_cache.hpp"
#include "jit/source.hpp"
#include "layouts/processes.hpp"
#include "layouts/workspace.hpp"
#include "ndcuda/error.hpp"

namespace bench::layouts {
namespace {

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

struct compile_pool::progress {
  static constexpr std::size_t max_sources = 1 << 20;

  std::atomic<std::size_t> next;
  std::atomic<std::int64_t> compiled;
  bool is_done[max_sources];
};

compile_pool::compile_pool(std::span<const std::string> sources, const core::target& gpu)
    : shared_(shared_with_children<progress>()) {
  if (sources.size() > progress::max_sources) throw usage_error("there are too many kernels");
  while (children_.size() < std::min(usable_cores(), sources.size())) {
    children_.push_back(start_child([&] { work(sources, gpu); }));
  }
}

compile_pool::~compile_pool() {
  for (const pid_t child : children_) kill(child, SIGKILL);
  for (const pid_t child : children_) waitpid(child, nullptr, 0);
}

void compile_pool::work(std::span<const std::string> sources, const core::target& gpu) const {
  setpriority(PRIO_PROCESS, 0, 10);  // whoever times the kernels comes first
  const core::disk_cache disk = core::disk_cache::from_environment();
  const std::string identity = core::compiler_identity(gpu.architecture);
  for (std::size_t i = shared_->next++; i < sources.size(); i = shared_->next++) {
    try {
      if (!disk.read(identity + sources[i])) {
        ++shared_->compiled;
        disk.write(identity + sources[i], core::compile(sources[i], gpu.architecture));
      }
    } catch (const ndcuda::compile_error&) {
      // We ignore it: its statement will report it.
    }
    std::atomic_ref(shared_->is_done[i]) = true;
  }
}

void compile_pool::wait_for(std::size_t source) const {
  using namespace std::chrono_literals;
  // The compiler may have crashed.
  const auto limit = std::chrono::steady_clock::now() + 30s;
  while (!std::atomic_ref(shared_->is_done[source]) && std::chrono::steady_clock::now() < limit) {
    std::this_thread::sleep_for(2ms);
  }
}

std::int64_t compile_pool::compiled() const { return shared_->compiled; }

std::set<std::string> kernel_sources(std::span<const core::assignment> parts,
                                     const core::target& gpu) {
  std::pmr::monotonic_buffer_resource arena;
  const core::schedule planned = core::make_schedule(parts, core::memory_kind::device, &arena);
  std::set<std::string> sources;
  for (const core::job& each : planned.jobs) {
    sources.insert(core::kernel_source(each, core::make_plan(each, gpu)));
  }
  return sources;
}

std::int64_t precompile(const std::set<std::string>& sources, const core::target& gpu) {
  const compile_pool pool(word_list(sources.begin(), sources.end()), gpu);
  for (std::size_t i = 0; i < sources.size(); ++i) pool.wait_for(i);
  return pool.compiled();
}

std::int64_t precompile(std::span<const statement> statements, const core::target& gpu) {
  const workspace pretended = workspace::for_planning();
  std::set<std::string> sources;
  for (const statement& work : statements) {
    const core::assignment bound = pretended.bind(work);
    sources.merge(kernel_sources({&bound, 1}, gpu));
  }
  return precompile(sources, gpu);
}

}  // namespace bench::layouts
