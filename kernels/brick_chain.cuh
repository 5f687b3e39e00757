// How the bricks along a scan's lines learn the totals before them, when each is a block of its
// own.
//
// It is the tree of kernels/lookback.cuh, but one thread looks back for each line.
#pragma once

#include "kernels/lookback.cuh"

namespace ndcuda::detail {

template <class K>
struct brick_chain {
  using state = typename K::state;
  static NDCUDA_CONSTANT int batch = sizeof(state) <= 8 ? 8 : 4;
  static NDCUDA_CONSTANT int last_digit = (1 << chain_shift) - 1;

  /// Waits for `count` entries, and combines them in order.
  __forceinline__ state sum(int first, int count) const {
    state total = K::identity();
#pragma unroll 1
    for (; count > 0; count -= batch, first += batch) {
      state terms[batch];
      for (bool is_ready = false; !is_ready;) {
        is_ready = true;
#pragma unroll
        for (int i = 0; i < batch; ++i) is_ready &= tree.read(first + min(i, count - 1), terms[i]);
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (i < count) total = K::combine(total, terms[i]);
      }
    }
    return total;
  }

  /// Leaves each level's carry `pitch` after the last. The brick's `own` total is published.
  __forceinline__ void look_back(int number, state own, state* carries, int pitch) {
    bool ends_group = true;
#pragma unroll 1
    for (int level = 0; level < chain_levels; ++level, number >>= chain_shift) {
      const int digit = number & last_digit;
      const state carry = carries[level * pitch] = sum(number - digit, digit);
      tree.rise(chain_shift);
      ends_group = ends_group && digit == last_digit;
      if (ends_group) tree.publish(number >> chain_shift, own = K::combine(carry, own));
    }
  }

  tree_level<state> tree;
};

}  // namespace ndcuda::detail
