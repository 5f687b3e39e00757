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
  static NDCUDA_CONSTANT int words = sizeof(state) / 4;
  static NDCUDA_CONSTANT int batch = words <= 2 ? 8 : 4;
  static NDCUDA_CONSTANT int last_digit = (1 << chain_shift) - 1;

  __forceinline__ volatile u64* entry(int number) const {
    return reinterpret_cast<u64*>(args.launch.scratch) + (number * lines + line) * words;
  }

  __forceinline__ void publish(int number, const state& total) const {
    publish_words(entry(number), total);
  }

  /// Waits for `count` entries, and combines them in order.
  __forceinline__ state sum(int first, int count) const {
    state total = K::identity();
#pragma unroll 1
    for (; count > 0; count -= batch, first += batch) {
      state terms[batch];
      for (bool is_ready = false; !is_ready;) {
        is_ready = true;
#pragma unroll
        for (int i = 0; i < batch; ++i)
          is_ready &= read_words(entry(first + min(i, count - 1)), terms[i]);
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (i < count) total = K::combine(total, terms[i]);
      }
    }
    return total;
  }

  /// Leaves each level's carry `pitch` after the last. The brick's `own` total is published.
  __forceinline__ void look_back(int number, state own, state* carries, int pitch) const {
    int level_start = 0;
    int level_size = static_cast<int>(args.teams.splits.value);
    bool ends_group = true;
#pragma unroll 1
    for (int level = 0; level < chain_levels; ++level, number >>= chain_shift) {
      const int digit = number & last_digit;
      const state carry = carries[level * pitch] = sum(level_start + number - digit, digit);
      level_start += level_size;
      level_size >>= chain_shift;
      ends_group = ends_group && digit == last_digit;
      if (ends_group) publish(level_start + (number >> chain_shift), own = K::combine(carry, own));
    }
  }

  const fold_arguments<K>& args;
  i64 lines;  ///< Of all the bricks side by side.
  i64 line;
};

}  // namespace ndcuda::detail
