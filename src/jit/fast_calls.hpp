// What a program's fast operations become. The compiler contracts nothing by itself, so exact
// operations and the folds keep their rounding in the same kernel.
#pragma once

#include <optional>
#include <vector>

#include "graph/job.hpp"

namespace ndcuda::detail {

struct fast_call {
  const char* functor;  ///< In kernels/fast_math.cuh or normal_numbers.cuh.
  std::vector<int> arguments;
};

/// The call that gives an operation's value, unless that is its exact functor's.
std::optional<fast_call> fast_call_for(const job& work, int value);

bool has_fast_math(const job& work);

/// Whether it may be contracted with a sum.
bool is_fast_product(const operation& op);

}  // namespace ndcuda::detail
