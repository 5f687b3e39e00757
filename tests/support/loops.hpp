// Runs one program with `iterate` and with plain C++ loops, which must agree.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "support/values.hpp"

using loop_body = std::function<void(nd::loop_index)>;
using loop_test = std::function<nd::expr<bool, 0>(nd::loop_index)>;

/// Stands for either kind of loop, and counts the calls of the outermost one's body.
class looper {
 public:
  explicit looper(bool is_plain) : is_plain_(is_plain) {}

  void operator()(std::int64_t count, const loop_body& body) {
    const loop_body step = counted(body);
    if (!is_plain_) return nd::iterate(count, step);
    for (std::int64_t k = 0; k < count; ++k) step(number_of(k));
  }

  /// The steps are read only if they are asked for, since that waits.
  void until(const loop_test& goes_on, const loop_body& body, std::int64_t most,
             std::int64_t* taken = nullptr) {
    const loop_body step = counted(body);
    if (!is_plain_) {
      const nd::steps_taken steps = nd::iterate_while(goes_on, step, most);
      if (taken != nullptr) *taken = steps;
      return;
    }
    std::int64_t k = 0;
    for (; k < most && goes_on(number_of(k)).item(); ++k) step(number_of(k));
    if (taken != nullptr) *taken = k;
  }

  std::int64_t calls = 0;

 private:
  static nd::loop_index number_of(std::int64_t k) {
    return nd::full(std::array<std::int64_t, 0>{}, k);
  }

  loop_body counted(const loop_body& body) {
    return [this, &body, is_outermost = depth_ == 0](const nd::loop_index& k) {
      calls += is_outermost ? 1 : 0;
      ++depth_;
      body(k);
      --depth_;
    };
  }

  bool is_plain_;
  int depth_ = 0;
};

template <nd::operand... E>
numbers values_of_all(const E&... sources) {
  numbers all;
  for (const numbers& each : {values_of(sources)...})
    all.insert(all.end(), each.begin(), each.end());
  return all;
}

/// It runs loops of about `count` steps, and gives what they leave.
using loop_program = std::function<numbers(looper& loop, std::int64_t count)>;

enum class replay : std::uint8_t { expected, impossible };

inline testing::AssertionResult matches_plain_loop(const loop_program& program,
                                                   replay wanted = replay::expected) {
  // Some leave each remainder of a round, and the last needs several launches of a graph.
  for (const std::int64_t count : {0, 1, 2, 3, 9, 10, 11, 25, 26, 27, 28, 29, 30, 613}) {
    looper plain(true);
    looper tested(false);
    const numbers expected = program(plain, count);
    const auto same = same_numbers("number", program(tested, count), expected);
    if (!same) return testing::AssertionFailure() << count << " steps: " << same.message();
    const bool is_wrong = tested.calls > plain.calls ||
                          (wanted == replay::impossible && tested.calls != plain.calls) ||
                          (wanted == replay::expected && count >= 25 && tested.calls >= 18);
    if (is_wrong)
      return testing::AssertionFailure() << count << " steps took " << tested.calls << " calls";
  }
  return testing::AssertionSuccess();
}
