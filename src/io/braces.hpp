// xtensor's notation: {{ 1.,  2.}}.
#pragma once

#include <ostream>
#include <string>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// The text of a value, which is null if it has no elements. It takes its options from `out`.
std::string in_braces(std::ostream& out, const node_ptr& value, dtype type, memory_kind where);

}  // namespace ndcuda::detail
