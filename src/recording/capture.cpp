// Records a callable's statements into a CUDA graph, and replays it.
#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "base/counters.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/stream_calls.hpp"
#include "named/writes.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/graph.hpp"
#include "ordering/retirement.hpp"
#include "profile/trace.hpp"
#include "recording/recording.hpp"

namespace ndcuda {
namespace detail {

struct shared_storage {
  bool is_replaced() const { return memory->replacements() != replacements; }

  storage_ptr memory;
  int replacements;  // when the capture ended
};

struct recorded_graph {
  int device = 0;
  std::int64_t kernels = 0;
  std::vector<shared_storage> storages;
  std::vector<storage_use> uses;
  recorded_writes writes;
  cudaGraphExec_t executable = nullptr;
  storage_ptr token;                          // owns that, until the last replay has finished
  std::shared_ptr<const fault_lease> faults;  // null if it checks no index
  std::vector<std::shared_ptr<replay_input>> inputs;
  mutable std::mutex inputs_mutex;  // keeps another thread's refresh from coming before the replay
};

graph capture_call(void (*call)(void*), void* callable) {
  refuse_in_capture("capture", "would nest");
  const trace_range traced("capture", trace_range::kind::no_row);
  auto recorded = std::make_shared<recorded_graph>();
  recorded->device = current_device();
  const std::shared_ptr<timeline> line = timeline::create(recorded->device);
  recording log(recorded->device, line.get());
  rebinding_log rebindings([&](const storage& memory) { return log.memory.is_earlier(memory); });
  try {
    call(callable);
    const unique_graph nodes = log.finish_graph();
    rebindings.check([&](const storage& memory) { return log.memory.uses_earlier(memory); });
    const device_guard on(recorded->device);
    const auto executable = instantiate(nodes.get());
    recorded->executable = executable.get();
    recorded->token = make_token(recorded->device, executable);
  } catch (...) {
    rebindings.undo();
    throw;
  }
  recorded->writes = std::move(log.writes);
  recorded->faults = line->lease();
  recorded->kernels = log.kernels();
  recorded->uses = log.memory.uses();
  recorded->uses.push_back({recorded->token.get(), recorded->token->range(), use::read});
  for (const storage_ptr& memory : log.memory.storages())
    recorded->storages.push_back({memory, memory->replacements()});
  recorded->inputs = std::move(log.replay_inputs);
  release_all_finished();  // an export that ended meanwhile has yet to count its consumer's work
  graph result;
  result.recorded_ = std::move(recorded);
  return result;
}

}  // namespace detail

void graph::launch() const {
  using namespace detail;
  if (!recorded_) {
    throw capture_error("graph::launch: the graph is default-constructed or moved from");
  }
  refuse_in_capture("graph::launch", "would nest one graph in another");
  if (std::ranges::any_of(recorded_->storages, &shared_storage::is_replaced)) {
    throw capture_error(
        "graph::launch: an array that it uses has been given other storage since the capture, by "
        "assigning another shape or by moving in an array that is shared; capture it again");
  }
  const trace_range traced("graph::launch");
  release_some_finished();
  const device_guard on(recorded_->device);
  timeline& line = current_timeline(recorded_->device);
  before_writing(recorded_->writes.all());
  std::unique_lock lock(recorded_->inputs_mutex, std::defer_lock);
  if (!recorded_->inputs.empty()) lock.lock();
  for (const auto& input : recorded_->inputs) input->refresh();
  submit(line, recorded_->uses,
         [&] { launch_graph(native_handle(), line.handle(), "graph::launch"); });
  counters.launches.add(recorded_->kernels);
  if (recorded_->faults) line.watch_faults(recorded_->faults->as_set());
  if (checks_each_launch()) line.synchronize("running a graph");
}

cudaGraphExec_t graph::native_handle() const noexcept {
  return recorded_ ? recorded_->executable : nullptr;
}

}  // namespace ndcuda
