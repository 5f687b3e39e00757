// CUDA's graphs and stream captures, whose calls differ between versions.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace ndcuda::detail {

struct graph_deleter {
  void operator()(cudaGraph_t nodes) const noexcept;
};
using unique_graph = std::unique_ptr<CUgraph_st, graph_deleter>;
using graph_nodes = std::vector<cudaGraphNode_t>;

/// On the current GPU. Destroying one that has branches waits for its launches.
std::shared_ptr<CUgraphExec_st> instantiate(cudaGraph_t nodes);

/// Those of the graph itself, and not of the graphs in its nodes.
std::int64_t kernel_count(cudaGraph_t nodes);

/// Turns what is queued on a stream into nodes. The thread must hold a `capture_permit`.
class stream_capture {
 public:
  /// `body` is a conditional node's graph. Without one it makes a new graph.
  explicit stream_capture(cudaStream_t on, cudaGraph_t body = nullptr);
  stream_capture(const stream_capture&) = delete;
  stream_capture& operator=(const stream_capture&) = delete;
  ~stream_capture();

  /// Gives the graph if it is a new one.
  unique_graph finish();

  /// For CUDA calls that no capture survives. Nothing else may come between the two.
  void pause();
  cudaError_t resume() noexcept;

  cudaStream_t stream() const { return stream_; }

  /// The nodes that the stream's next one will follow.
  graph_nodes last_nodes() const;
  void follow(graph_nodes nodes);

  // These add a node after the last ones, and make it the last.

  void add_child(cudaGraph_t child);
  /// Gives the graph that runs while, or if, a kernel has set `condition`.
  cudaGraph_t add_conditional(cudaGraphConditionalHandle condition,
                              cudaGraphConditionalNodeType type);

  cudaGraphConditionalHandle new_condition();

 private:
  cudaGraph_t find_last_nodes(graph_nodes* last) const;
  cudaError_t end(unique_graph& made) noexcept;

  cudaStream_t stream_;
  bool makes_graph_;
  bool is_active_ = true;
  unique_graph paused_;
  graph_nodes last_before_pause_;
};

}  // namespace ndcuda::detail
