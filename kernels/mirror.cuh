// Copies a square matrix's lower triangle to its upper one, in place.
#pragma once

#include "kernels/instructions.cuh"
#include "kernels/product_parameters.hpp"

namespace ndcuda::detail {

/// There is a block for each tile, and those above the diagonal have nothing to do.
template <class T>
__forceinline__ void run_mirror(const mirror_arguments& args) {
  constexpr int side = mirror_tile_side;
  constexpr int columns_at_once = mirror_threads / side;
  __shared__ T tile[side][side + 1];
  const auto tiles = static_cast<u32>((args.order + side - 1) / side);
  const i64 top = i64{blockIdx.x % tiles} * side;
  const i64 left = i64{blockIdx.x / tiles} * side;
  const int lane = threadIdx.x % side;
  const int first = threadIdx.x / side;
  T* const matrix = reinterpret_cast<T*>(args.data);

  follow_previous_kernel();
  if (top < left) return;
#pragma unroll
  for (int round = 0; round < side / columns_at_once; ++round) {
    const int j = first + round * columns_at_once;
    if (left + j < top + lane && top + lane < args.order)
      tile[j][lane] = matrix[top + lane + (left + j) * args.leading];
  }
  __syncthreads();
#pragma unroll
  for (int round = 0; round < side / columns_at_once; ++round) {
    const int i = first + round * columns_at_once;
    if (left + lane < top + i && top + i < args.order)
      matrix[left + lane + (top + i) * args.leading] = tile[lane][i];
  }
}

}  // namespace ndcuda::detail
