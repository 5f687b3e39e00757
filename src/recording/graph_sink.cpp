#include "recording/graph_sink.hpp"

#include <algorithm>
#include <array>

#include "graph/job.hpp"
#include "recording/loop_counter.hpp"
#include "recording/replay_prices.hpp"

namespace ndcuda::detail {

void graph_sink::join() {
  if (nodes_.empty()) return;
  graph_.follow(nodes_of(tracker_.ends()));
  tracker_ = {};
  nodes_.clear();
}

void graph_sink::add_loop(const recorded_loop& loop) {
  if (loop.flag) return add_tested_loop(loop);
  const std::int64_t rounds = loop.rounds();
  const std::int64_t copies = rounds_per_turn(loop, runs_);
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

graph_nodes graph_sink::nodes_of(const std::vector<int>& numbers) const {
  graph_nodes found;
  found.reserve(numbers.size());
  for (const int number : numbers) found.push_back(item(nodes_, number));
  return found;
}

void graph_sink::add_launch(const recorded_launch& launch) {
  const std::vector<int> before = tracker_.add(launch.uses);
  const bool follows_last = before.size() == 1 && before[0] + 1 == std::ssize(nodes_);
  if (!follows_last) graph_.follow(before.empty() ? start_ : nodes_of(before));
  launch.kernel.record(graph_.stream(), arguments_of(launch));
  nodes_.push_back(graph_.last_nodes().at(0));
  ++own_kernels;
}

void graph_sink::add_call(const recorded_call& call) {
  join();
  graph_.add_child(call.nodes.get());
  start_ = graph_.last_nodes();
  inner_kernels += call.kernels;
}

std::int64_t graph_sink::add_conditional(cudaGraphConditionalHandle condition,
                                         cudaGraphConditionalNodeType type, double turns,
                                         const std::function<void(graph_sink&)>& fill) {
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

void graph_sink::add_tested_loop(const recorded_loop& loop) {
  const std::array again = {graph_.new_condition()};
  add_own(counter_start(loop, {again, loop.end}));
  add_conditional(again[0], cudaGraphCondTypeWhile,
                  std::min(static_cast<double>(loop.end - loop.first), expected_launches),
                  [&](graph_sink& body) { body.add_parts(loop, loop.parts.begin(), again[0]); });
}

void graph_sink::add_parts(const recorded_loop& loop,
                           std::list<recorded_block>::const_iterator part,
                           cudaGraphConditionalHandle again) {
  add_block(*part);
  if (++part == loop.parts.end()) return add_own(counter_advance(loop, 1, {{&again, 1}, loop.end}));
  const std::array both = {again, graph_.new_condition()};
  add_own(counter_advance(loop, 1, {both, loop.end}));
  add_conditional(both[1], cudaGraphCondTypeIf, 1,
                  [&](graph_sink& body) { body.add_parts(loop, part, again); });
}

}  // namespace ndcuda::detail
