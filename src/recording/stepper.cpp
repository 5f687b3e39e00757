#include "recording/stepper.hpp"

#include <algorithm>
#include <utility>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "ndcuda/device.hpp"
#include "ndcuda/error.hpp"
#include "profile/trace.hpp"
#include "recording/draws.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::int64_t longest_round = 8;

/// A recording holds all its temporaries at once, where a plain loop holds few at a time.
bool may_lack_memory(const step_summary& step) {
  constexpr std::int64_t not_worth_asking = 256 << 20;
  return step.new_bytes > not_worth_asking && step.device && !is_capturing() &&
         step.new_bytes > device(*step.device).free_bytes() / 2;
}

}  // namespace

bool checks_loops() { return word_setting("NDCUDA_ITERATE", {"replay", "check"}) == 1; }

stepper::stepper(const options& chosen) : options_(chosen) {}

stepper::~stepper() {
  profile_loop({options_.call, next - std::max<std::int64_t>(replayed_, 0), replayed_,
                options_.checks ? "NDCUDA_ITERATE is check" : std::string_view(why_plain_)});
}

scalar_bits stepper::bits_of(std::int64_t step) const {
  return {static_cast<std::uint64_t>(step), static_cast<std::uint64_t>(options_.count)};
}

node_ptr stepper::watched_number(std::int64_t step) const {
  return varying_node(bits_of(step), plain_number(step), nullptr);
}

node_ptr stepper::plain_number(std::int64_t step) { return scalar_node(dtype::int64, &step, {}); }

void stepper::watch(const std::function<void()>& take, likeness wanted) {
  std::optional<step_watch> watching;
  watching.emplace(
      step_watch::options{options_.copies_moves, options_.checks,
                          last_ ? std::exchange(last_->spares, {}) : spare_storages()});
  take();
  step_summary seen = watching->finish();
  watching.reset();
  if (!is_recording) seen.spares.clear();
  judge(seen, wanted);
  last_ = std::move(seen);
  ++watched_;
  ++next;
}

void stepper::judge(const step_summary& seen, likeness wanted) {
  if (!seen.obstacle.empty()) stay_plain(seen.obstacle);
  if (!seen.device) stay_plain("its body has no work for the GPU");
  if (!last_) return;
  // A first step may fill arrays that were declared empty.
  const bool follows_start = watched_ == 1 && last_->leaves_new_array;
  if (watched_ < longest_round && !is_recording && reads_kept_values(*last_, seen)) {
    has_repeated_ = false;
  } else if (const auto call =
                 first_difference(*last_, seen, follows_start ? likeness::calls : wanted)) {
    const std::string difference =
        text("step ", watched_, " differs from step ", watched_ - 1, " at statement ", *call + 1);
    if (options_.checks) {
      throw capture_error(text(options_.call, ": ", difference,
                               ", but the body must do the same at every step; use the step's "
                               "number k, rank-0 arrays, nd::where or nested loops"));
    }
    stay_plain(difference);
  } else if (!follows_start) {
    has_repeated_ = true;
  }
  if (seen.leaves_new_array) stay_plain("a step leaves a new array alive");
  if (is_recording && seen.saves_expression) stay_plain(saving_obstacle);
  if (seen.period == 0 || seen.period > longest_round)
    stay_plain(text("its arrays are not back in their places after ", longest_round, " steps"));
  if (!why_plain_.empty() || is_recording) return;
  if (checks_each_launch()) stay_plain("NDCUDA_SYNC is on");
  if (may_lack_memory(seen)) stay_plain("its temporaries would take too much memory at once");
}

bool stepper::is_settled() const {
  return !options_.checks && why_plain_.empty() && has_repeated_ && next >= last_->period;
}

void stepper::stay_plain(std::string_view why) {
  if (why_plain_.empty()) why_plain_ = why;
}

void stepper::skip(std::int64_t steps) {
  replayed_ = steps;
  if (steps < 0) return;
  next += steps;
  skip_draws(last_->draws, steps);
}

}  // namespace ndcuda::detail
