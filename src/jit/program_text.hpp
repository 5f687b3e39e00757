// A job's program as straight-line C++: the only part of a kernel that is generated.
#pragma once

#include <ostream>

#include "plan/plan.hpp"

namespace ndcuda::detail {

/// Writes the members that the job's kernel family calls. Each takes every operand, outputs first.
void write_program(std::ostream& out, const job& work, program_style style);

}  // namespace ndcuda::detail
