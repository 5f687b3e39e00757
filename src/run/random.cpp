// Hands out the counters of random expressions, and fresh ones to each replay of a graph or step
// of a loop.
#include "ndcuda/random.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/fork_safe_mutex.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "graph/node.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/error.hpp"
#include "recording/draws.hpp"
#include "recording/recording.hpp"

namespace ndcuda {
namespace detail {

class engine_state {
 public:
  struct position {
    u64 key = 0;
    u64 draw = 0;
  };

  /// Returns where it was.
  position advance(u64 draws) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(next_, {next_.key, next_.draw + draws});
  }

  /// A draw from the far half of the sequence, which leaves the ordinary ones as they are.
  position take_spare() {
    const std::scoped_lock lock(mutex_);
    return {next_.key, u64{1} << 63 | spares_++};
  }

  void move_to(position next) {
    const std::scoped_lock lock(mutex_);
    next_ = next;
    spares_ = 0;
  }

 private:
  std::mutex& mutex_ = fork_safe_mutex<engine_state>();
  position next_;
  u64 spares_ = 0;
};

namespace {

void refuse_engine_change(const char* operation) {
  refuse_in_capture(operation, "would act once, and not at each replay");
}

/// An engine's position at the start of a replay, which then takes as many draws as were recorded.
class replayed_draws final : public replay_input {
 public:
  // Not the capture's own allocation, which might reuse the memory of a temporary.
  replayed_draws(std::shared_ptr<engine_state> engine, int device)
      : replay_input(engine.get(),
                     std::make_shared<storage>(memory_kind::device, device, 2 * sizeof(u64),
                                               storage::aliasing::impossible)),
        engine_(std::move(engine)) {}

  void refresh() const override {
    const engine_state::position first = engine_->advance(count_);
    execute(std::array{assignment{word(0), constant<u64>(first.key)},
                       assignment{word(1), constant<u64>(first.draw)}},
            memory_kind::device);
  }

  draw record_draw(recording& log) {
    // The spare serves where the expression is used other than in this graph.
    const engine_state::position spare = engine_->take_spare();
    const node_ptr number = operation_node(operation_for<ops::add, u64, u64, u64>,
                                           stored_node(word(1)), constant<u64>(count_++));
    draw made = {varying_node({spare.key, 0}, stored_node(word(0)), engine_.get()),
                 varying_node({spare.draw, 0}, log.with_earlier_steps(number, engine_), nullptr)};
    log.replay(made.key);
    log.replay(made.number);
    return made;
  }

  void skip(u64 draws) { count_ += draws; }

 private:
  array_ref word(std::size_t number) const {
    return {&memory, memory->bytes().data() + number * sizeof(u64), dtype::uint64, {}, {}};
  }

  std::shared_ptr<engine_state> engine_;
  u64 count_ = 0;
};

/// Null unless the thread is inside `capture`.
replayed_draws* captured_draws(const std::shared_ptr<engine_state>& engine) {
  recording* const open = this_thread_target.capture;
  if (open == nullptr || open->is_of_loop()) return nullptr;
  auto& inputs = open->replay_inputs;
  auto own = std::ranges::find(inputs, engine.get(), &replay_input::owner);
  if (own == inputs.end())
    own = inputs.insert(own, std::make_shared<replayed_draws>(engine, open->device()));
  return static_cast<replayed_draws*>(own->get());
}

void note_draws(const std::shared_ptr<engine_state>& engine, u64 count) {
  step_watch::for_each([&](step_watch& each) { each.hear_draws(engine, count); });
}

}  // namespace

draw take_draw(random::engine& source) {
  const std::shared_ptr<engine_state>& engine = source.state_;
  recording* const open = this_thread_target.capture;
  note_draws(engine, 1);
  if (replayed_draws* const captured = captured_draws(engine)) return captured->record_draw(*open);
  const engine_state::position taken = engine->advance(1);
  node_ptr number = constant<u64>(taken.draw);
  if (this_thread_target.watch != nullptr) {
    if (open != nullptr) number = open->with_earlier_steps(std::move(number), engine);
    number = varying_node({taken.draw, 0}, std::move(number), engine.get());
    if (open != nullptr) open->replay(number);
  }
  return {constant<u64>(taken.key), std::move(number)};
}

void skip_draws(const draw_counts& of_step, std::int64_t steps) {
  for (const auto& [engine, each] : of_step) {
    const u64 count = each * static_cast<u64>(steps);
    note_draws(engine, count);
    if (replayed_draws* const captured = captured_draws(engine)) {
      captured->skip(count);
    } else {
      engine->advance(count);
    }
  }
}

void throw_empty_interval(const char* operation, long double lower, long double upper) {
  throw error(text(operation, ": cannot draw from the interval [", lower, ", ", upper,
                   "), which is empty or does not fit the element type"));
}

void check_deviation(double deviation) {
  if (deviation >= 0) return;
  throw error(text("randn: a standard deviation of ", deviation, " is not zero or more"));
}

}  // namespace detail

namespace random {

engine::engine(std::uint64_t value) : state_(std::make_shared<detail::engine_state>()) {
  state_->move_to({value, 0});
}

engine::engine(const engine& other) : engine() { *this = other; }

engine& engine::operator=(const engine& other) {
  detail::refuse_engine_change("copying a random::engine");
  if (this != &other) state_->move_to(other.state_->advance(0));
  return *this;
}

void engine::seed(std::uint64_t value) {
  detail::refuse_engine_change("random::seed");
  state_->move_to({value, 0});
}

void engine::discard(std::uint64_t draws) {
  detail::refuse_engine_change("random::engine::discard");
  state_->advance(draws);
}

std::uint64_t engine::draws() const { return state_->advance(0).draw; }

engine& get_default_random_engine() {
  static auto* const shared = new engine;  // never destroyed, so that statics may use it
  return *shared;
}

}  // namespace random
}  // namespace ndcuda
