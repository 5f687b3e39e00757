// Statements with short reductions, whose jobs and whose values are both tested.
#pragma once

#include "ndcuda/function.hpp"
#include "support/spaces.hpp"

NDCUDA_FUNCTION(float, farther_from_zero, (float a, float b),
                { return fabs(b) > fabs(a) || (b == -a && b > 0) ? b : a; });

template <class P, class C>
auto differences(const P& points, const C& centres) {
  return nd::expand_dims(points, 1) - nd::expand_dims(centres, 0);
}

template <class P>
auto forces_on(const P& points) {
  const auto d = differences(points, points);
  const auto squared = nd::sum(d * d, {2}, nd::keep_dims) + 1;
  return nd::sum(d / (squared * nd::sqrt(squared)), {1});
}
