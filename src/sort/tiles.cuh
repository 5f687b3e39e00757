// Stable sorting and merging of one tile of keys in shared memory.
#pragma once

#include <cstdint>

#include "sort/launch.cuh"

namespace ndcuda::detail {

/// Odd, so that threads meet different banks, and enough for a row of 4096 to fit one tile.
inline constexpr int thread_items = 17;
inline constexpr int tile_items = block_threads * thread_items;

template <class Key>
struct tile {
  Key keys[tile_items + thread_items + 1];  // merging reads ahead, past the end
  std::uint16_t origins[tile_items];        // where each key was at first
};

/// How many of the first `taken` keys of a stable merge come from its left run.
template <class Index, class Left, class Right>
__device__ Index merge_split(const Left& left, Index left_count, const Right& right,
                             Index right_count, Index taken) {
  Index low = taken > right_count ? taken - right_count : 0;
  Index high = min(taken, left_count);
  while (low < high) {
    const Index middle = (low + high) >> 1;
    if (right(taken - 1 - middle) < left(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// Merges keys [first, middle) with [middle, end), and calls `emit(i, key, slot)` for the
/// `thread_items` that follow the first `skipped`. Those past the end are meaningless.
template <class Key, class Emit>
__device__ void merge_items(const Key* keys, int first, int middle, int end, int skipped,
                            const Emit& emit) {
  const int split = merge_split([&](int i) { return keys[first + i]; }, middle - first,
                                [&](int i) { return keys[middle + i]; }, end - middle, skipped);
  int left = first + split;
  int right = middle + skipped - split;
  Key left_key = keys[left];
  Key right_key = keys[right];
#pragma unroll
  for (int i = 0; i < thread_items; ++i) {
    const bool takes_right = right < end && (left >= middle || right_key < left_key);
    const int slot = takes_right ? right++ : left++;
    emit(i, takes_right ? right_key : left_key, slot);
    const Key next = keys[slot + 1];
    left_key = takes_right ? left_key : next;
    right_key = takes_right ? next : right_key;
  }
}

/// Sorts one thread's keys by swapping neighbours, which is stable. Bit `i` of `walls` keeps items
/// `i` and `i + 1` apart, and no more than `longest` items lie between walls.
template <class Key>
__device__ void sort_items(Key (&keys)[thread_items], int (&origins)[thread_items], unsigned walls,
                           int longest) {
  const auto order = [&](int i) {
    const Key key = keys[i];
    const int origin = origins[i];
    const bool swaps = keys[i + 1] < key && (walls >> i & 1) == 0;
    keys[i] = swaps ? keys[i + 1] : key;
    keys[i + 1] = swaps ? key : keys[i + 1];
    origins[i] = swaps ? origins[i + 1] : origin;
    origins[i + 1] = swaps ? origin : origins[i + 1];
  };
#pragma unroll 1
  for (int round = 0; round < longest; round += 2) {
#pragma unroll
    for (int i = 0; i + 1 < thread_items; i += 2) order(i);
#pragma unroll
    for (int i = 1; i + 1 < thread_items; i += 2) order(i);
  }
}

/// Each `team` threads merge their sorted items into one run, and leave its origins in the tile.
template <class Key>
__device__ void merge_team(tile<Key>& shared, Key (&keys)[thread_items],
                           int (&origins)[thread_items], int team) {
  const int own = threadIdx.x * thread_items;
  const int lane = threadIdx.x % team;
  const int team_end = min(own + (team - lane) * thread_items, tile_items);
  for (int width = 1;; width *= 2) {
#pragma unroll
    for (int i = 0; i < thread_items; ++i) shared.origins[own + i] = origins[i];
    if (width >= team) break;
#pragma unroll
    for (int i = 0; i < thread_items; ++i) shared.keys[own + i] = keys[i];
    __syncthreads();
    const int first = own - (lane & (2 * width - 1)) * thread_items;
    const int middle = min(first + width * thread_items, team_end);
    const int end = min(middle + width * thread_items, team_end);
    merge_items(shared.keys, first, middle, end, own - first, [&](int i, Key key, int slot) {
      keys[i] = key;
      origins[i] = shared.origins[slot];
    });
    __syncthreads();
  }
  __syncthreads();
}

}  // namespace ndcuda::detail
