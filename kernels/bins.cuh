// The bin family: additions by offset. A block sums in shared memory, and adds to the target once.
//
// Where the target's span fits, shared memory holds copies of it, and a warp's threads use
// different ones. Otherwise it is a cache whose slots go to the first bins that ask, which popular
// ones do.
#pragma once

#include "kernels/effects.cuh"
#include "ndcuda/detail/ops/indexed.hpp"

namespace ndcuda::detail {

template <class K>
struct bins_arguments : arguments<K> {
  bin_walk bins;
};

/// The compiler cannot tell that an address from a scalar is global, and telling it through
/// `__cvta_global_to_generic` can send NVRTC into an endless loop.
template <class T>
__forceinline__ void add_to_global(T* total, T term) {
  if constexpr (is_complex<T>) {
    add_to_global(&total->re, term.re);
    add_to_global(&total->im, term.im);
  } else if constexpr (is_same<T, f32>) {
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(total), "f"(term));
  } else if constexpr (is_same<T, f64>) {
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(total), "d"(term));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(total), "r"(term));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(total), "l"(term));
  } else {
    add_to(total, term);
  }
}

template <class K>
struct bins {
  using T = typename K::effect_value;
  using wide = choose_t<is_integer<T>, unsigned_t<T>, wide_t<T>>;
  /// One value for all is counted, and multiplied at the end.
  using sum = choose_t<K::counts != 0, u32, wide>;
  using bin = choose_t<K::has_wide_bins != 0, u64, u32>;

  static NDCUDA_CONSTANT bin unclaimed = ~bin{0};
  static NDCUDA_CONSTANT int patience = 4;

  /// The sum for a bin that a thread keeps meeting.
  struct favourite {
    bin place;
    sum total;
    int credit;
  };

  /// Stands for no bin. Counting there saves a branch.
  __forceinline__ bin spare() const { return static_cast<bin>(args.bins.span); }
  __forceinline__ int slots() const { return static_cast<int>(args.bins.slots); }
  __forceinline__ sum* sums() const { return reinterpret_cast<sum*>(shared_bytes); }
  __forceinline__ bin* keys() const { return reinterpret_cast<bin*>(sums() + slots()); }

  /// The shared address of a copy, whose number wraps around.
  __forceinline__ int copy_at(int number) const {
    return shared_address((number & static_cast<int>(args.bins.copies - 1)) *
                          static_cast<int>(args.bins.copy_bytes));
  }

  /// Along rows, threads are a vector apart, and would share banks without the swizzle.
  __forceinline__ sum* entry(int copy, u32 place) const {
    if constexpr (K::has_rows) place ^= place >> 5 & (K::lanes - 1);
    return static_cast<sum*>(
        __cvta_shared_to_generic(copy + place * static_cast<u32>(args.bins.bin_bytes)));
  }

  __forceinline__ void add_to_target(bin place, sum total) const {
    if (!convert<bool>(total)) return;  // the span may have gaps, which must not be touched
    T* const element = reinterpret_cast<T*>(target) + place;
    if constexpr (K::counts) {
      add_to_global(element, convert<T>(ops::multiply{}(convert<real_t<wide>>(total), each)));
    } else {
      add_to_global(element, convert<T>(total));
    }
  }

  __forceinline__ void add(bin place, sum total) const {
    if constexpr (K::is_cache) {
      // Neighbouring bins get neighbouring slots, and strided ones are spread.
      const u32 spread = static_cast<u32>(place >> 5) * 0x9e3779b1U >> 16;
      const u32 slot = (static_cast<u32>(place) + spread) & (slots() - 1);
      using word = choose_t<K::has_wide_bins != 0, unsigned long long, u32>;
      const bin owner = atomicCAS(reinterpret_cast<word*>(keys() + slot), unclaimed, place);
      if (owner != unclaimed && owner != place) return add_to_target(place, total);
      add_to(sums() + slot, total);
    } else {
      add_to(entry(own_copy, place), total);
    }
  }

  /// Most additions are loops that retry on a conflict, so a dominant bin stays in registers. It
  /// gives way after a few misses in a row. Rows spread their additions anyway.
  __forceinline__ void add_unless_favoured(bin place, sum term) {
    if constexpr (K::has_rows) return add(place, term);
    if (place == own.place) {
      own = {place, ops::add{}(own.total, term), patience};
      return;
    }
    const favourite old = own;
    const bool gives_way = --own.credit < 0;
    if (gives_way) own = {place, term, 0};
    add(gives_way ? old.place : place, gives_way ? old.total : term);
  }

  __forceinline__ void take(int lane, bool is_live, u64 first, i64 offset, i64 span, T value) {
    target = first;
    each = convert<wide>(value);
    // Narrow offsets then take one comparison.
    const bin place = K::has_wide_bins || offset >> 32 == 0 ? static_cast<bin>(offset) : unclaimed;
    const bool is_wanted = is_live & (place < static_cast<bin>(span));
    places[lane] = is_wanted ? place : spare();
    if constexpr (K::counts) {
      terms[lane] = 1;
    } else {
      terms[lane] = each;
    }
  }

  template <class Value>
  static __forceinline__ void lay_down(Value* all, const Value (&values)[K::lanes]) {
    chunk<sizeof(values)> raw;
    memcpy(&raw, values, sizeof(raw));
    reinterpret_cast<decltype(raw)*>(all)[threadIdx.x] = raw;
  }

  /// Additions that reach memory coalesce only if neighbouring threads make neighbouring ones. So
  /// a warp deals its lanes out again, through the shared memory after the cache.
  __forceinline__ void deal_lanes() {
    bin* const all_places = keys() + slots();
    sum* const all_terms = reinterpret_cast<sum*>(all_places + K::threads * K::lanes);
    __syncwarp();
    lay_down(all_places, places);
    if constexpr (!K::counts) lay_down(all_terms, terms);
    __syncwarp();
    const int first = threadIdx.x / 32 * 32 * K::lanes + threadIdx.x % 32;
#pragma unroll
    for (int lane = 0; lane < K::lanes; ++lane) {
      places[lane] = all_places[first + 32 * lane];
      if constexpr (!K::counts) terms[lane] = all_terms[first + 32 * lane];
    }
  }

  /// The additions branch, so they wait until the lanes have shared their arithmetic.
  __forceinline__ void end_item() {
    if constexpr (K::deals_lanes) deal_lanes();
#pragma unroll
    for (int lane = 0; lane < K::lanes; ++lane) {
      if constexpr (K::counts && !K::is_cache) {
        // From sm_80, threads that count in the same word take one pass.
        atomicAdd(entry(own_copy, places[lane]), 1U);
      } else if (places[lane] != spare()) {
        add_unless_favoured(places[lane], terms[lane]);
      }
    }
  }

  __forceinline__ void start() {
    own_copy = copy_at(threadIdx.x >> static_cast<int>(args.bins.copy_shift));
    hide_from_optimiser(own_copy);  // or each addition would work it out again
#pragma unroll 1
    for (int slot = threadIdx.x; slot < slots(); slot += K::threads) {
      sums()[slot] = {};
      if constexpr (K::is_cache) keys()[slot] = unclaimed;
    }
    __syncthreads();
  }

  __forceinline__ sum over_copies(int place) const {
    sum total = {};
#pragma unroll 4
    for (int turn = 0; turn < static_cast<int>(args.bins.copies); ++turn)
      total = ops::add{}(total, *entry(copy_at(turn + threadIdx.x), place));
    return total;
  }

  __forceinline__ void finish() const {
    if (convert<bool>(own.total)) add(own.place, own.total);
    __syncthreads();
    const int count = K::is_cache ? slots() : static_cast<int>(args.bins.span);
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += K::threads) {
      if constexpr (K::is_cache) {
        add_to_target(keys()[i], sums()[i]);
      } else {
        add_to_target(i, over_copies(i));
      }
    }
  }

  const bins_arguments<K>& args;
  int own_copy;
  u64 target;
  wide each;
  bin places[K::lanes];
  sum terms[K::lanes];
  favourite own;
};

template <class K, class... Ops>
__forceinline__ void run_bins(const bins_arguments<K>& args) {
  using index = typename K::index;
  constexpr int step = K::threads * K::unroll;
  bins<K> block{args};
  block.start();
  follow_previous_kernel();
  int turn = blockIdx.x;
#pragma unroll 1
  do {
    take_items<K>(args, static_cast<index>(turn) * step + threadIdx.x, K::threads, block,
                  fragment<K, Ops>{}...);
    turn += gridDim.x;
  } while (turn < static_cast<int>(args.bins.turns));
  block.finish();
}

}  // namespace ndcuda::detail
