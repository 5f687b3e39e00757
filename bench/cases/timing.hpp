// The CPU's clock. The GPU's is nd::measure.
#pragma once

#include <array>
#include <functional>
#include <vector>

namespace bench {

inline constexpr int batches = 5;

double median(std::vector<double> values);

/// The wall-clock time of one call.
double wall_seconds(const std::function<void()>& work);

/// The medians of two measurements in seconds. They take turns, so that both see the same drift.
std::array<double, 2> medians_in_turn(const std::function<double()>& first,
                                      const std::function<double()>& second);

}  // namespace bench
