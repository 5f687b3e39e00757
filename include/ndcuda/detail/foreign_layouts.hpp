// What other libraries ask of strides.
#pragma once

#include "ndcuda/detail/layout.hpp"

namespace ndcuda::detail {

/// The same elements, with ordinary strides on the axes where any stride would do.
layout with_canonical_strides(const layout& elements);

/// These throw `interop_error`.
void check_packed(const char* operation, const layout& elements, order kind);
void check_positive_strides(const char* operation, const layout& elements);

}  // namespace ndcuda::detail
