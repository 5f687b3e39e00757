// What the xtensor tests share. They are also built against each older xtensor.
#pragma once

#include <array>
#include <cstddef>
#include <numeric>

#include "ndcuda/xtensor.hpp"
#include "support/effects.hpp"
#include "support/values.hpp"

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xfixed.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/misc/xcomplex.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xcomplex.hpp>
#include <xtensor/xfixed.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xview.hpp>
#endif

/// 0, 1, 2 ... in row-major order.
template <class T = int, std::size_t N>
xt::xtensor<T, N> xt_counting(const std::size_t (&shape)[N]) {
  auto result = xt::xtensor<T, N>::from_shape(std::to_array(shape));
  std::iota(result.begin(), result.end(), T{0});
  return result;
}

/// The elements in row-major order, as xtensor's own iterators give them.
template <class X>
numbers xt_values(const X& source) {
  numbers values;
  for (const auto& value : source) values.emplace_back(value);
  return values;
}

template <nd::operand E, class X>
testing::AssertionResult matches(const E& ours, const X& theirs) {
  const auto same_shape = same_numbers("extent", {ours.shape().begin(), ours.shape().end()},
                                       {theirs.shape().begin(), theirs.shape().end()});
  return same_shape ? holds(ours, xt_values(theirs)) : same_shape;
}
