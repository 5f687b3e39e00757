// The statements to which the cost model answers.
#pragma once

#include <cstdint>
#include <vector>

#include "layouts/statement.hpp"

namespace bench::layouts {

struct seeded_statement {
  std::int64_t seed = 0;
  statement work;
};

/// The fit never sees the statements of these seeds, a quarter of all.
inline bool is_held_out(std::int64_t seed) { return seed % 4 == 0; }

/// Distinct statements that touch about 16 to 512 MiB: half as in the sweep, a quarter everyday
/// ones, and some plain ones, stencils and folds with large states. Any first part of the list is a
/// fair sample, and is what a smaller count gives.
std::vector<seeded_statement> calibration_set(std::int64_t count);

}  // namespace bench::layouts
