// How a scan's tile learns the total of the tiles before it, in the same launch.
//
// Each tile publishes its own total, and the last of every `radix` tiles also publishes theirs, and
// so on up. A tile's prefix is then one short sum on each level. No tile waits for another's
// prefix, and the grouping depends on position alone, so the bits never depend on timing. A tile
// waits only for blocks with lower numbers, which the GPU starts first.
#pragma once

#include "kernels/teams.cuh"

namespace ndcuda::detail {

/// Each word of a state travels with its own ready flag, so no fence is needed.
inline NDCUDA_CONSTANT u64 ready_flag = u64{1} << 32;

template <class K>
struct lookback {
  using state = typename K::state;
  using states = state[K::results];
  static NDCUDA_CONSTANT int words = sizeof(states) / 4;

  __forceinline__ volatile u64* entry(int number) const {
    return reinterpret_cast<u64*>(args.teams.scratch) +
           (number * args.teams.kept_items + kept.number) * words;
  }

  __forceinline__ void publish(int number, const states& totals) const {
    if (mine.rank() != 0 || !kept.exists) return;
    u32 raw[words];
    memcpy(raw, totals, sizeof(raw));
#pragma unroll
    for (int i = 0; i < words; ++i) entry(number)[i] = ready_flag | raw[i];
  }

  __forceinline__ void add_published(int number, states& totals) const {
    u32 raw[words];
    for (u64 flags = 0; (flags & ready_flag) == 0;) {
      flags = ready_flag;
#pragma unroll
      for (int i = 0; i < words; ++i) {
        const u64 word = entry(number)[i];
        raw[i] = static_cast<u32>(word);
        flags &= word;
      }
    }
    states earlier;
    memcpy(earlier, raw, sizeof(raw));
#pragma unroll
    for (int i = 0; i < K::results; ++i) totals[i] = K::combine(earlier[i], totals[i]);
  }

  /// Gives every thread the total of the tiles before `tile`. The whole block must call this.
  __forceinline__ void find_prefix(int tile, const states& own, states& prefix) const {
    const int shift = static_cast<int>(args.teams.radix_shift);
    const int last_digit = (1 << shift) - 1;
    publish(tile, own);
#pragma unroll
    for (state& each : prefix) each = K::identity();

    int level_start = 0;
    int level_size = static_cast<int>(args.teams.splits.value);
    bool ends_group = true;
#pragma unroll 1
    for (int number = tile; number > 0; number >>= shift) {
      const int digit = number & last_digit;
      if (mine.rank() < digit && kept.exists)
        add_published(level_start + number - digit + mine.rank(), prefix);
      level_start += level_size;
      level_size >>= shift;
      ends_group = ends_group && digit == last_digit;
      if (!ends_group) continue;
      states group;
      memcpy(group, prefix, sizeof(states));
      mine.template combine<K, false>(group);
#pragma unroll
      for (int i = 0; i < K::results; ++i) group[i] = K::combine(group[i], own[i]);
      publish(level_start + (number >> shift), group);
    }
    mine.template combine<K, true>(prefix);
  }

  const fold_arguments<K>& args;
  const team<K>& mine;
  const kept_item<K>& kept;
};

/// The launch before the scan: lowers every flag.
template <class K>
__forceinline__ void clear_lookback(const fold_arguments<K>& args) {
  const i64 step = static_cast<i64>(gridDim.x) * K::threads;
#pragma unroll 1
  for (i64 word = static_cast<i64>(blockIdx.x) * K::threads + threadIdx.x;
       word < args.teams.scratch_bytes / 8; word += step) {
    reinterpret_cast<u64*>(args.teams.scratch)[word] = 0;
  }
}

}  // namespace ndcuda::detail
