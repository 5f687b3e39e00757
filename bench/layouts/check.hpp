// Checks a statement's result against naive index arithmetic.
#pragma once

#include <span>

#include "layouts/workspace.hpp"

namespace bench::layouts {

/// Throws if the last element, the first, or one of a random sample is wrong. The inputs hold
/// repeats of `values`. The sample is smaller where each element takes long to compute.
void check_result(const statement& work, const workspace& memory, std::span<const number> values);

/// Fills the inputs, runs the statement once, and checks it.
void run_checked(const statement& work, const workspace& memory);

}  // namespace bench::layouts
