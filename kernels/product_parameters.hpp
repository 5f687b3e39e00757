// What src/linalg tells its kernels. Both the host compiler and NVRTC compile this.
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

inline NDCUDA_CONSTANT int mirror_tile_side = 32;
inline NDCUDA_CONSTANT int mirror_threads = 128;

/// A column-major square matrix.
struct mirror_arguments {
  char* data;
  i64 order;
  i64 leading;
};

inline NDCUDA_CONSTANT int thin_threads = 128;
inline NDCUDA_CONSTANT int thin_block_columns = 256;
inline NDCUDA_CONSTANT int max_thin_slice = 512;

/// (rows, summed) times (summed, columns).
struct thin_arguments {
  const float* thin;
  const float* large;
  float* partial_sums;  ///< (slices, rows, columns)
  i64 thin_row_stride;
  i64 thin_column_stride;
  i64 pitch;  ///< From one row of the large matrix to the next.
  i64 rows;
  i64 summed;
  i64 columns;
  i64 slice;  ///< A block's share of the summed axis.
};

}  // namespace ndcuda::detail
