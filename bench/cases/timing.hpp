// The CPU's clock. The GPU's is nd::measure.
#pragma once

#include <functional>
#include <vector>

namespace bench {

inline constexpr int batches = 5;

double median(std::vector<double> values);

/// The wall-clock time of one call.
double wall_seconds(const std::function<void()>& work);

}  // namespace bench
