// How a scan's tile learns the total of the tiles before it, in the same launch.
//
// Each tile publishes its own total, and the last of every `radix` tiles also publishes theirs, and
// so on up. A tile's carries are then short sums on each level. No tile waits for another's
// carries, and the grouping depends on position alone, so the bits never depend on timing. A tile
// waits only for blocks with lower numbers, which the GPU starts first.
//
// Where scratch is short, each level is a ring. A launch then takes one turn of the lowest, so
// whatever it overwrites has been read for the last time.
#pragma once

#include "kernels/teams.cuh"

namespace ndcuda::detail {

/// One level of one line's tree. Each word of a state travels with its number, so no fence is
/// needed.
template <class States>
struct tree_level {
  static NDCUDA_CONSTANT int words = sizeof(States) / 4;

  __forceinline__ tree_level(const launch_state& launch, const team_walk& walk, i64 line)
      : origin(reinterpret_cast<u64*>(launch.scratch) + line * words),
        lines(walk.lines),
        count(static_cast<int>(walk.splits.value)),
        ring(static_cast<int>(walk.ring)) {}

  __forceinline__ void rise(int shift) {
    start += min(count, ring);
    count >>= shift;
    ring = max(ring >> shift, 1 << shift);
  }

  __forceinline__ volatile u64* entry(int number) const {
    return origin + (start + (number & (ring - 1))) * lines * words;
  }

  __forceinline__ void publish(int number, const States& totals) const {
    u32 raw[words];
    memcpy(raw, &totals, sizeof(raw));
#pragma unroll
    for (int i = 0; i < words; ++i)
      entry(number)[i] = u64{~static_cast<u32>(number)} << 32 | raw[i];
  }

  /// False if they were not all there yet.
  __forceinline__ bool read(int number, States& totals) const {
    u32 raw[words];
    u32 tags = ~0U;
#pragma unroll
    for (int i = 0; i < words; ++i) {
      const u64 word = entry(number)[i];
      raw[i] = static_cast<u32>(word);
      tags &= static_cast<u32>(word >> 32) ^ number;
    }
    memcpy(&totals, raw, sizeof(raw));
    return tags == ~0U;
  }

  u64* origin;
  i64 lines;
  int count;
  int ring;
  int start = 0;
};

template <class K>
struct lookback {
  using state = typename K::state;
  using states = state[K::results];
  // Every tile waits for these sums, so the reads of this many terms overlap.
  static NDCUDA_CONSTANT int batch = sizeof(states) <= 16 ? 8 : 2;

  __forceinline__ tree_level<states> lowest_level() const {
    const int first = args.launch.first_kept_block * mine.seats();
    return {args.launch, args.teams, kept.number - first};
  }

  __forceinline__ void publish(const tree_level<states>& level, int number,
                               const states& totals) const {
    if (mine.rank() == 0 && kept.exists) level.publish(number, totals);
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

  /// Publishes the tile's `own` total, and waits for those before it. On each level, each warp
  /// sums one run of them into its mailbox. The whole block must call this.
  __forceinline__ void look_back(int tile, states& own) const {
    tree_level<states> tree = lowest_level();
    publish(tree, tile, own);
    bool ends_group = true;
#pragma unroll 1
    for (int number = tile, level = 0; number > 0; number >>= shift(), ++level) {
      const int digit = number & last_digit();
      if (const int count = min(digit - mine.warp() * mine.along(), mine.along()); count > 0) {
        states run = {};
        if (mine.member < count && kept.exists) {
          while (!tree.read(number - digit + mine.rank(), run)) continue;
        }
        __syncwarp();  // Waiting splits a warp, and its shuffles would then be far slower.
        if constexpr (!K::is_one_deep) sum_members(run, count);
        if (mine.member == 0 && mine.is_active)
          memcpy(mailbox(level, mine.warp()), run, sizeof(run));
      }
      tree.rise(shift());
      ends_group = ends_group && digit == last_digit();
      if (!ends_group) continue;
      __syncthreads();
      take_level(level, digit, [&](const states& carry) {
#pragma unroll
        for (int i = 0; i < K::results; ++i) own[i] = K::combine(carry[i], own[i]);
      });
      publish(tree, number >> shift(), own);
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

}  // namespace ndcuda::detail
