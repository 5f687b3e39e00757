// The lookup family: each load's offset moves by one along a row, or not at all, as when whole rows
// are taken, rolled or joined. A thread takes one item from each part of a row, so it makes one
// lookup for them all, and moves them as vectors.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

template <class K>
using lookups_arguments = arguments<K>;

/// What `read_shifted` needs to know of an array that is not an operand.
template <bool IsGuarded>
struct lone_array {
  static NDCUDA_CONSTANT int guard = IsGuarded ? 0 : -1;
  static NDCUDA_CONSTANT int guards = 1, rank = 1, classes = 1, operands = 1, scalar_words = 0;
};

/// What a generated program sees. The other lanes' offsets go unused, and so are never computed.
template <class K>
struct looked_up_items {
  template <class T>
  using values = T[K::unroll][K::lanes];
  using index = typename K::index;

  __forceinline__ explicit looked_up_items(const arguments<K>& arguments) : args(arguments) {
    index row = static_cast<index>(blockIdx.x) * K::threads + threadIdx.x;
    const bool exists = row < static_cast<index>(args.rows.items);
    const index column = split_off(row, args.rows.items_per_row);
    start.row = offsets<K>{}.template plus<1, K::rank>(args, row);
    start.place(args, column * K::lanes);
    start.keep_if(exists);
  }

  /// How far an item is from the first.
  __forceinline__ int gap(int item) const {
    return item * K::lanes * static_cast<int>(args.rows.items_per_row.value);
  }

  __forceinline__ cursor<K> at(int item) const {
    cursor<K> moved = start;
    moved.first += gap(item);
    return moved;
  }

  /// An effect is the same all along a row, so the first lane has it for all.
  __forceinline__ bool has(int item, int lane) const { return item + lane == 0 && start.exists; }

  template <class Op, class T>
  __forceinline__ void read(values<T>& to) const {
    if constexpr (Op::how == reach::splat && !Op::is_index) {
      spread(to, detail::read<T>(lane_address<Op>(args, start, 0), start.exists));
    } else {
#pragma unroll
      for (int i = 0; i < K::unroll; ++i) load<Op>(args, at(i), to[i]);
    }
  }

  template <class Op, class T>
  __forceinline__ void write(const values<T>& from) const {
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) store<Op>(args, at(i), from[i]);
  }

  template <int Number, class T>
  __forceinline__ void look_up(values<T>& to, const values<u64>& first, const values<i64>& offset,
                               const values<i64>& span) const {
    constexpr int size = sizeof(T);
    const T* const from = reinterpret_cast<const T*>(first[0][0]) + offset[0][0];
    const i64 room = span[0][0] - offset[0][0];
    if constexpr ((K::splats >> Number & 1) != 0) {
      spread(to, detail::read<T>(from, start.exists && offset[0][0] >= 0 && room > 0));
      return;
    }
    // The positions from the first lane that are in the row, and in the source too.
    const i64 last = min(room, i64{start.length - start.first});
    const i64 least = max(-offset[0][0], i64{-start.first});
    const bool has_any = start.exists && least < last;
    using source = lone_array<(K::cut_ends >> Number & 1) != 0>;
    arguments<source> guarded;
    guarded.bounds[0] = {first[0][0], first[0][0] + span[0][0] * size};
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) {
      const int begin = (has_any ? static_cast<int>(least) : 0) - gap(i);
      const int end = (has_any ? static_cast<int>(last) : 0) - gap(i);
      const T* const own = from + args.rows.items_per_row.value * (i * K::lanes);
      if constexpr (K::lanes > 1 && K::lanes * size >= 4) {
        const auto raw = read_shifted<source, size * K::lanes>(
            guarded, reinterpret_cast<const char*>(own), begin < K::lanes && end > 0, size * begin,
            size * end);
        memcpy(to[i], &raw, sizeof(raw));
      } else {
#pragma unroll
        for (int lane = 0; lane < K::lanes; ++lane)
          to[i][lane] = detail::read<T>(own + lane, lane >= begin && lane < end);
      }
    }
  }

  template <class T>
  static __forceinline__ void spread(values<T>& to, T value) {
#pragma unroll
    for (int i = 0; i < K::unroll * K::lanes; ++i) to[i / K::lanes][i % K::lanes] = value;
  }

  const arguments<K>& args;
  cursor<K> start;
};

template <class K, class... Ops>
__forceinline__ void run_lookups(const arguments<K>& args) {
  const looked_up_items<K> items(args);
  follow_previous_kernel();
  K::compute(args.scalars, items, Ops{}...);
}

}  // namespace ndcuda::detail
