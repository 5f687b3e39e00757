// Compares an operand of any space with the values that it should have.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "ndcuda/port.hpp"
#include "support/spaces.hpp"

template <nd::operand E>
testing::AssertionResult holds(const E& actual, const nd::host_ndarray<double>& wanted) {
  const nd::host_ndarray<double> values = nd::to_host(nd::cast<double>(actual));
  if (values.shape() == wanted.shape() && std::ranges::equal(values, wanted)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << values << "\nis not\n" << wanted;
}
