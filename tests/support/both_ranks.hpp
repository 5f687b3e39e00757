// Running one operation at a fixed and at a run-time rank.
#pragma once

#include <initializer_list>
#include <string_view>

#include "support/effects.hpp"
#include "support/values.hpp"

/// A copy whose type has forgotten its rank.
template <nd::operand E>
nd::ndarray<typename E::value_type, nd::dynamic_rank, typename E::space_type> unranked(
    const E& source) {
  return source;
}

template <class A, class B>
testing::AssertionResult same_shape_and_values(const A& actual, const B& expected) {
  const auto same_shape = same_numbers("extent", {actual.shape().begin(), actual.shape().end()},
                                       {expected.shape().begin(), expected.shape().end()});
  return same_shape ? holds(actual, values_of(expected)) : same_shape;
}

/// Whether `operation` gives the same for the operands as for unranked copies of them.
template <class Operation, class... E>
testing::AssertionResult agrees_at_both_ranks(const Operation& operation, const E&... operands) {
  return same_shape_and_values(operation(unranked(operands)...), operation(operands...));
}

template <class Action>
testing::AssertionResult refuses_shape(const Action& action,
                                       std::initializer_list<std::string_view> words) {
  return throws<nd::shape_error>(action, words);
}

/// Expects that of an expression in `a`, which names both the operand and its copy.
#define EXPECT_AT_BOTH_RANKS(a, ...) \
  EXPECT_TRUE(agrees_at_both_ranks([&](const auto& a) { return __VA_ARGS__; }, a))
