// A loop whose end the GPU finds. Its step is the body and then the condition for the next step,
// which the last step that `max_steps` allows goes without.
#include <algorithm>
#include <deque>
#include <iterator>
#include <limits>
#include <optional>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/iterate.hpp"
#include "profile/trace.hpp"
#include "recording/loop_counter.hpp"
#include "recording/recording.hpp"
#include "recording/replay.hpp"
#include "recording/stepper.hpp"

namespace ndcuda {
namespace detail {
namespace {

// A `steps_taken` holds this, or the count, or inside another loop the count's complement.
constexpr std::int64_t unknown_steps = std::numeric_limits<std::int64_t>::min();

template <class T>
T read_unwatched(const node_ptr& value, memory_kind where) {
  const unwatched_scope unwatched;
  T item{};
  read_item(value, where, &item);
  return item;
}

/// The loops around this one hear only its first step, since the data decide how many follow.
class outer_loops {
 public:
  outer_loops() = default;
  outer_loops(const outer_loops&) = delete;
  outer_loops& operator=(const outer_loops&) = delete;
  ~outer_loops() {
    if (are_deaf_) step_watch::for_each([](step_watch& each) { each.deafen(-1); });
  }

  void end_step() {
    if (!are_deaf_) step_watch::for_each([](step_watch& each) { each.deafen(1); });
    are_deaf_ = true;
  }

 private:
  bool are_deaf_ = false;
};

class while_loop {
 public:
  while_loop(const step_function<loop_condition>& condition, const step_function<void>& body,
             std::int64_t max_steps)
      : condition_(condition),
        body_(body),
        max_steps_(max_steps),
        is_nested_(this_thread_target.watch != nullptr || is_capturing()),
        steps_({.call = "iterate_while",
                .checks = checks_loops() && !is_capturing(),
                .copies_moves = is_nested_}) {}

  std::int64_t run() {
    const loop_condition first = condition_(steps_.watched_number(0));
    if (is_capturing() && runs_on_gpu(first.where)) {
      record_whole(first);
      return unknown_steps;
    }
    test(first);
    run_steps();
    if (!is_nested_) return steps_.next;
    tell_outer_loops();
    return ~steps_.next;
  }

 private:
  /// In a recording the answer goes into the flag.
  void test(const loop_condition& tested) {
    const described_call call(tested.value);
    if (!runs_on_gpu(tested.where)) note_obstacle("its condition is tested on the CPU");
    if (runs_on_gpu(tested.where) && is_capturing()) {
      execute(std::array{assignment{flag_in(flag_), tested.value}}, memory_kind::device);
    } else {
      goes_on_ = read_unwatched<bool>(tested.value, tested.where);
    }
  }

  /// `number` makes the leaf of the step that is so far ahead of this one.
  template <class Number>
  void take_step(const Number& number) {
    body_(number(0));
    if (steps_.next + 1 < max_steps_) test(condition_(number(1)));
  }

  void watch_step(const std::function<node_ptr(std::int64_t)>& number) {
    steps_.watch([&] { take_step(number); },
                 steps_.next + 1 < max_steps_ ? likeness::whole : likeness::start);
    outer_.end_step();
    has_saved_ = has_saved_ || steps_.last().saves_expression;
  }

  void run_steps() {
    while (goes_on_ && steps_.next < max_steps_) {
      if (!steps_.watches() || (has_replayed_ && !is_nested_)) {
        take_step([&](std::int64_t ahead) { return stepper::plain_number(steps_.next + ahead); });
        ++steps_.next;
      } else if (steps_.is_settled() && max_steps_ - steps_.next > 2 * steps_.last().period) {
        replay();
      } else {
        watch_step([&](std::int64_t ahead) { return steps_.watched_number(steps_.next + ahead); });
      }
    }
  }

  /// Records the next step, which is sure to be taken, and runs it. Gives what it has recorded,
  /// as a loop of that one step, if that can be repeated.
  std::optional<recorded_program> record_and_run_step(int device) {
    recording log(device);
    log.open_loop({.first = steps_.next, .end = steps_.next + 1, .counter = counter_},
                  steps_.last().draws);
    try {
      watch_step([&](std::int64_t ahead) {
        return log.is_open() ? log.step_leaf(steps_.bits_of(steps_.next + ahead), ahead)
                             : steps_.watched_number(steps_.next + ahead);
      });
    } catch (...) {
      if (log.is_open()) {
        log.close_loop(false);
        run_program(log.finish_program(), device);
      }
      throw;
    }
    if (!log.is_open()) return std::nullopt;
    log.close_loop(true);
    recorded_program step = log.finish_program();
    run_program(step, device);
    goes_on_ = read_unwatched<bool>(stored_node(flag_in(flag_)), memory_kind::device);
    return step;
  }

  /// Replays up to the last step that `max_steps` allows.
  void replay() {
    const int device = *steps_.last().device;
    const std::int64_t period = steps_.last().period;
    counter_ = new_counter(device);
    flag_ = new_flag(device);
    recorded_loop loop = {.end = max_steps_ - 1, .counter = counter_, .flag = flag_};
    recorded_program whole;
    std::deque<rebinding_log> since_step;
    steps_.is_recording = true;
    while (std::ssize(loop.parts) < period) {
      since_step.emplace_back();
      std::optional<recorded_program> step = record_and_run_step(device);
      if (!step || !goes_on_ || !steps_.watches()) return;
      loop.parts.splice(loop.parts.end(), std::get<recorded_loop>(step->work.front()).parts);
      std::ranges::copy(step->uses, std::back_inserter(whole.uses));
      // A handle would make the next step's moves copy.
      for (const storage_ptr& each : step->storages)
        whole.storages.push_back(each->shared_from_this());
    }
    if (!since_step.front().changes().empty())
      return steps_.stay_plain("its arrays did not come back to their places");
    has_replayed_ = true;
    loop.first = steps_.next;
    const std::int64_t kernels_in_step = kernels_in(loop.parts.front()) + 1;
    whole.work.emplace_back(std::move(loop));
    run_program(whole, device);

    // Index errors of the replay come after its bookkeeping, as they would after a plain step.
    with_faults_postponed([&] {
      const std::int64_t replayed =
          read_unwatched<std::int64_t>(stored_node(step_in(counter_)), memory_kind::device) -
          steps_.next;
      counters.launches.add(replayed * kernels_in_step);
      steps_.skip(replayed);
      since_step.at(static_cast<std::size_t>(replayed % period)).undo();
    });
    goes_on_ = steps_.next == max_steps_ - 1 &&
               read_unwatched<bool>(stored_node(flag_in(flag_)), memory_kind::device);
  }

  /// Why a loop that the CPU never waits for cannot have such steps, if there is a reason.
  std::string_view why_not_nested() const {
    if (!steps_.why_plain().empty()) return steps_.why_plain();
    if (steps_.last().period != 1) return "it swaps arrays";
    if (!steps_.last().draws.empty()) return "it draws random numbers";
    if (has_saved_) return saving_obstacle;
    return {};
  }

  void tell_outer_loops() const {
    if (steps_.next == 0 || max_steps_ == 1)
      step_watch::for_each([](step_watch& each) { each.hear_incomplete(); });
    const std::string_view why =
        steps_.next < 2 ? "it took fewer than two steps" : why_not_nested();
    if (!why.empty()) note_obstacle(text("it must wait for an inner iterate_while, since ", why));
  }

  void record_steps(recording& log, std::int64_t first, std::int64_t end) {
    log.open_loop({.first = first, .end = end, .counter = counter_, .flag = flag_}, {});
    steps_.next = first;
    try {
      watch_step(
          [&](std::int64_t ahead) { return log.step_leaf(steps_.bits_of(first + ahead), ahead); });
    } catch (...) {
      log.close_loop(false);
      throw;
    }
    log.close_loop(true);
    if (const std::string_view why = why_not_nested(); !why.empty()) {
      throw capture_error(
          text("iterate_while: inside a recording it must run wholly on the GPU, "
               "but cannot because ",
               why));
    }
  }

  /// Nobody can tell which steps will be taken, so all are conditional.
  void record_whole(const loop_condition& first) {
    recording& log = *this_thread_target.capture;
    counter_ = new_counter(log.device());
    flag_ = new_flag(log.device());
    steps_.is_recording = true;
    test(first);
    if (max_steps_ > 1) record_steps(log, 0, max_steps_ - 1);
    // The flag is still true only if the steps ran out.
    record_steps(log, max_steps_ - 1, max_steps_);
    steps_.next = 0;
    steps_.skip(-1);
  }

  const step_function<loop_condition>& condition_;
  const step_function<void>& body_;
  std::int64_t max_steps_;
  bool is_nested_;
  outer_loops outer_;
  stepper steps_;
  storage_ptr counter_;
  storage_ptr flag_;
  bool goes_on_ = false;
  bool has_replayed_ = false;
  bool has_saved_ = false;
};

}  // namespace

steps_taken run_loop_while(const step_function<loop_condition>& condition,
                           const step_function<void>& body, std::int64_t max_steps) {
  const trace_range traced("iterate_while", trace_range::kind::no_row);
  step_watch::for_each([&](step_watch& outer) { outer.hear_call(max_steps); });
  return steps_taken(max_steps > 0 ? while_loop(condition, body, max_steps).run() : 0);
}

}  // namespace detail

steps_taken::operator std::int64_t() const {
  if (code_ >= 0) return code_;
  if (code_ == detail::unknown_steps) {
    throw capture_error(
        "iterate_while: only the GPU knows how many steps it takes inside a recording; count them "
        "in a rank-0 array");
  }
  detail::note_obstacle("its body reads how many steps an iterate_while took");
  return ~code_;
}

}  // namespace ndcuda
