#include "recording/replay.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <optional>

#include "base/counters.hpp"
#include "cuda/device.hpp"
#include "cuda/stream_calls.hpp"
#include "graph/job.hpp"
#include "ordering/retirement.hpp"
#include "profile/trace.hpp"
#include "recording/loop_counter.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda::detail {
namespace {

// In microseconds, measured on Hopper with small kernels. Only their ratios matter.
constexpr double price_of_graph = 25;        // making one, and launching it for the first time
constexpr double price_of_node = 4;          // the same for each of its nodes
constexpr double price_of_conditional = 30;  // the same for a conditional node
constexpr double price_of_launch = 3.5;      // what a launch takes beyond a node's time
constexpr double price_of_relaunch = 2;      // between two launches of a graph
constexpr double price_of_turn = 4.5;        // each test of a conditional node

// A graph from `capture` is made in order to be launched many times.
constexpr double expected_launches = 100;

std::int64_t rounds_of(const recorded_loop& loop) {
  return (loop.end - loop.first) / loop.steps_in_part;
}

/// About what a block takes in a graph.
double nodes_in(const recorded_block& block) {
  double nodes = 0;
  for (const recorded_item& each : block) {
    if (const auto* const run = std::get_if<statement_run>(&each)) {
      nodes += static_cast<double>(run->launches.size());
    } else if (const auto* const call = std::get_if<recorded_call>(&each)) {
      nodes += static_cast<double>(call->kernels + 1);
    } else {
      nodes += price_of_conditional / price_of_node +
               8 * nodes_in(std::get<recorded_loop>(each).parts.front());
    }
  }
  return nodes;
}

/// How many rounds to lay end to end, so that `price(copies)` is least.
template <class Price>
std::int64_t cheapest_copies(const recorded_loop& loop, const Price& price) {
  std::int64_t best = 1;
  const std::int64_t most = std::min(rounds_of(loop), most_steps_ahead / loop.steps_in_part);
  for (std::int64_t copies = 2; copies <= most; ++copies) {
    if (price(copies) < price(best)) best = copies;
  }
  return best;
}

/// Where launches go, in the order of the program.
class launch_sink {
 public:
  launch_sink(const launch_sink&) = delete;
  launch_sink& operator=(const launch_sink&) = delete;
  virtual ~launch_sink() = default;

  void add_block(const recorded_block& block) {
    for (const recorded_item& each : block) {
      if (const auto* const run = std::get_if<statement_run>(&each)) {
        for (const recorded_launch& launch : run->launches) add_launch(launch);
      } else if (const auto* const call = std::get_if<recorded_call>(&each)) {
        add_call(*call);
      } else {
        add_loop(std::get<recorded_loop>(each));
      }
    }
  }

  /// Lays rounds end to end, from the counter's present step, and does not move the counter.
  void add_rounds(const recorded_loop& loop, std::int64_t rounds) {
    for (std::int64_t round = 0; round < rounds; ++round) {
      leads_.push_back({loop.counter.get(), round * loop.steps_in_part});
      add_block(loop.parts.front());
      leads_.pop_back();
    }
  }

  void count_rounds(const recorded_loop& loop, std::int64_t rounds) {
    if (loop.is_counter_read) add_own(counter_advance(loop, rounds * loop.steps_in_part));
  }

  /// The launch is kept for as long as this sink.
  void add_own(recorded_launch launch) { add_launch(own_.emplace_back(std::move(launch))); }

 protected:
  explicit launch_sink(int device) : device_(device) {}
  explicit launch_sink(const launch_sink* outer) : device_(outer->device_), leads_(outer->leads_) {}

  virtual void add_launch(const recorded_launch& launch) = 0;
  virtual void add_call(const recorded_call& call) = 0;
  virtual void add_loop(const recorded_loop& loop) = 0;

  int device() const { return device_; }

  /// They last until the next call.
  const std::uint64_t* arguments_of(const recorded_launch& launch) {
    arguments_ = launch.arguments;
    for (const lead& each : leads_) {
      const auto is_counter = [&](const element_use& use) {
        return use.bytes.memory == each.counter;
      };
      if (each.steps != 0 && std::ranges::any_of(launch.uses, is_counter))
        move_ahead(*each.counter, each.steps, arguments_);
    }
    return arguments_.data();
  }

 private:
  /// How far the launches at hand are ahead of a loop's counter.
  struct lead {
    const storage* counter;
    std::int64_t steps;
  };

  int device_;
  std::vector<lead> leads_;
  std::vector<std::uint64_t> arguments_;
  std::deque<recorded_launch> own_;
};

class graph_sink final : public launch_sink {
 public:
  /// `runs` is how often the graph is expected to.
  template <class Place>
  graph_sink(Place place, stream_capture& graph, double runs)
      : launch_sink(place), graph_(graph), runs_(runs), start_(graph.last_nodes()) {}

  /// Makes whatever comes next follow all that has been added.
  void join() {
    if (nodes_.empty()) return;
    graph_.follow(nodes_of(tracker_.ends()));
    tracker_ = {};
    nodes_.clear();
  }

  /// The kernels that are sure to run: as nodes of this graph, and inside its nodes.
  std::int64_t own_kernels = 0;
  std::int64_t inner_kernels = 0;

  void add_loop(const recorded_loop& loop) override {
    if (loop.flag) return add_tested_loop(loop);
    const std::int64_t rounds = rounds_of(loop);
    const double nodes = nodes_in(loop.parts.front());
    const std::int64_t copies = cheapest_copies(loop, [&](std::int64_t tried) {
      const std::int64_t turns = rounds / tried;
      const double making = static_cast<double>(tried + rounds % tried) * nodes * price_of_node;
      if (tried == rounds) return making;
      return making + price_of_conditional + runs_ * static_cast<double>(turns + 1) * price_of_turn;
    });
    if (copies == rounds) {
      if (loop.is_counter_read) add_own(counter_start(loop));
      return add_rounds(loop, rounds);
    }
    const std::int64_t turns = rounds / copies;
    const std::array again = {graph_.new_condition()};
    const loop_test test = {again, loop.first + turns * copies * loop.steps_in_part};
    add_own(counter_start(loop, test));
    inner_kernels += turns * add_conditional(again[0], cudaGraphCondTypeWhile,
                                             static_cast<double>(turns), [&](graph_sink& body) {
                                               body.add_rounds(loop, copies);
                                               body.add_own(counter_advance(
                                                   loop, copies * loop.steps_in_part, test));
                                             });
    add_rounds(loop, rounds % copies);
  }

 private:
  graph_nodes nodes_of(const std::vector<int>& numbers) const {
    graph_nodes found;
    found.reserve(numbers.size());
    for (const int number : numbers) found.push_back(item(nodes_, number));
    return found;
  }

  void add_launch(const recorded_launch& launch) override {
    const std::vector<int> before = tracker_.add(launch.uses);
    graph_.follow(before.empty() ? start_ : nodes_of(before));
    launch.kernel.record(graph_.stream(), arguments_of(launch));
    nodes_.push_back(graph_.last_nodes().at(0));
    ++own_kernels;
  }

  void add_call(const recorded_call& call) override {
    join();
    graph_.add_child(call.nodes.get());
    start_ = graph_.last_nodes();
    inner_kernels += call.kernels;
  }

  /// Gives the kernels of one turn.
  template <class Fill>
  std::int64_t add_conditional(cudaGraphConditionalHandle condition,
                               cudaGraphConditionalNodeType type, double turns, const Fill& fill) {
    join();
    const auto stream = timeline::create(device());
    stream_capture inside(stream->handle(), graph_.add_conditional(condition, type));
    start_ = graph_.last_nodes();
    graph_sink body(static_cast<const launch_sink*>(this), inside, runs_ * turns);
    fill(body);
    body.join();
    inside.finish();
    return body.own_kernels + body.inner_kernels;
  }

  void add_tested_loop(const recorded_loop& loop) {
    const std::array again = {graph_.new_condition()};
    add_own(counter_start(loop, {again, loop.end}));
    add_conditional(again[0], cudaGraphCondTypeWhile,
                    std::min(static_cast<double>(loop.end - loop.first), expected_launches),
                    [&](graph_sink& body) { body.add_parts(loop, loop.parts.begin(), again[0]); });
  }

  /// Each later part is inside a node that runs only if the loop goes on.
  void add_parts(const recorded_loop& loop, std::list<recorded_block>::const_iterator part,
                 cudaGraphConditionalHandle again) {
    add_block(*part);
    if (++part == loop.parts.end())
      return add_own(counter_advance(loop, 1, {{&again, 1}, loop.end}));
    const std::array both = {again, graph_.new_condition()};
    add_own(counter_advance(loop, 1, {both, loop.end}));
    add_conditional(both[1], cudaGraphCondTypeIf, 1,
                    [&](graph_sink& body) { body.add_parts(loop, part, again); });
  }

  stream_capture& graph_;
  double runs_;
  graph_nodes start_;  // what the tracker's first launches follow
  dependency_tracker tracker_;
  graph_nodes nodes_;  // by the tracker's numbers
};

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
    const std::int64_t rounds = rounds_of(loop);
    const recorded_block& round = loop.parts.front();
    const double nodes = nodes_in(round);
    // Anything but statements would be made into a graph again at each round.
    const auto is_run = [](const recorded_item& each) {
      return std::holds_alternative<statement_run>(each);
    };
    const double price_of_round = std::ranges::all_of(round, is_run)
                                      ? nodes * price_of_launch
                                      : price_of_graph + nodes * price_of_node;
    const auto price = [&](std::int64_t copies) {
      const std::int64_t launches = rounds / copies;
      return price_of_graph + static_cast<double>(copies) * nodes * price_of_node +
             static_cast<double>(launches) * price_of_relaunch +
             static_cast<double>(rounds % copies) * price_of_round;
    };
    const std::int64_t copies = cheapest_copies(loop, price);
    const bool pays = price(copies) < static_cast<double>(rounds) * price_of_round ||
                      rounds * loop.steps_in_part > most_steps_ahead;
    // The odd rounds come first, to keep the GPU busy while the graph is made.
    const std::int64_t odd = pays ? rounds % copies : rounds;
    add_rounds(loop, odd);
    if (!pays) return;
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
  graph_sink sink(device, graph, expected_launches);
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
      kernels += rounds_of(loop) * kernels_in(loop.parts.front());
    }
  }
  return kernels;
}

}  // namespace ndcuda::detail
