// Compiles many statements' kernels at once.
#pragma once

#include <cstdint>
#include <span>

#include "layouts/statement.hpp"

namespace bench::layouts {

/// Puts the kernels that the disk cache lacks into it, on all cores, and returns how many those
/// were. It needs no GPU. A kernel that fails here is compiled again when its statement runs.
std::int64_t precompile(std::span<const statement> statements, int architecture);

}  // namespace bench::layouts
