// A loop whose count the CPU knows.
#include "ndcuda/iterate.hpp"

#include <optional>

#include "profile/trace.hpp"
#include "recording/loop_counter.hpp"
#include "recording/recording.hpp"
#include "recording/replay.hpp"
#include "recording/stepper.hpp"

namespace ndcuda::detail {
namespace {

// Watching and recording cost about what replaying fewer steps would save.
constexpr std::int64_t fewest_steps = 10;
constexpr std::int64_t fewest_rounds = 2;
constexpr const char* too_short = "it has too few steps to gain from a replay";

/// Records one round, and replays it up to `count`. If that round is not like the steps before it,
/// or throws, only as much as the body has asked for runs.
void replay_rounds(stepper& steps, std::int64_t count, const step_function<void>& body) {
  const int device = *steps.last().device;
  const std::int64_t period = steps.last().period;
  std::optional<recording> own;
  recording& log = is_capturing() ? *this_thread_target.capture : own.emplace(device);
  const std::size_t outer_loops = log.open_loops();
  const auto close = [&](bool repeats) {
    if (log.open_loops() > outer_loops) log.close_loop(repeats);
    if (own && own->is_open()) run_program(own->finish_program(), device);
  };
  log.open_loop(
      {.first = steps.next, .end = count, .steps_in_part = period, .counter = new_counter(device)},
      steps.last().draws);
  try {
    const rebinding_log round;
    steps.is_recording = true;
    for (std::int64_t ahead = 0; ahead < period && steps.watches(); ++ahead)
      steps.watch([&] { body(log.step_leaf(steps.bits_of(steps.next), ahead)); });
    if (!round.changes().empty()) steps.stay_plain("its arrays did not come back to their places");
  } catch (...) {
    close(false);
    throw;
  }
  close(steps.watches());
  if (steps.watches()) steps.skip(count - steps.next);
}

}  // namespace

void run_loop(std::int64_t count, const step_function<void>& body) {
  const trace_range traced("iterate", trace_range::kind::no_row);
  step_watch::for_each([&](step_watch& outer) { outer.hear_call(count); });
  stepper steps({.call = "iterate", .count = count, .checks = checks_loops()});
  if (count < fewest_steps) steps.stay_plain(too_short);
  if (is_capturing() && this_thread_target.capture->has_handed_out_stream())
    steps.stay_plain("other code has the stream that is being captured");
  while (steps.next < count && steps.watches()) {
    steps.watch([&] { body(steps.watched_number(steps.next)); });
    if (!steps.is_settled()) continue;
    const std::int64_t left = count - steps.next;
    if (left < fewest_rounds * steps.last().period) {
      steps.stay_plain(too_short);
    } else if (left % steps.last().period == 0) {
      replay_rounds(steps, count, body);
    }
  }
  for (; steps.next < count; ++steps.next)
    body(body.takes_index() ? stepper::plain_number(steps.next) : nullptr);
}

}  // namespace ndcuda::detail
