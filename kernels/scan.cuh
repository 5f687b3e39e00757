// The scan family. A team scans one tile in registers, so each element is read and written once.
// Each warp takes a stretch of the tile, in `depth` slices of one item for each of its members.
//
// A kernel that `parks` takes twice as much: it scans the first half of each stretch, and leaves it
// in shared memory while it scans the second.
//
// Groups nest: lanes, halves of slices, slices, stretches, and then tiles. At each depth an element
// is combined with the very value that the last element before its group has there. Carries are
// never combined with each other first, which would round differently and let a running sum fall.
#pragma once

#include "kernels/lookback.cuh"
#include "kernels/scratch.cuh"

namespace ndcuda::detail {

template <class K, class... Ops>
struct scan {
  using index = typename K::index;
  using state = typename K::state;
  static NDCUDA_CONSTANT int count = K::width * K::results;

  static NDCUDA_CONSTANT int halves = K::parks ? 2 : 1;

  __forceinline__ cursor<K> locate(int half, int item) const {
    const int slice = half * K::depth + item % K::depth;
    const index first = tile * static_cast<index>(args.teams.split_items) +
                        mine.warp() * halves * K::depth * mine.along() + mine.member;
    const index left = static_cast<index>(args.teams.folded_items) - first;
    if constexpr (K::lanes_kept) {
      return down_column(kept[item / K::depth].folded(args, first, true), slice, left);
    } else {
      return kept[item / K::depth].folded(args, first + slice * mine.along(),
                                          slice * mine.along() < left);
    }
  }

  /// All but the step and one comparison is the same for each slice, and so is computed once.
  __forceinline__ cursor<K> down_column(cursor<K> at, int slice, index rows_left) const {
    constexpr index most_rows = 32 * halves * K::depth;
    int slices = at.has_any() ? static_cast<int>(max(min(rows_left, most_rows), index{0})) : 0;
    slices += mine.along() - 1;
    if constexpr (!K::is_one_deep) split_off(slices, args.teams.along);
    keep_as_term(slices);
#pragma unroll
    for (int c = 0; c < K::classes; ++c) {
      index step = mine.along() * static_cast<index>(args.strides[c][K::first_rank]);
      if constexpr (sizeof(index) == 4) keep_as_term(step);
      at.row.of[c] += slice * step;
    }
    at.keep_if(slice < slices);
    at.is_whole = at.is_whole || K::lanes == 1;
    return at;
  }

  /// The state that carries result `result` of an item: when lanes are scanned, the last one's.
  __forceinline__ state& total_of(int item, int result) {
    return states[item * K::lanes + (K::lanes_kept ? result : K::lanes - 1)];
  }

  __forceinline__ void lift(int half) {
    direct_loader<K> loader{args};
#pragma unroll
    for (int item = 0; item < K::unroll; ++item) loader.at[item] = locate(half, item);
    lift_items<true>(args, loader, states, fragment<K, Ops>{}...);
#pragma unroll
    for (int i = 0; i < K::unroll * K::lanes; ++i) {
      // Where lanes are kept, missing items come last in their column and can spoil nothing.
      if (K::lanes_kept) continue;
      if (!loader.at[i / K::lanes].has(i % K::lanes)) states[i] = K::identity();
      if (i % K::lanes > 0) states[i] = K::combine(states[i - 1], states[i]);
    }
  }

  /// Combines a carry into the lanes of an item that lead to one result.
  __forceinline__ void carry_into(int item, int result, const state& carry) {
    constexpr int lanes = K::lanes / K::results;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      state& own = states[item * K::lanes + result * lanes + lane];
      own = K::combine(carry, own);
    }
  }

  /// Makes every state inclusive of its slice, by Sklansky's method: in groups of 2, 4 ... members,
  /// the second half takes the total of the first.
  __forceinline__ void scan_slices() {
#pragma unroll 1
    for (int size = 1; size < mine.along(); size *= 2) {
      const int end_of_first = mine.neighbour(-1 - (mine.member & (size - 1)));
#pragma unroll
      for (int i = 0; i < K::unroll * K::results; ++i) {
        const state carry = state_of(end_of_first, total_of(i / K::results, i % K::results));
        if ((mine.member & size) != 0) carry_into(i / K::results, i % K::results, carry);
      }
    }
  }

  /// Makes every state inclusive of the warp's whole stretch so far, and sums the stretch.
  __forceinline__ void join_slices(int half, state (&totals)[count]) {
#pragma unroll
    for (int i = 0; i < K::unroll * K::results; ++i) {
      const int item = i / K::results;
      state& carry = totals[item / K::depth * K::results + i % K::results];
      if (half > 0 || item % K::depth > 0) carry_into(item, i % K::results, carry);
      const state own = total_of(item, i % K::results);
      carry = K::is_one_deep ? own : state_of(mine.neighbour(mine.along() - 1 - mine.member), own);
    }
  }

  __forceinline__ void carry_into_all(const state (&carry)[count]) {
#pragma unroll
    for (int i = 0; i < K::unroll * K::results; ++i)
      carry_into(i / K::results, i % K::results, carry[i % K::results]);
  }

  /// Finds what comes before this warp's stretch. `before` is the total of the team's earlier
  /// warps.
  __forceinline__ void join_stretches(state (&totals)[count], state (&before)[count]) {
    mine.post(totals, mine.member == 0);
    mine.template collect<K>(before, 0, mine.warp());
    const bool has_tiles = !K::takes_one_step && args.teams.splits.value > 1;
    if (has_tiles) {
      memcpy(totals, before, sizeof(totals));
      if (mine.rank() == 0) mine.template collect<K>(totals, 0, mine.warps());
      earlier_tiles().look_back(tile, totals);
    }
    carry_into_all(before);
  }

  __forceinline__ lookback<K> earlier_tiles() const { return {args, mine, kept[0]}; }

  __forceinline__ state& parked(int i) const {
    return reinterpret_cast<state*>(shared_bytes +
                                    args.teams.parking_base)[i * K::threads + threadIdx.x];
  }

  __forceinline__ void finish(int half, const state (&before)[count]) {
    if (half + 1 < halves) {
#pragma unroll
      for (int i = 0; i < K::unroll * K::lanes; ++i) states[i] = parked(i);
      carry_into_all(before);
    }
    if constexpr (!K::takes_one_step) {
      earlier_tiles().take_carries(tile, [&](const auto& carry) { carry_into_all(carry); });
    }
#pragma unroll
    for (int item = 0; item < K::unroll; ++item) {
      cursor<K> at = locate(half, item);
      if constexpr (K::overlaps_strips)
        at.keep_if(kept[item / K::depth].stores(args, at) && at.exists);
      finish_item(args, at, states + item * K::lanes, result_fragment<Ops, K::lanes>{}...);
    }
  }

  __forceinline__ void run() {
    // Neighbouring blocks take neighbouring memory.
    int block = blockIdx.x;
    const int inner = split_off(block, K::lanes_kept ? args.teams.kept_blocks : args.teams.splits);
    const launch_part part = K::takes_one_step ? launch_part{} : launch_part(args.launch);
    tile = part.first_tile + (K::lanes_kept ? block : inner);
    mine.find_kept(part.first_kept_block + (K::lanes_kept ? inner : block), kept);
    follow_previous_kernel();
    if (args.launch.is_extra != 0) return clear_scratch<K::threads>(args.launch);

    state totals[count];
    state before[count];
#pragma unroll
    for (int i = 0; i < count; ++i) totals[i] = before[i] = K::identity();
#pragma unroll
    for (int half = 0; half < halves; ++half) {
      lift(half);
      scan_slices();
      join_slices(half, totals);
#pragma unroll
      for (int i = 0; i < K::unroll * K::lanes && half + 1 < halves; ++i) parked(i) = states[i];
    }
    if constexpr (K::width == 1) {
      if (mine.warps() > 1) join_stretches(totals, before);
    }
#pragma unroll
    for (int half = halves - 1; half >= 0; --half) finish(half, before);
  }

  const fold_arguments<K>& args;
  team<K> mine;
  int tile;
  kept_item<K> kept[K::width];
  state states[K::unroll * K::lanes];
};

template <class K>
using scan_arguments = fold_arguments<K>;

template <class K, class... Ops>
__forceinline__ void run_scan(const fold_arguments<K>& args) {
  scan<K, Ops...>{args, team<K>(args)}.run();
}

}  // namespace ndcuda::detail
