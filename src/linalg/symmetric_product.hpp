// A matrix times its own transpose, which needs one operand and half of the arithmetic.
#pragma once

#include <cstdint>
#include <string>

#include "linalg/gemm_plan.hpp"

namespace ndcuda::detail::algebra {

/// Whether `a` is the same math on the same elements as `b`, with the last two axes swapped.
/// It may miss that of a large expression.
bool is_transpose_of(const node_ptr& a, const node_ptr& b);

/// Whether one triangle should be computed and mirrored, if both operands start at one address.
bool suits_one_triangle(const gemm_plan& plan, dtype type);

/// The kernel that mirrors it.
std::string mirror_source(dtype type);

}  // namespace ndcuda::detail::algebra
