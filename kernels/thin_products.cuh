// A few rows of floats times a large row-major matrix, which is read once. A block takes some
// columns and a slice of the summed axis, and leaves its sums for a reduction to add.
#pragma once

#include "kernels/instructions.cuh"
#include "kernels/product_parameters.hpp"

namespace ndcuda::detail {

/// There are at most `Rows` rows.
template <int Rows>
struct thin_product {
  static NDCUDA_CONSTANT int columns = thin_block_columns / thin_threads;
  static NDCUDA_CONSTANT int batch = 16 / columns;  ///< Rows of the large matrix in flight.

  /// The block's slice of the few rows, padded with zeros.
  __forceinline__ static float& staged(int row, int k) {
    return reinterpret_cast<float*>(shared_bytes)[k * Rows + row];
  }

  __forceinline__ void stage() const {
#pragma unroll 4
    for (int i = threadIdx.x; i < Rows * max_thin_slice; i += thin_threads) {
      const int row = i % Rows;
      const int k = i / Rows;
      const i64 offset = row * args.thin_row_stride + (first_k + k) * args.thin_column_stride;
      staged(row, k) = row < args.rows && k < depth ? args.thin[offset] : 0;
    }
    __syncthreads();
  }

  __forceinline__ void add_terms(float (&sums)[columns][Rows]) const {
    const float* from = args.large + first_k * args.pitch + first_column;
#pragma unroll 1
    for (int k = 0; k < depth; k += batch) {
      float loaded[batch][columns];
#pragma unroll
      for (int i = 0; i < batch; ++i, from += args.pitch) {
#pragma unroll
        for (int j = 0; j < columns; ++j)
          loaded[i][j] = k + i < depth && has_column(j) ? __ldg(from + j * thin_threads) : 0;
      }
      end_batch_of_loads();
#pragma unroll
      for (int i = 0; i < batch * Rows; ++i) {
        const int row = i % Rows;
        const float factor = staged(row, k + i / Rows);
#pragma unroll
        for (int j = 0; j < columns; ++j)
          sums[j][row] = __fmaf_rn(factor, loaded[i / Rows][j], sums[j][row]);
      }
    }
  }

  __forceinline__ void run() const {
    float sums[columns][Rows] = {};
    follow_previous_kernel();
    stage();
    add_terms(sums);
    float* const to = args.partial_sums + slice * args.rows * args.columns + first_column;
#pragma unroll
    for (int i = 0; i < columns * Rows; ++i) {
      const int row = i % Rows;
      const int j = i / Rows;
      if (row < args.rows && has_column(j))
        to[row * args.columns + j * thin_threads] = sums[j][row];
    }
  }

  __forceinline__ bool has_column(int j) const {
    return first_column + j * thin_threads < args.columns;
  }

  const thin_arguments& args;
  const u32 strips = static_cast<u32>((args.columns + thin_block_columns - 1) / thin_block_columns);
  const i64 slice = blockIdx.x / strips;
  const i64 first_k = slice * args.slice;
  const i64 first_column = i64{blockIdx.x % strips} * thin_block_columns + threadIdx.x;
  const int depth = static_cast<int>(min(args.slice, args.summed - first_k));
};

}  // namespace ndcuda::detail
