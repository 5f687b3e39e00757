// Limits on the shapes that cuBLAS and cuSOLVER take.
#pragma once

#include <cstdint>
#include <limits>

#include "ndcuda/detail/linalg.hpp"

namespace ndcuda::detail::algebra {

inline constexpr std::int64_t max_blas_extent = std::numeric_limits<int>::max();

/// Throws `shape_error` for an extent above `max_blas_extent`.
void check_extents_fit(const char* operation, int_span shape);

/// Throws `shape_error` if one matrix has more elements than that.
void check_matrix_size_fits(const char* operation, std::int64_t rows, std::int64_t columns);

/// All but the last two axes.
inline int_span batch_of(int_span shape) {
  return shape.first(std::max<std::size_t>(shape.size(), 2) - 2);
}

inline const char* call_name(product_rule rule) {
  return rule == product_rule::dot ? "dot" : "matmul";
}

}  // namespace ndcuda::detail::algebra
