// A product with a vector as a reduction, which takes any strides and never stores an operand.
#pragma once

#include "ndcuda/detail/linalg.hpp"

namespace ndcuda::detail::algebra {

/// Whether one side is a row or a column, and each element of some operand is used only once.
bool is_one_pass(product_rule rule, int_span a, int_span b, int_span result);

/// For a product of which that holds. The operands have one type.
node_ptr fused_product(const node_ptr& a, const node_ptr& b, dtype result);

}  // namespace ndcuda::detail::algebra
