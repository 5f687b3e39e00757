// What the library would do with a statement on the GPU.
#pragma once

#include <string>

#include "layouts/statement.hpp"

namespace bench::layouts {

/// As `nd::explain`. It needs no GPU.
std::string plan_of(const statement& work);

/// The kernel families that a plan names, such as "tiled" or "reduction+strided".
std::string families_in(const std::string& plan);

/// Takes "NAME=VALUE", and sets that number of the planner.
void override_tuning(const std::string& setting);

}  // namespace bench::layouts
