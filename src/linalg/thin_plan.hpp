// Products of a few rows or columns of floats with a large matrix. Without tensor cores, cuBLAS
// reads that matrix at under three quarters of the memory's speed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/product_parameters.hpp"
#include "linalg/gemm_plan.hpp"

namespace ndcuda::detail::algebra {

struct thin_plan {
  bool is_transposed = false;  ///< It computes cᵀ = bᵀ aᵀ, since b is the thin one.
  int padded_rows = 0;
  std::int64_t slices = 0;
  std::int64_t blocks = 0;
  thin_arguments arguments{};  ///< But for the addresses.

  int shared_bytes() const {
    return padded_rows * max_thin_slice * static_cast<int>(sizeof(float));
  }
};

/// Nothing if the product is not of this kind.
std::optional<thin_plan> plan_thin_product(const product_layouts& given, dtype type);

std::vector<std::uint64_t> kernel_key(const thin_plan& plan);
std::string kernel_source(const thin_plan& plan);

}  // namespace ndcuda::detail::algebra
