// The contiguous and strided families: every operand moves straight between memory and registers.
// A contiguous statement is the case of one axis, in which no division is left.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

/// A thread's items lie a block's width apart, so each of its warp's accesses is coalesced.
template <class K>
__forceinline__ void take_consecutive_items(const arguments<K>& args, cursor<K> (&at)[K::unroll]) {
  using index = typename K::index;
#pragma unroll
  for (int i = 0; i < K::unroll; ++i) {
    index item = (static_cast<index>(blockIdx.x) * K::unroll + i) * K::threads + threadIdx.x;
    if constexpr (K::rank == K::lane_rank) {
      at[i].row = {};
      at[i].place(args, item * K::lanes);
    } else {
      const bool exists = item < static_cast<index>(args.rows.items);
      const index column = split_off(item, args.rows.items_per_row);
      at[i].row = offsets<K>{}.template plus<K::lane_rank, K::rank>(args, item);
      at[i].place(args, column * K::lanes);
      at[i].keep_if(exists);
    }
  }
}

/// A thread's items are in neighbouring rows, which share its divisions and often its cache lines.
template <class K>
__forceinline__ void take_neighbouring_rows(const arguments<K>& args, cursor<K> (&at)[K::unroll]) {
  using index = typename K::index;
  index item = static_cast<index>(blockIdx.x) * K::threads + threadIdx.x;
  const bool exists = item < static_cast<index>(args.rows.items);
  const index column = split_off(item, args.rows.items_per_row);
  const index group = K::rank == K::lane_rank + 1 ? item : split_off(item, args.rows.row_groups);
  const auto plane = offsets<K>{}.template plus<K::lane_rank + 1, K::rank>(args, item);
#pragma unroll
  for (int i = 0; i < K::unroll; ++i) {
    const index row = group * K::unroll + i;
    at[i].row = plane;
    at[i].row.step(args, K::lane_rank, row);
    at[i].place(args, column * K::lanes);
    at[i].keep_if(exists && row < static_cast<index>(args.extents[K::lane_rank].value));
  }
}

template <class K>
using strided_arguments = arguments<K>;

template <class K, class... Ops>
__forceinline__ void run_strided(const arguments<K>& args) {
  direct_loader<K> loader{args};
  if constexpr (K::unrolls_rows) {
    take_neighbouring_rows(args, loader.at);
  } else {
    take_consecutive_items(args, loader.at);
  }
  follow_previous_kernel();
  run_items(args, loader, fragment<K, Ops>{}...);
}

}  // namespace ndcuda::detail
