// Chooses the cuBLAS calls for a product. It is a pure function of layouts, and never calls CUDA.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bounded_vector.hpp"
#include "ndcuda/detail/linalg.hpp"

namespace ndcuda::detail::algebra {

/// `c = a b`, with shapes (batch..., m, k), (batch..., k, n) and (batch..., m, n).
struct product_layouts {
  layout a;
  layout b;
  layout c;
};

/// Gives vectors their second axis, and the operands the batch axes of the result.
product_layouts as_matrices(product_rule rule, layout a, layout b, layout c);

/// Element offsets into gemm's three matrices.
struct gemm_offsets {
  std::int64_t left = 0;
  std::int64_t right = 0;
  std::int64_t result = 0;

  bool operator==(const gemm_offsets&) const = default;
};

struct batch_axis {
  std::int64_t extent = 1;
  gemm_offsets step;
};

/// How gemm finds a matrix in column-major memory.
struct gemm_matrix {
  bool is_transposed = false;
  int leading = 1;
};

/// `result = left right`, in cuBLAS's column-major terms.
struct gemm_plan {
  // What cuBLAS cannot use where it is goes through a temporary with this layout.
  std::optional<layout> packed_a;
  std::optional<layout> packed_b;
  std::optional<layout> packed_c;

  bool swaps_operands = false;  ///< `left` is b and `right` is a, since cᵀ = bᵀ aᵀ.
  int m = 0;
  int n = 0;
  int k = 0;
  gemm_matrix left;
  gemm_matrix right;
  int result_leading = 1;
  batch_axis batch;                            ///< Each call covers this axis.
  bounded_vector<batch_axis, max_rank> loops;  ///< There is a call for each index of these.
};

/// Every extent must be from 1 to `max_blas_extent`, and `c` must not overlap itself.
gemm_plan plan_gemm(const product_layouts& given, bool c_overlaps_an_operand);

/// The same elements, with extent 1 on each batch axis that only repeats them.
layout without_repeats(layout matrices);

/// Calls `call(gemm_offsets)` with the start of each of the plan's cuBLAS calls.
template <class Call>
void for_each_gemm(const gemm_plan& plan, const Call& call, int depth = 0, gemm_offsets at = {}) {
  if (depth == plan.loops.size()) return call(at);
  const auto& [extent, step] = plan.loops[depth];
  for (std::int64_t i = 0; i < extent; ++i) {
    for_each_gemm(
        plan, call, depth + 1,
        {at.left + i * step.left, at.right + i * step.right, at.result + i * step.result});
  }
}

}  // namespace ndcuda::detail::algebra
