// The text that NDCUDA_PROFILE prints.
#pragma once

#include <span>
#include <string>

#include "profile/table.hpp"

namespace ndcuda::detail {

/// Rows with one subject and one line of the user's are joined. `copy_speed` is in bytes a second,
/// or is 0.
std::string profile_report(std::span<const profile_row> rows, double copy_speed);

}  // namespace ndcuda::detail
