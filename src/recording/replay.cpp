#include "recording/replay.hpp"

#include <memory>
#include <vector>

#include "base/counters.hpp"
#include "cuda/device.hpp"
#include "cuda/stream_calls.hpp"
#include "ordering/retirement.hpp"
#include "profile/trace.hpp"
#include "recording/graph_sink.hpp"
#include "recording/loop_counter.hpp"
#include "recording/replay_prices.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda::detail {
namespace {

class stream_sink final : public launch_sink {
 public:
  explicit stream_sink(const timeline& line) : launch_sink(line.device()), stream_(line.handle()) {}

  /// These must outlast their launches.
  std::vector<std::shared_ptr<CUgraphExec_st>> launched;

 private:
  void launch(cudaGraph_t nodes, std::int64_t times, std::int64_t kernels) {
    const auto& executable = launched.emplace_back(instantiate(nodes));
    for (std::int64_t i = 0; i < times; ++i) launch_graph(executable.get(), stream_, "iterate");
    counters.launches.add(times * kernels);
  }

  void add_launch(const recorded_launch& each) override {
    each.kernel.run(stream_, arguments_of(each));
  }

  void add_call(const recorded_call& call) override { launch(call.nodes.get(), 1, call.kernels); }

  template <class Fill>
  void launch_as_graph(std::int64_t launches, const Fill& fill) {
    std::int64_t kernels = 0;
    unique_graph nodes;
    {
      const capture_permit permit(device());
      const auto stream = timeline::create(device());
      stream_capture graph(stream->handle());
      graph_sink sink(static_cast<const launch_sink*>(this), graph, static_cast<double>(launches));
      fill(sink);
      sink.join();
      nodes = graph.finish();
      kernels = sink.own_kernels + sink.inner_kernels;
    }
    launch(nodes.get(), launches, kernels);
  }

  void add_loop(const recorded_loop& loop) override {
    if (loop.flag) return launch_as_graph(1, [&](graph_sink& sink) { sink.add_loop(loop); });
    if (loop.is_counter_read) add_own(counter_start(loop));
    const std::int64_t rounds = loop.rounds();
    const std::int64_t copies = rounds_per_graph(loop);
    if (copies == 0) return add_rounds(loop, rounds);
    // The odd rounds come first, to keep the GPU busy while the graph is made.
    const std::int64_t odd = rounds % copies;
    add_rounds(loop, odd);
    if (odd > 0) count_rounds(loop, odd);
    launch_as_graph(rounds / copies, [&](graph_sink& sink) {
      sink.add_rounds(loop, copies);
      sink.count_rounds(loop, copies);
    });
  }

  cudaStream_t stream_;
};

}  // namespace

void run_program(const recorded_program& program, int device) {
  const unwatched_scope unwatched;
  const trace_range traced("iterate: replay");
  const device_guard on(device);
  timeline& line = running_timeline(device);
  stream_sink sink(line);
  submit(line, program.uses, [&] { sink.add_block(program.work); });
  for (auto& each : sink.launched)
    retire(std::move(each), {{line.shared_from_this(), line.advance()}});
}

std::int64_t add_nodes(const recorded_block& work, stream_capture& graph, int device) {
  const device_guard on(device);
  graph_sink sink(device, graph, graph_sink::expected_launches);
  sink.add_block(work);
  sink.join();
  return sink.inner_kernels;
}

std::int64_t kernels_in(const recorded_block& work) {
  std::int64_t kernels = 0;
  for (const recorded_item& each : work) {
    if (const auto* const run = std::get_if<statement_run>(&each)) {
      kernels += std::ssize(run->launches);
    } else if (const auto* const call = std::get_if<recorded_call>(&each)) {
      kernels += call->kernels;
    } else if (const auto& loop = std::get<recorded_loop>(each); !loop.flag) {
      kernels += loop.rounds() * kernels_in(loop.parts.front());
    }
  }
  return kernels;
}

}  // namespace ndcuda::detail
