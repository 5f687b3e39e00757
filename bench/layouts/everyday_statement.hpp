// Statements of the kinds that programs mostly hold, on dense arrays.
#pragma once

#include <cstdint>

#include "layouts/statement.hpp"

namespace bench::layouts {

// These give the same statement for the same arguments, with every standard library. It is mostly
// of `float`, has round or ragged extents, and touches roughly `bytes`.

/// A sum of arrays, a broadcast, a crop, a permutation, a reduction or a scan.
statement everyday_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes);

/// An argmax or a variance along one axis.
statement large_state_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes);

/// A broadcast, a transpose or a fold of `float`. Several candidates come close to
/// copy speed on these, so the fit needs many of them to tell which is ahead.
statement plain_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes);

/// A box or a star of shifted views, of one field or two.
statement stencil_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes);

}  // namespace bench::layouts
