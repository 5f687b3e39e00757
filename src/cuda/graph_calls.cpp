#include "cuda/graph_calls.hpp"

#include <algorithm>
#include <tuple>

#include "cuda/device.hpp"

namespace ndcuda::detail {
namespace {

// Relaxed, because statements compile, load and allocate as they are recorded.
constexpr cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeRelaxed;
constexpr const char* making_a_graph = "making a graph";
constexpr const char* ending_a_capture = "capture: a CUDA call inside it could not be recorded";

}  // namespace

void graph_deleter::operator()(cudaGraph_t nodes) const noexcept {
  ignore_cuda_error(cudaGraphDestroy(nodes));
}

std::shared_ptr<CUgraphExec_st> instantiate(cudaGraph_t nodes) {
  const int device = current_device();
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiate(&executable, nodes, 0), making_a_graph);
  return {executable, [device](cudaGraphExec_t done) {
            const device_guard on(device);
            ignore_cuda_error(cudaGraphExecDestroy(done));
          }};
}

std::int64_t kernel_count(cudaGraph_t nodes) {
  std::size_t count = 0;
  check_cuda(cudaGraphGetNodes(nodes, nullptr, &count), making_a_graph);
  if (count == 0) return 0;
  graph_nodes all(count);
  check_cuda(cudaGraphGetNodes(nodes, all.data(), &count), making_a_graph);
  return std::ranges::count_if(all, [](cudaGraphNode_t each) {
    cudaGraphNodeType type{};
    check_cuda(cudaGraphNodeGetType(each, &type), making_a_graph);
    return type == cudaGraphNodeTypeKernel;
  });
}

stream_capture::stream_capture(cudaStream_t on, cudaGraph_t body)
    : stream_(on), makes_graph_(body == nullptr) {
  check_cuda(makes_graph_
                 ? cudaStreamBeginCapture(on, capture_mode)
                 : cudaStreamBeginCaptureToGraph(on, body, nullptr, nullptr, 0, capture_mode),
             making_a_graph);
}

stream_capture::~stream_capture() {
  unique_graph abandoned;
  if (is_active_) ignore_cuda_error(end(abandoned));
}

cudaError_t stream_capture::end(unique_graph& made) noexcept {
  is_active_ = false;
  cudaGraph_t nodes = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream_, &nodes);
  if (makes_graph_) made.reset(nodes);
  return status;
}

unique_graph stream_capture::finish() {
  unique_graph made;
  check_cuda(end(made), ending_a_capture);
  return made;
}

void stream_capture::pause() {
  last_before_pause_ = last_nodes();
  paused_ = finish();
}

cudaError_t stream_capture::resume() noexcept {
  const cudaError_t status =
      cudaStreamBeginCaptureToGraph(stream_, paused_.get(), last_before_pause_.data(), nullptr,
                                    last_before_pause_.size(), capture_mode);
  is_active_ = status == cudaSuccess;
  if (is_active_) std::ignore = paused_.release();  // the capture's end gives it back
  return status;
}

cudaGraph_t stream_capture::find_last_nodes(graph_nodes* last) const {
  cudaStreamCaptureStatus status{};
  cudaGraph_t nodes = nullptr;
  const cudaGraphNode_t* first = nullptr;
  std::size_t count = 0;
#if CUDART_VERSION >= 13000
  check_cuda(cudaStreamGetCaptureInfo(stream_, &status, nullptr, &nodes, &first, nullptr, &count),
             ending_a_capture);
#else
  check_cuda(cudaStreamGetCaptureInfo(stream_, &status, nullptr, &nodes, &first, &count),
             ending_a_capture);
#endif
  if (status != cudaStreamCaptureStatusActive)
    throw_cuda_error(cudaErrorStreamCaptureInvalidated, ending_a_capture);
  last->assign(first, first + count);
  return nodes;
}

graph_nodes stream_capture::last_nodes() const {
  graph_nodes last;
  find_last_nodes(&last);
  return last;
}

void stream_capture::follow(graph_nodes nodes) {
#if CUDART_VERSION >= 13000
  check_cuda(cudaStreamUpdateCaptureDependencies(stream_, nodes.data(), nullptr, nodes.size(),
                                                 cudaStreamSetCaptureDependencies),
             making_a_graph);
#else
  check_cuda(cudaStreamUpdateCaptureDependencies(stream_, nodes.data(), nodes.size(),
                                                 cudaStreamSetCaptureDependencies),
             making_a_graph);
#endif
}

void stream_capture::add_child(cudaGraph_t child) {
  graph_nodes last;
  cudaGraph_t nodes = find_last_nodes(&last);
  cudaGraphNode_t added = nullptr;
  check_cuda(cudaGraphAddChildGraphNode(&added, nodes, last.data(), last.size(), child),
             making_a_graph);
  follow({added});
}

cudaGraphConditionalHandle stream_capture::new_condition() {
  graph_nodes last;
  cudaGraphConditionalHandle condition = 0;
  check_cuda(cudaGraphConditionalHandleCreate(&condition, find_last_nodes(&last), 0, 0),
             making_a_graph);
  return condition;
}

cudaGraph_t stream_capture::add_conditional(cudaGraphConditionalHandle condition,
                                            cudaGraphConditionalNodeType type) {
  graph_nodes last;
  cudaGraph_t nodes = find_last_nodes(&last);
  cudaGraphNodeParams wanted{};
  wanted.type = cudaGraphNodeTypeConditional;
  wanted.conditional.handle = condition;
  wanted.conditional.type = type;
  wanted.conditional.size = 1;
  cudaGraphNode_t added = nullptr;
#if CUDART_VERSION >= 13000
  check_cuda(cudaGraphAddNode(&added, nodes, last.data(), nullptr, last.size(), &wanted),
             making_a_graph);
#else
  check_cuda(cudaGraphAddNode(&added, nodes, last.data(), last.size(), &wanted), making_a_graph);
#endif
  follow({added});
  return wanted.conditional.phGraph_out[0];
}

}  // namespace ndcuda::detail
