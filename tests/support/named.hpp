// What tests ask about named expressions.
#pragma once

#include <cstdint>

#include "support/effects.hpp"

template <nd::operand E>
testing::AssertionResult is_stale(const E& value) {
  return throws<nd::stale_error>([&] { nd::eval(value); }, {"nd::eval", "nd::assign"});
}

template <class Action>
std::int64_t launches_of(const Action& action) {
  return cost_of(action).launches;
}
