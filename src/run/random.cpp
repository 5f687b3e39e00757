// Hands out the counters of random expressions, and fresh ones to each replay of a graph.
#include "ndcuda/random.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/fork_safe_mutex.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "graph/node.hpp"
#include "ndcuda/error.hpp"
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

node_ptr word_node(u64 value) { return scalar_node(dtype::uint64, &value, {}); }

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
    execute(std::array{assignment{word(0), word_node(first.key)},
                       assignment{word(1), word_node(first.draw)}},
            memory_kind::device);
  }

  draw record_draw() {
    // The spare serves where the expression is used other than in this graph.
    const engine_state::position spare = engine_->take_spare();
    const u64 earlier = count_++;
    return {replayed(0, spare.key),
            operation_node(operation_for<ops::add, u64, u64, u64>,
                           replayed(1, spare.draw - earlier), word_node(earlier))};
  }

 private:
  array_ref word(std::size_t number) const {
    return {&memory, memory->bytes().data() + number * sizeof(u64), dtype::uint64, {}, {}};
  }

  node_ptr replayed(std::size_t number, u64 otherwise) const {
    auto leaf = std::make_shared<node>(node::kind::replayed, dtype::uint64);
    leaf->value = {otherwise, 0};
    leaf->inputs[0] = array_node(word(number));
    leaf->depth = 1;
    return leaf;
  }

  std::shared_ptr<engine_state> engine_;
  u64 count_ = 0;
};

}  // namespace

draw take_draw(random::engine& source) {
  recording* const capture = this_thread_target.capture;
  if (capture == nullptr) {
    const engine_state::position taken = source.state_->advance(1);
    return {word_node(taken.key), word_node(taken.draw)};
  }
  auto& inputs = capture->replay_inputs;
  auto own = std::ranges::find(inputs, source.state_.get(), &replay_input::owner);
  if (own == inputs.end()) {
    own = inputs.insert(own, std::make_shared<replayed_draws>(
                                 source.state_, this_thread_target.captured->device()));
  }
  return static_cast<replayed_draws&>(**own).record_draw();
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
