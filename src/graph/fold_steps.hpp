// Writes a fold of a known number of elements as ordinary operations.
#pragma once

#include <functional>

#include "graph/job_builder.hpp"

namespace ndcuda::detail {

/// The CPU has loops only for the steps of plain folds, and the largest states cannot travel.
bool has_steps(const operation& fold, std::int64_t count, bool on_gpu);

/// Adds the steps that replace a fold of `source`, and gives the last. `element(i)` must add the
/// element at position i, and give it.
int add_fold_steps(job_builder& into, const job& source, const instruction& fold, int count,
                   const std::function<int(int)>& element);

}  // namespace ndcuda::detail
