// The parts of `tune` that need no GPU.
#pragma once

#include <string>
#include <vector>

#include "ndcuda/tune.hpp"

namespace ndcuda::detail {

/// Checks the options, and lists the variants that they allow. The last parameter varies fastest,
/// so those with the same defines are adjacent.
std::vector<tuning_variant> variants_to_try(const tuning_options& options);

std::string fingerprint_of_search(const std::string& source, const tuning_options& options,
                                  const std::vector<tuning_variant>& variants);

}  // namespace ndcuda::detail
