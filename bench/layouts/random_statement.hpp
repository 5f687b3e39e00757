// The statements of the sweep.
#pragma once

#include <cstdint>

#include "layouts/statement.hpp"

namespace bench::layouts {

/// The same statement for the same arguments, with every standard library. It has rank 1 to 6 and
/// one to three inputs, folds no axis along which an input is broadcast, and touches at least
/// `least_bytes`.
statement random_statement(std::int64_t seed, std::int64_t place, std::int64_t least_bytes);

}  // namespace bench::layouts
