// The selection family: keeps the values where a mask holds, in order, in one pass.
//
// Each warp packs what it keeps of its stretch into shared memory. Once the block knows how much
// the tiles before it kept, the warps copy that out.
//
// Counts need no fixed order, so a tile adds its own to a counter on each level of a tree, and
// never waits for another's sum. It waits only for blocks with lower numbers, which the GPU starts
// first.
#pragma once

#include "kernels/effects.cuh"
#include "kernels/scratch.cuh"

namespace ndcuda::detail {

template <class K>
using selection_arguments = arguments<K>;

template <class K>
struct selection {
  using index = typename K::index;
  using T = typename K::effect_value;
  /// A stretch is short, so its positions differ in their low bits.
  using packed = chunk<K::keeps_positions ? 2 : sizeof(T)>;

  static NDCUDA_CONSTANT int warps = K::threads / 32;
  static NDCUDA_CONSTANT int stretch_items = 32 * K::unroll * K::rounds;
  static NDCUDA_CONSTANT int size = sizeof(packed);
  /// A counter has the tiles that have arrived above this bit, and their count below.
  static NDCUDA_CONSTANT int arrival_shift = 40;

  __forceinline__ static int warp() { return threadIdx.x / 32; }
  __forceinline__ static int member() { return threadIdx.x % 32; }

  // Shared memory holds each level's sum, each warp's count, and then the stretches.
  __forceinline__ static i64* level_sums() { return reinterpret_cast<i64*>(shared_bytes); }
  __forceinline__ static int* counts() {
    return reinterpret_cast<int*>(level_sums() + tally_levels);
  }
  __forceinline__ static int stretch() {
    return shared_address(tally_bytes + warp() * stretch_items * K::lanes * size);
  }

  __forceinline__ void take(int lane, bool is_live, u64 first, i64 room, u64 count_address,
                            bool is_kept, T value) {
    target = first;
    capacity = room;
    total_address = count_address;
    keeps[lane] = is_live & is_kept;
    memcpy(&values[lane], &value, size);
  }

  /// The running sum over the warp.
  __forceinline__ static int sum_through_own(int count) {
    if constexpr (K::lanes == 1) return __popc(__ballot_sync(~0U, count) << (31 - member()));
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      const int before = __shfl_up_sync(~0U, count, distance);
      if (member() >= distance) count += before;
    }
    return count;
  }

  __forceinline__ void end_item() {
    int own = 0;
#pragma unroll
    for (const bool is_kept : keeps) own += is_kept;
    const int through_own = sum_through_own(own);
    int address = stretch() + (kept + through_own - own) * size;
    kept += __shfl_sync(~0U, through_own, 31);
#pragma unroll
    for (int lane = 0; lane < K::lanes; ++lane) {
      if (keeps[lane]) shared_at<packed>(address) = values[lane];
      address += keeps[lane] ? size : 0;
    }
  }

  /// Each of the first warps serves one level, where it sums the counters before the tile's own.
  __forceinline__ void look_back() const {
    if (warp() >= tally_levels) return;
    const int shift = tally_shift * warp();
    auto* counters = reinterpret_cast<unsigned long long*>(args.launch.scratch);
#pragma unroll
    for (int level = 0; level + 1 < tally_levels; ++level) {
      if (level < warp()) counters += (gridDim.x >> tally_shift * level) + 1;
    }
    const int own = blockIdx.x >> shift;
    if (member() == 0) atomicAdd(counters + own, (u64{1} << arrival_shift) + kept_before(warps));
    const int first = warp() + 1 == tally_levels ? 0 : own >> tally_shift << tally_shift;
    u64 sum = 0;
#pragma unroll 1
    for (int other = first + member(); other < own; other += 32) {
      const u64 complete = u64{1} << (arrival_shift + shift);
      u64 seen = 0;
      while (seen < complete) seen = *static_cast<volatile unsigned long long*>(counters + other);
      sum += seen - complete;
    }
    __syncwarp();
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    if (member() == 0) level_sums()[warp()] = sum;
  }

  __forceinline__ static int kept_before(int end) {
    int sum = 0;
#pragma unroll
    for (int other = 0; other < warps; ++other) sum += other < end ? counts()[other] : 0;
    return sum;
  }

  /// Stores elements [begin, end) of the stretch. The warp's stores start on a sector's boundary.
  __forceinline__ void store_elements(T* to, int begin, int end, i64 origin) const {
    const int phase = static_cast<int>(reinterpret_cast<u64>(to + begin) % 32 / sizeof(T));
#pragma unroll 4
    for (int i = begin - phase + member(); i < end; i += 32) {
      if (i < begin) continue;
      const packed raw = shared_at<packed>(stretch() + i * size);
      if constexpr (K::keeps_positions) {
        write(to + i, origin + static_cast<u16>(raw.word - origin), true);
      } else {
        store_chunk(to + i, raw, true);
      }
    }
  }

  /// Small elements move as words, except at the ends.
  __forceinline__ void store_words(T* to, int count) const {
    const int skew = static_cast<int>(-reinterpret_cast<u64>(to) % 4);
    const int head = min(skew / size, count);
    const int words = (count - head) * size / 4;
    store_elements(to, 0, head, 0);
#pragma unroll 4
    for (int i = member(); i < words; i += 32) {
      const u32 low = shared_at<u32>(stretch() + 4 * i).words[0];
      const u32 high = shared_at<u32>(stretch() + 4 * i + (skew > 0 ? 4 : 0)).words[0];
      write(reinterpret_cast<u32*>(to + head) + i, __funnelshift_r(low, high, 8 * skew), true);
    }
    store_elements(to, head + words * 4 / size, count, 0);
  }

  __forceinline__ void finish(index first_item) const {
    if (member() == 0) counts()[warp()] = kept;
    __syncthreads();
    look_back();
    __syncthreads();
    i64 start = kept_before(warp());
#pragma unroll
    for (int level = 0; level < tally_levels; ++level) start += level_sums()[level];
    if (blockIdx.x + 1 == gridDim.x && threadIdx.x + 1 == K::threads)
      write(reinterpret_cast<i64*>(total_address), start + kept, true);
    const int count = static_cast<int>(max(min(capacity - start, i64{kept}), i64{0}));
    T* const to = reinterpret_cast<T*>(target) + start;
    if constexpr (sizeof(T) < 4) {
      store_words(to, count);
    } else {
      const cursor<K> at = item_at(args, first_item);
      // A ragged row's last item may start past its end, and so after the next row's first
      // position.
      store_elements(to, 0, count, at.row.of[form_of<0>::stride_class] + at.first - K::lanes);
    }
  }

  const arguments<K>& args;
  u64 target;
  i64 capacity;
  u64 total_address;
  int kept;  ///< By the whole warp, so far.
  bool keeps[K::lanes];
  packed values[K::lanes];
};

template <class K, class... Ops>
__forceinline__ void run_selection(const arguments<K>& args) {
  using index = typename K::index;
  using tile = selection<K>;
  follow_previous_kernel();
  if (args.launch.is_extra != 0) return clear_scratch<K::threads>(args.launch);
  tile own{args};
  const index first =
      (static_cast<index>(blockIdx.x) * tile::warps + tile::warp()) * tile::stretch_items;
#pragma unroll 1
  for (int round = 0; round < K::rounds; ++round) {
    take_items<K>(args, first + round * 32 * K::unroll + tile::member(), 32, own,
                  fragment<K, Ops>{}...);
  }
  own.finish(first);
}

}  // namespace ndcuda::detail
