// Checks an operand against a formula for each of its elements.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "support/values.hpp"

/// `formula` takes one index for each axis.
template <nd::operand E, class Formula>
testing::AssertionResult follows(const E& source, const std::array<std::int64_t, E::rank>& shape,
                                 const Formula& formula) {
  if (source.shape() != shape) {
    return same_numbers("extent", {source.shape().begin(), source.shape().end()},
                        {shape.begin(), shape.end()});
  }
  numbers expected;
  std::array<std::int64_t, E::rank> index{};
  for (std::int64_t count = source.size(); count > 0; --count) {
    expected.emplace_back(std::apply(formula, index));
    for (std::size_t axis = E::rank; axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
  return holds(source, expected);
}

constexpr std::int64_t wrapped(std::int64_t index, std::int64_t extent) {
  return (index % extent + extent) % extent;
}
