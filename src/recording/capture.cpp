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
struct graph_deleter {
  void operator()(cudaGraph_t nodes) const noexcept { ignore_cuda_error(cudaGraphDestroy(nodes)); }
  void operator()(cudaGraphExec_t executable) const noexcept {
    ignore_cuda_error(cudaGraphExecDestroy(executable));  // CUDA lets queued replays finish
  }
};

namespace {

using unique_graph = std::unique_ptr<CUgraph_st, graph_deleter>;

/// Sends this thread's work to a private capturing stream, until `finish` or its own end.
class capture_scope {
 public:
  capture_scope(int device, recording& log) : permit_(device), line_(timeline::create(device)) {
    // Relaxed, because statements compile, load and allocate as they are recorded.
    check_cuda(cudaStreamBeginCapture(line_->handle(), cudaStreamCaptureModeRelaxed), "capture");
    this_thread_target.captured = line_.get();
    this_thread_target.capture = &log;
  }
  capture_scope(const capture_scope&) = delete;
  capture_scope& operator=(const capture_scope&) = delete;

  ~capture_scope() {
    unique_graph abandoned;
    if (is_capturing()) ignore_cuda_error(end(abandoned));
  }

  std::shared_ptr<const fault_lease> faults() const { return line_->lease(); }

  unique_graph finish() {
    unique_graph nodes;
    check_cuda(end(nodes), "capture: a CUDA call inside it could not be recorded");
    return nodes;
  }

 private:
  cudaError_t end(unique_graph& result) noexcept {
    this_thread_target.captured = nullptr;
    this_thread_target.capture = nullptr;
    cudaGraph_t nodes = nullptr;
    const cudaError_t status = cudaStreamEndCapture(line_->handle(), &nodes);
    result.reset(nodes);
    return status;
  }

  capture_permit permit_;
  std::shared_ptr<timeline> line_;
};

std::int64_t kernel_count(cudaGraph_t recorded) {
  std::size_t count = 0;
  check_cuda(cudaGraphGetNodes(recorded, nullptr, &count), "capture");
  if (count == 0) return 0;
  std::vector<cudaGraphNode_t> nodes(count);
  check_cuda(cudaGraphGetNodes(recorded, nodes.data(), &count), "capture");
  return std::ranges::count_if(nodes, [](cudaGraphNode_t each) {
    cudaGraphNodeType type{};
    check_cuda(cudaGraphNodeGetType(each, &type), "capture");
    return type == cudaGraphNodeTypeKernel;
  });
}

}  // namespace

struct shared_storage {
  bool is_replaced() const { return memory->replacements() != replacements; }

  storage_ptr memory;
  int replacements;  // when the capture ended
};

struct recorded_graph {
  ~recorded_graph() {
    const device_guard on(device);
    executable.reset();
  }

  int device = 0;
  std::int64_t kernels = 0;
  std::vector<shared_storage> storages;
  std::vector<storage_use> uses;
  recorded_writes writes;
  std::unique_ptr<CUgraphExec_st, graph_deleter> executable;
  std::shared_ptr<const fault_lease> faults;  // null if it checks no index
  std::vector<std::shared_ptr<replay_input>> inputs;
  mutable std::mutex inputs_mutex;  // keeps another thread's refresh from coming before the replay
};

graph capture_call(void (*call)(void*), void* callable) {
  refuse_in_capture("capture", "would nest");
  const trace_range traced("capture", trace_range::kind::user_code);
  auto recorded = std::make_shared<recorded_graph>();
  recorded->device = current_device();
  recording log;
  try {
    capture_scope scope(recorded->device, log);
    call(callable);
    const unique_graph nodes = scope.finish();
    recorded->faults = scope.faults();
    log.rebindings.check([&](const storage& memory) { return log.uses_earlier(memory); });
    recorded->kernels = kernel_count(nodes.get());
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaGraphInstantiate(&executable, nodes.get(), 0), "capture");
    recorded->executable.reset(executable);
  } catch (...) {
    log.rebindings.undo();
    throw;
  }
  recorded->uses = log.uses();
  recorded->writes = std::move(log.writes);
  for (const storage_ptr& memory : log.storages())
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
  return recorded_ ? recorded_->executable.get() : nullptr;
}

}  // namespace ndcuda
