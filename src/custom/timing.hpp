// The parts of `measure` that need no GPU.
#pragma once

#include "ndcuda/timing.hpp"

namespace ndcuda::detail {

void check_timing_options(const char* operation, const timing_options& options);

/// The median and spread of at least one sample.
timing_result summary_of(std::vector<double> samples);

}  // namespace ndcuda::detail
