// Multiplies a batch of small matrices. A block stages its share of each operand, so that memory
// sees whole runs, and each thread sums a patch of one product in registers.
//
// The forms are those of linalg/small_plan.hpp.
#pragma once

#include "kernels/indexing.cuh"
#include "kernels/product_parameters.hpp"
#include "ndcuda/detail/ops/promotion.hpp"

namespace ndcuda::detail {

/// One block's matrices of one operand.
template <class T, class Own, class F>
struct block_matrices {
  using index = choose_t<F::has_wide_index != 0, i64, i32>;
  using raw = chunk<sizeof(T)>;
  static NDCUDA_CONSTANT matrix_route route = static_cast<matrix_route>(Own::route);
  static NDCUDA_CONSTANT int element_bytes = sizeof(T);
  static NDCUDA_CONSTANT int rows = Own::rows;
  static NDCUDA_CONSTANT int columns = Own::columns;
  static NDCUDA_CONSTANT int size = rows * columns;
  static NDCUDA_CONSTANT int capacity = F::products_per_round * F::rounds;
  static NDCUDA_CONSTANT bool is_staged = route <= matrix_route::elements;

  __forceinline__ raw* in_memory(int product, int row, int column) const {
    index offset = 0;
    index position = first + product;
#pragma unroll
    for (int axis = 0; axis < F::batch_rank; ++axis) {
      const index along =
          axis + 1 == F::batch_rank ? position : split_off(position, args.batch_extents[axis]);
      offset += along * static_cast<index>(place.batch_strides[axis]);
    }
    return reinterpret_cast<raw*>(place.data) +
           (offset + row * static_cast<index>(place.row_stride) +
            column * static_cast<index>(place.column_stride));
  }

  static __forceinline__ raw& in_stage(int product, int row, int column) {
    const int element = Own::is_column_major ? column * rows + row : row * columns + column;
    return reinterpret_cast<raw*>(shared_bytes + Own::base)[product * Own::pitch + element];
  }

  /// Whether the operand is repeated, but this block meets two of its matrices.
  __forceinline__ bool changes_midway() const {
    if constexpr (route != matrix_route::repeated || F::batch_rank == 1) return false;
    index position = first;
    return split_off(position, args.batch_extents[0]) + count > args.batch_extents[0].value;
  }

  template <bool ChangesMidway>
  __forceinline__ T read(int product, int row, int column) const {
    if constexpr (is_staged) return same_bits<T>(in_stage(product, row, column));
    const int own = route == matrix_route::repeated && !ChangesMidway ? 0 : min(product, count - 1);
    return same_bits<T>(load_constant(in_memory(own, row, column)));
  }

  __forceinline__ void write(int product, int row, int column, T value) const {
    if constexpr (is_staged) {
      in_stage(product, row, column) = same_bits<raw>(value);
    } else if (product < count) {
      *in_memory(product, row, column) = same_bits<raw>(value);
    }
  }

  __forceinline__ void start_filling() const {
    for_each_piece([](int staged, auto* stored, bool exists) {
      start_copy<sizeof(*stored)>(staged, reinterpret_cast<const char*>(stored), exists);
    });
  }

  __forceinline__ void drain() const {
    for_each_piece([](int staged, auto* stored, bool exists) {
      if (exists) *stored = shared_at<chunk<sizeof(*stored)>>(staged);
    });
  }

  /// Calls `move(shared address, address, exists)` for this thread's chunks or elements.
  template <class Move>
  __forceinline__ void for_each_piece(const Move& move) const {
    const int stage = shared_address(Own::base);
    if constexpr (route == matrix_route::chunks) {
      char* const run = place.data + i64{first} * size * element_bytes;
      const int bytes = count * size * element_bytes;
#pragma unroll
      for (int start = 0; start < capacity * size * element_bytes; start += 16 * F::threads) {
        const u32 byte = start + 16 * threadIdx.x;
        const int gaps = byte / (size * element_bytes) * (Own::pitch - size) * element_bytes;
        move(stage + byte + gaps, reinterpret_cast<chunk<16>*>(run + byte), byte + 16 <= bytes);
      }
      if constexpr (size * element_bytes % 16 != 0) {
        const int byte = bytes / 16 * 16 + threadIdx.x * element_bytes;
        move(stage + byte, reinterpret_cast<raw*>(run + byte), byte < bytes);
      }
    } else if constexpr (route == matrix_route::elements) {
      const u32 inner = Own::is_column_major ? rows : columns;
#pragma unroll 8
      for (int start = 0; start < capacity * size; start += F::threads) {
        const int product = (start + threadIdx.x) / size;
        const u32 element = (start + threadIdx.x) % size;
        const int row = Own::is_column_major ? element % inner : element / inner;
        const int column = Own::is_column_major ? element / inner : element % inner;
        move(stage + (product * Own::pitch + element) * element_bytes,
             in_memory(min(product, count - 1), row, column), product < count);
      }
    }
  }

  /// Tells the optimiser that no store changes the element, so loads merge and move up.
  static __forceinline__ auto load_constant(const raw* from) {
    using word = choose_t<sizeof(T) == 2, u16,
                          choose_t<sizeof(T) == 4, u32, choose_t<sizeof(T) == 8, u64, uint4>>>;
    return __ldg(reinterpret_cast<const word*>(from));
  }

  const product_arguments& args;
  const matrix_place& place;
  index first;
  int count;
};

template <class Sum>
__forceinline__ Sum with_product(Sum total, Sum a, Sum b) {
  if constexpr (is_complex<Sum>) {
    return {with_product(with_product(total.re, a.re, b.re), -a.im, b.im),
            with_product(with_product(total.im, a.re, b.im), a.im, b.re)};
  } else if constexpr (is_same<Sum, f32>) {
    return __fmaf_rn(a, b, total);
  } else {
    return __fma_rn(a, b, total);
  }
}

/// Works out this thread's patch of its product in one round.
template <class T, class Result, class F, bool ChangesMidway, class A, class B, class C>
__forceinline__ void multiply_patch(const A& a, const B& b, const C& c, int round) {
  using sum = wide_t<T>;
  constexpr u32 patches = F::threads / F::products_per_round;
  constexpr u32 patches_across = (C::columns + F::patch_columns - 1) / F::patch_columns;
  const u32 thread = threadIdx.x;
  const u32 patch = F::has_products_innermost ? thread / F::products_per_round : thread % patches;
  const int product =
      round * F::products_per_round +
      (F::has_products_innermost ? thread % F::products_per_round : thread / patches);
  const int top = patches == 1 ? 0 : patch / patches_across * F::patch_rows;
  const int left = patch % patches_across * F::patch_columns;
  // The last patches may hang over the edge.
  const auto row_of = [&](int i) {
    return C::rows % F::patch_rows == 0 ? top + i : min(top + i, C::rows - 1);
  };
  const auto column_of = [&](int j) {
    return C::columns % F::patch_columns == 0 ? left + j : min(left + j, C::columns - 1);
  };

  sum totals[F::patch_rows][F::patch_columns] = {};
#pragma unroll
  for (int k = 0; k < A::columns; ++k) {
    sum from_b[F::patch_columns];
#pragma unroll
    for (int j = 0; j < F::patch_columns; ++j)
      from_b[j] = convert<sum>(b.template read<ChangesMidway>(product, k, column_of(j)));
#pragma unroll
    for (int i = 0; i < F::patch_rows; ++i) {
      const sum from_a = convert<sum>(a.template read<ChangesMidway>(product, row_of(i), k));
#pragma unroll
      for (int j = 0; j < F::patch_columns; ++j)
        totals[i][j] = with_product(totals[i][j], from_a, from_b[j]);
    }
  }
#pragma unroll
  for (int i = 0; i < F::patch_rows; ++i) {
#pragma unroll
    for (int j = 0; j < F::patch_columns; ++j) {
      if (row_of(i) == top + i && column_of(j) == left + j)
        c.write(product, top + i, left + j, convert<Result>(totals[i][j]));
    }
  }
}

/// `c` may be exactly a staged operand, but must not overlap one otherwise.
template <class T, class Result, class F, class A, class B, class C>
__forceinline__ void run_small_products(const product_arguments& args) {
  using operand_a = block_matrices<T, A, F>;
  const auto first = static_cast<typename operand_a::index>(blockIdx.x) * operand_a::capacity;
  const auto count = static_cast<int>(min(args.products - first, i64{operand_a::capacity}));
  const operand_a a = {args, args.a, first, count};
  const block_matrices<T, B, F> b = {args, args.b, first, count};
  const block_matrices<Result, C, F> c = {args, args.c, first, count};

  follow_previous_kernel();
  a.start_filling();
  b.start_filling();
  finish_copies();
  if (a.changes_midway() || b.changes_midway()) {
#pragma unroll 1
    for (int round = 0; round < F::rounds; ++round)
      multiply_patch<T, Result, F, true>(a, b, c, round);
  } else {
#pragma unroll
    for (int round = 0; round < F::rounds; ++round)
      multiply_patch<T, Result, F, false>(a, b, c, round);
  }
  if constexpr (decltype(c)::is_staged) __syncthreads();
  c.drain();
}

}  // namespace ndcuda::detail
