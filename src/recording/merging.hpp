// Lets the elementwise statements of a recording share kernels.
#pragma once

#include <functional>
#include <vector>

#include "recording/kept_statement.hpp"

namespace ndcuda::detail {

/// Fewer statements that leave the same bits. Nothing outside the run reads storage that
/// `is_scratch`, so stores to it that the run no longer reads are dropped.
std::vector<kept_statement> merge_statements(std::vector<kept_statement> run,
                                             const std::function<bool(const storage&)>& is_scratch);

}  // namespace ndcuda::detail
