// How a scan's tile learns the total of the tiles before it, in the same launch.
//
// Each tile publishes its own total, and the last of every `radix` tiles also publishes theirs, and
// so on up. A tile's carries are then short sums on each level. No tile waits for another's
// carries, and the grouping depends on position alone, so the bits never depend on timing. A tile
// waits only for blocks with lower numbers, which the GPU starts first.
#pragma once

#include "kernels/teams.cuh"

namespace ndcuda::detail {

/// Each word of a state travels with its own ready flag, so no fence is needed.
inline NDCUDA_CONSTANT u64 ready_flag = u64{1} << 32;

template <class States>
__forceinline__ void publish_words(volatile u64* to, const States& totals) {
  u32 raw[sizeof(States) / 4];
  memcpy(raw, &totals, sizeof(raw));
#pragma unroll
  for (int i = 0; i < sizeof(States) / 4; ++i) to[i] = ready_flag | raw[i];
}

/// False if they were not all there yet.
template <class States>
__forceinline__ bool read_words(const volatile u64* from, States& totals) {
  u32 raw[sizeof(States) / 4];
  u64 flags = ready_flag;
#pragma unroll
  for (int i = 0; i < sizeof(States) / 4; ++i) {
    const u64 word = from[i];
    raw[i] = static_cast<u32>(word);
    flags &= word;
  }
  memcpy(&totals, raw, sizeof(raw));
  return flags != 0;
}

template <class K>
struct lookback {
  using state = typename K::state;
  using states = state[K::results];
  static NDCUDA_CONSTANT int words = sizeof(states) / 4;
  // Every tile waits for these sums, so the reads of this many terms overlap.
  static NDCUDA_CONSTANT int batch = words <= 4 ? 8 : 2;

  __forceinline__ volatile u64* entry(int number) const {
    return reinterpret_cast<u64*>(args.launch.scratch) +
           (number * args.teams.kept_items + kept.number) * words;
  }

  __forceinline__ void publish(int number, const states& totals) const {
    if (mine.rank() == 0 && kept.exists) publish_words(entry(number), totals);
  }

  __forceinline__ void read_published(int number, states& totals) const {
    while (!read_words(entry(number), totals)) continue;
  }

  /// Gives each of a warp's members the sum of the first `count`, taken one after another.
  __forceinline__ void sum_members(states& totals, int count) const {
    states own;
    memcpy(own, totals, sizeof(own));
#pragma unroll
    for (state& total : totals) total = K::identity();
#pragma unroll 1
    for (int first = 0; first < count; first += batch) {
#pragma unroll
      for (int i = 0; i < batch * K::results; ++i) {
        const int member = first + i / K::results;
        const state next = state_of(mine.neighbour(member - mine.member), own[i % K::results]);
        if (member < count) totals[i % K::results] = K::combine(totals[i % K::results], next);
      }
    }
  }

  /// Each level has a set of mailboxes, after those of the tile's own warps.
  __forceinline__ state* mailbox(int level, int warp) const {
    return mine.template mailbox<state, K::results>((level + 1) * mine.warps() + warp);
  }

  /// Calls `take` with a level's carries: from the tile's own run, and then from the runs before.
  template <class Take>
  __forceinline__ void take_level(int level, int digit, Take take) const {
    int run = digit;
    states carry;
    if (!K::is_one_deep && split_off(run, args.teams.along) > 0) {
      memcpy(carry, mailbox(level, run), sizeof(carry));
      take(carry);
    }
    if (run == 0) return;
    memcpy(carry, mailbox(level, 0), sizeof(carry));
#pragma unroll 1
    for (int next = 1; next < run; ++next) {
#pragma unroll
      for (int i = 0; i < K::results; ++i) carry[i] = K::combine(carry[i], mailbox(level, next)[i]);
    }
    take(carry);
  }

  /// Waits for the totals before the tile's `own`, which is published. On each level, each warp
  /// sums one run of them into its mailbox. The whole block must call this.
  __forceinline__ void look_back(int tile, states& own) const {
    int level_start = 0;
    int level_size = static_cast<int>(args.teams.splits.value);
    bool ends_group = true;
#pragma unroll 1
    for (int number = tile, level = 0; number > 0; number >>= shift(), ++level) {
      const int digit = number & last_digit();
      if (const int count = min(digit - mine.warp() * mine.along(), mine.along()); count > 0) {
        states run = {};
        if (mine.member < count && kept.exists)
          read_published(level_start + number - digit + mine.rank(), run);
        __syncwarp();  // Waiting splits a warp, and its shuffles would then be far slower.
        if constexpr (!K::is_one_deep) sum_members(run, count);
        if (mine.member == 0 && mine.is_active)
          memcpy(mailbox(level, mine.warp()), run, sizeof(run));
      }
      level_start += level_size;
      level_size >>= shift();
      ends_group = ends_group && digit == last_digit();
      if (!ends_group) continue;
      __syncthreads();
      take_level(level, digit, [&](const states& carry) {
#pragma unroll
        for (int i = 0; i < K::results; ++i) own[i] = K::combine(carry[i], own[i]);
      });
      publish(level_start + (number >> shift()), own);
    }
    __syncthreads();
  }

  /// Calls `take` with each carry that `look_back` found, innermost first.
  template <class Take>
  __forceinline__ void take_carries(int tile, Take take) const {
#pragma unroll 1
    for (int number = tile, level = 0; number > 0; number >>= shift(), ++level)
      take_level(level, number & last_digit(), take);
  }

  __forceinline__ int shift() const { return static_cast<int>(args.teams.radix_shift); }
  __forceinline__ int last_digit() const { return (1 << shift()) - 1; }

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
       word < args.launch.scratch_bytes / 8; word += step) {
    reinterpret_cast<u64*>(args.launch.scratch)[word] = 0;
  }
}

}  // namespace ndcuda::detail
