// The source of a planned kernel, and the key that stands for it.
#pragma once

#include <cstdint>
#include <string>

#include "plan/plan.hpp"

namespace ndcuda::detail {

/// The program as straight-line code, and the plan's choices as constants for a kernel template.
std::string kernel_source(const job& work, const plan& chosen);

/// Appends everything on which `kernel_source` depends, with no string work.
void append_kernel_key(list<std::uint64_t>& key, const job& work, const plan& chosen);

}  // namespace ndcuda::detail
