// Clocks for the two processors.
#pragma once

#include <functional>
#include <vector>

namespace bench {

inline constexpr int batches = 5;

double median(std::vector<double> values);

/// The wall-clock time of one call.
double wall_seconds(const std::function<void()>& work);

/// The GPU's time for one call that issues work to the legacy stream: the median of `batches`
/// batches of about 4 ms, between CUDA events. Compile the work's kernels first.
double gpu_seconds(const std::function<void()>& work);

/// The bytes read plus the bytes written in a second by a device-to-device copy of 256 MiB. It is
/// measured by the first call.
double copy_speed();

}  // namespace bench
