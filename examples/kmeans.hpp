// Lloyd's algorithm for k-means.
#pragma once

#include <ndcuda/ndcuda.hpp>

namespace example {

namespace nd = ndcuda;

/// Moves each row of `centres` to the mean of the points that are nearest to it. It never waits.
inline void move_centres(const nd::device_view<float, 2>& centres,
                         const nd::device_view<const float, 2>& points) {
  const auto gaps = nd::expand_dims(points, 1) - centres;  // (point, centre, axis), never stored
  const auto nearest = nd::eval(nd::argmin(nd::sum(nd::square(gaps), 2), 1));

  auto sums = nd::eval(nd::zeros_like(centres));
  auto counts = nd::eval(nd::zeros<int>({centres.shape(0), 1}));
  nd::scatter_add(sums, nearest, points, 0);
  nd::scatter_add(counts, nearest, 1, 0);
  nd::masked_view(centres, counts > 0) = sums / counts;
}

}  // namespace example
