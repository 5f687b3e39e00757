// The cases of the layout suite as an xtensor user would write them, by name.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "cases/cases.hpp"

namespace bench {

/// Runs the statement, and gives its result's dense row-major elements.
using xtensor_workload = std::function<const void*()>;
using xtensor_set_up = std::function<xtensor_workload(const shape_list&)>;
using xtensor_catalogue = std::map<std::string, xtensor_set_up>;

xtensor_catalogue xtensor_contiguous_cases();
xtensor_catalogue xtensor_strided_cases();
xtensor_catalogue xtensor_transposed_cases();
xtensor_catalogue xtensor_folded_cases();

}  // namespace bench
