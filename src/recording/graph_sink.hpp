// Puts scheduled work into a graph, with only the edges that it needs.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <vector>

#include "recording/launch_sink.hpp"

namespace ndcuda::detail {

class graph_sink final : public launch_sink {
 public:
  /// A graph from `capture` is made in order to be launched many times.
  static constexpr double expected_launches = 100;

  /// `place` is a device, or the sink that takes this graph. `runs` is how often it is expected to.
  template <class Place>
  graph_sink(Place place, stream_capture& graph, double runs)
      : launch_sink(place), graph_(graph), runs_(runs), start_(graph.last_nodes()) {}

  /// Makes whatever comes next follow all that has been added.
  void join();

  void add_loop(const recorded_loop& loop) override;

  /// The kernels that are sure to run: as nodes of this graph, and inside its nodes.
  std::int64_t own_kernels = 0;
  std::int64_t inner_kernels = 0;

 private:
  graph_nodes nodes_of(const std::vector<int>& numbers) const;
  void add_launch(const recorded_launch& launch) override;
  void add_call(const recorded_call& call) override;

  /// Gives the kernels of one turn.
  std::int64_t add_conditional(cudaGraphConditionalHandle condition,
                               cudaGraphConditionalNodeType type, double turns,
                               const std::function<void(graph_sink&)>& fill);

  void add_tested_loop(const recorded_loop& loop);

  /// Each later part is inside a node that runs only if the loop goes on.
  void add_parts(const recorded_loop& loop, std::list<recorded_block>::const_iterator part,
                 cudaGraphConditionalHandle again);

  stream_capture& graph_;
  double runs_;
  graph_nodes start_;  // what the tracker's first launches follow
  dependency_tracker tracker_;
  graph_nodes nodes_;  // by the tracker's numbers
};

}  // namespace ndcuda::detail
