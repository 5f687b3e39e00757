#include "recording/recording.hpp"

#include <algorithm>
#include <utility>

#include "base/access_epoch.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "graph/schedule.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/detail/ops/arithmetic.hpp"
#include "ndcuda/error.hpp"
#include "recording/joined_rounds.hpp"
#include "recording/loop_counter.hpp"
#include "recording/replay.hpp"
#include "recording/scheduling.hpp"

namespace ndcuda::detail {
namespace {

template <class Visit>
void for_each_item(recorded_block& block, const Visit& visit) {
  for (recorded_item& each : block) {
    if (auto* const loop = std::get_if<recorded_loop>(&each)) {
      for (recorded_block& part : loop->parts) for_each_item(part, visit);
    }
    visit(each);
  }
}

template <class Op>
node_ptr word_operation(node_ptr a, node_ptr b) {
  return applied<Op, u64, u64>({std::move(a), std::move(b)});
}

}  // namespace

recording::recording(int device, timeline* to_capture)
    : device_(device), captured_line_(to_capture), permit_(device) {
  if (to_capture != nullptr) graph_.emplace(to_capture->handle());
  this_thread_target.capture = this;
  start_hearing_element_access();
}

recording::~recording() {
  close();
  stop_hearing_element_access();
}

void recording::close() noexcept {
  if (is_open()) this_thread_target.capture = nullptr;
  call_.reset();
  graph_.reset();
  permit_.reset();
  levels_.clear();
  replayed_.clear();
}

void recording::check_device(int device) const {
  if (device == device_) return;
  throw capture_error(
      text("capture: it began on GPU ", device_, ", but has work for GPU ", device));
}

recorded_block& recording::open_block() {
  return levels_.empty() ? work_ : levels_.back().loop->parts.front();
}

void recording::keep(kept_statement statement) {
  if (device_count() > 1) {
    common_device shared("assign");
    statement.for_each_storage([&](const storage& each) { shared.add(&each); });
    check_device(shared.value());
  }
  recorded_block& block = open_block();
  if (block.empty() || !std::holds_alternative<statement_run>(block.back()))
    block.emplace_back(std::in_place_type<statement_run>);
  auto& run = std::get<statement_run>(block.back());
  memory.add(run.statements.emplace_back(std::move(statement)), run);
  add_to_graph_if_due();
}

timeline& recording::line_for_work(int device) {
  check_device(device);
  if (!this_thread_target.is_in_call)
    return is_of_loop() ? running_timeline(device) : *captured_line_;
  if (!line_for_calls_) line_for_calls_ = timeline::create(device);
  return *line_for_calls_;
}

void recording::begin_work() {
  if (this_thread_target.is_in_call) {
    call_.emplace(line_for_work(device_).handle());
  } else {
    add_to_graph();
    ++open_submissions_;
  }
}

void recording::end_work(std::span<const storage_use> uses) {
  for (const storage_use& each : uses) memory.add(each);
  if (!this_thread_target.is_in_call) {
    --open_submissions_;
    return;
  }
  memory.add_unseen_reads();
  unique_graph nodes = call_->finish();
  const std::int64_t kernels = kernel_count(nodes.get());
  open_block().emplace_back(recorded_call{std::move(nodes), kernels});
  add_to_graph_if_due();
}

void recording::hand_out_stream() {
  has_handed_out_stream_ = true;
  add_to_graph_if_due();
}

void recording::pause_for(const std::function<void()>& work) {
  if (graph_) graph_->pause();
  permit_.reset();
  const auto resume = [&] {
    permit_.emplace(device_);
    return graph_ ? graph_->resume() : cudaSuccess;
  };
  try {
    work();
  } catch (...) {
    ignore_cuda_error(resume());
    throw;
  }
  check_cuda(resume(), "capture");
}

void recording::open_loop(recorded_loop loop, draw_counts draws) {
  for (const storage_ptr& each : {loop.counter, loop.flag}) {
    if (each) memory.add({each.get(), each->range(), use::write});
  }
  loop.parts.emplace_back();
  recorded_item& added = open_block().emplace_back(std::move(loop));
  levels_.push_back({&std::get<recorded_loop>(added), std::move(draws), {}});
}

void recording::close_loop(bool repeats) {
  const level closed = std::move(levels_.back());
  levels_.pop_back();
  if (!repeats && closed.loop->flag) {
    closed.loop->end = closed.loop->first + 1;
  } else if (!repeats) {
    for (const node_ptr& step : closed.steps) replayed_.erase(step->inputs[0].get());
    recorded_block once = std::move(closed.loop->parts.front());
    open_block().pop_back();
    open_block().splice(open_block().end(), once);
  }
  add_to_graph_if_due();
}

void recording::interrupt_loops(const char* operation, const char* why) {
  if (std::ranges::any_of(levels_, [](const level& each) { return each.loop->flag != nullptr; })) {
    throw capture_error(text(operation, ": not allowed in an nd::iterate_while that is inside ",
                             is_of_loop() ? "another loop's replay" : "nd::capture",
                             ", because it ", why));
  }
  while (!levels_.empty()) close_loop(false);
  if (is_of_loop()) run_program(finish_program(), device_);
}

node_ptr recording::step_leaf(const scalar_bits& value, std::int64_t ahead) {
  level& own = levels_.back();
  node_ptr leaf = varying_node(value, stored_node(step_in(own.loop->counter, ahead)), nullptr);
  replay(leaf);
  return own.steps.emplace_back(std::move(leaf));
}

node_ptr recording::with_earlier_steps(node_ptr draw,
                                       const std::shared_ptr<engine_state>& engine) const {
  for (const level& each : levels_) {
    const auto taken = each.draws.find(engine);
    if (taken == each.draws.end()) continue;
    const node_ptr& step = each.steps.back();
    const node_ptr later_by = word_operation<ops::subtract>(converted_node<u64, i64>(step),
                                                            constant<u64>(step->value[0]));
    draw = word_operation<ops::add>(
        std::move(draw), word_operation<ops::multiply>(later_by, constant<u64>(taken->second)));
  }
  return draw;
}

void recording::merge_within(recorded_block& block) {
  for (auto next = block.begin(); next != block.end();) {
    const auto place = next++;
    if (auto* const run = std::get_if<statement_run>(&*place)) merge_run(*run, memory);
    auto* const loop = std::get_if<recorded_loop>(&*place);
    if (loop == nullptr) continue;
    for (recorded_block& part : loop->parts) merge_within(part);
    std::optional<joined_rounds> joined = join_rounds(*loop);
    if (!joined) continue;
    replay(joined->step);
    loop->first += joined->loop.end;
    block.emplace(place, std::move(joined->loop));
    if (loop->rounds() == 0) block.erase(place);
  }
}

void recording::schedule() {
  const unwatched_scope unwatched;
  const device_guard on(device_);
  memory.close_statements();
  merge_within(work_);
  std::vector<statement_run*> runs;
  for_each_item(work_, [&](recorded_item& each) {
    if (auto* const run = std::get_if<statement_run>(&each)) runs.push_back(run);
  });
  schedule_runs(runs, memory);
  for_each_item(work_, [&](recorded_item& each) {
    if (auto* const loop = std::get_if<recorded_loop>(&each))
      loop->is_counter_read = memory.is_read(*loop->counter);
  });
}

void recording::add_to_graph() {
  if (work_.empty()) return;
  try {
    schedule();
    kernels_ += add_nodes(work_, *graph_, device_);
  } catch (...) {
    failure_ = std::current_exception();
  }
  work_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

void recording::add_to_graph_if_due() {
  if (levels_.empty() && (has_handed_out_stream_ || open_submissions_ > 0)) add_to_graph();
}

unique_graph recording::finish_graph() {
  if (failure_) std::rethrow_exception(failure_);
  add_to_graph();
  unique_graph nodes = graph_->finish();
  close();
  kernels_ += kernel_count(nodes.get());
  return nodes;
}

recorded_program recording::finish_program() {
  try {
    schedule();
  } catch (...) {
    close();
    throw;
  }
  close();
  return {std::move(work_), memory.uses(), memory.storages()};
}

bool is_replayed(const node& leaf) {
  const recording* const open = this_thread_target.capture;
  return open != nullptr && open->replays(leaf);
}

bool keep_statement(std::span<const assignment> statement, memory_kind where) {
  recording* const open = this_thread_target.capture;
  if (open == nullptr || !runs_on_gpu(where)) return false;
  check_statement(statement);
  kept_statement kept;
  for (const assignment& part : statement) {
    if (element_count(part.destination.shape) > 0) kept.assignments.emplace_back(part);
  }
  if (!kept.assignments.empty()) open->keep(std::move(kept));
  return true;
}

bool keep_statement(const node_ptr& effect, memory_kind where) {
  recording* const open = this_thread_target.capture;
  if (open == nullptr || !runs_on_gpu(where)) return false;
  open->keep({{}, effect});
  return true;
}

timeline& recording_timeline(int device) {
  return this_thread_target.capture->line_for_work(device);
}

void pause_recording_for(const std::function<void()>& work) {
  this_thread_target.capture->pause_for(work);
}

}  // namespace ndcuda::detail
