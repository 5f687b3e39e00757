// Lets the statements of a recording share kernels.
#pragma once

#include <functional>
#include <vector>

#include "recording/survey.hpp"

namespace ndcuda::detail {

/// Makes `earlier` do the work of both, if that is quicker and leaves the same bits.
bool try_to_merge(surveyed& earlier, const surveyed& later);

/// Fewer statements that leave the same bits. Nothing outside the run reads storage that
/// `is_scratch`, so stores to it that the run no longer reads are dropped.
std::vector<kept_statement> merge_statements(std::vector<kept_statement> run,
                                             const std::function<bool(const storage&)>& is_scratch);

}  // namespace ndcuda::detail
