// The names that kernels have in profilers and errors, such as nd_strided_multiply_add_float32.
#pragma once

#include <string>
#include <string_view>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// A source's first line, which renames `entry_name` after the job's operations and result type.
std::string entry_renaming(const job& work, std::string_view family);

/// The name that a source's entry has once compiled.
std::string entry_name_in(std::string_view source);

}  // namespace ndcuda::detail
