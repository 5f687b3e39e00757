// A kernel with displaced operands first runs its locator, which computes their displacements. It
// then runs as any other does, on a copy of its arguments that the compiler keeps in registers.
#pragma once

#include "kernels/indexing.cuh"
#include "ndcuda/detail/ops/indexed.hpp"

namespace ndcuda::detail {

template <class Own, class Locator>
struct located_arguments {
  Own own;
  u64 words[Locator::words];  ///< Its inputs' addresses, and then its scalars.
};

template <class T>
__forceinline__ T index_at(u64 address) {
  return cells_at<T>(address)->value;
}

/// Every family's arguments start with these.
template <class K, class Own>
__forceinline__ arguments<K>& common_part(Own& own) {
  return reinterpret_cast<arguments<K>&>(own);
}

__forceinline__ bool is_first_thread() { return (threadIdx.x | blockIdx.x) == 0; }

}  // namespace ndcuda::detail
