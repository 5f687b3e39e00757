// What src/linalg tells the kernel for small products. Both the host compiler and NVRTC compile
// this.
#pragma once

#include "kernels/parameters.hpp"

namespace ndcuda::detail {

/// How a block reaches its matrices of one operand.
enum class matrix_route : u8 {
  chunks,    ///< They are one aligned run, which is staged.
  elements,  ///< They are staged one element at a time.
  direct,    ///< Neighbouring products have the same or neighbouring elements, so no stage.
  repeated,  ///< Likewise, where all the products of most blocks have one matrix.
};

inline NDCUDA_CONSTANT int max_product_batch_rank = 16;

struct matrix_place {
  char* data;
  i64 row_stride;
  i64 column_stride;
  i64 batch_strides[max_product_batch_rank];
};

/// Batch axis 0 is the innermost.
struct product_arguments {
  i64 products;
  matrix_place a;
  matrix_place b;
  matrix_place c;
  divisor batch_extents[max_product_batch_rank];
};

}  // namespace ndcuda::detail
