// Plans the library's own kernel for many small products, on which cuBLAS would idle. It is a pure
// function of layouts and alignments, and never calls CUDA.
#pragma once

#include <string>
#include <vector>

#include "kernels/product_parameters.hpp"
#include "linalg/gemm_plan.hpp"

namespace ndcuda::detail::algebra {

/// `c = a b` in memory, which must not be empty.
struct stored_product {
  product_layouts matrices;
  dtype type;
  dtype result_type;
  void* a;
  void* b;
  void* c;
};

struct matrix_form {
  matrix_route route;
  int rows;
  int columns;
  bool is_column_major;  ///< In its stage.
  int pitch;             ///< Elements from one staged matrix to the next.
  int base;              ///< The stage's first byte.
};

/// What is compiled in for `c = a b`. Each thread works out one patch of `c` in each round.
struct product_form {
  matrix_form a;
  matrix_form b;
  matrix_form c;
  int patch_rows;
  int patch_columns;
  int products_per_round;
  int rounds;
  int threads;
  bool has_products_innermost;  ///< Neighbouring threads take neighbouring products, not patches.
  int batch_rank;
  bool has_wide_index;
};

struct small_plan {
  dtype type;
  dtype result_type;
  product_form form;
  product_arguments arguments;
  std::int64_t blocks;
  int shared_bytes;
  /// Whether `c` is that very operand, and each block has read its share before it writes any.
  bool replaces_a;
  bool replaces_b;
};

/// Whether the matrices are small and many, if need be with each row or column as a product.
bool has_small_products(const product_layouts& matrices, dtype type);

/// For a product of which that holds.
small_plan plan_small_products(const stored_product& product);

std::vector<std::uint64_t> kernel_key(const small_plan& plan);
std::string kernel_source(const small_plan& plan);

}  // namespace ndcuda::detail::algebra
