// The tiled family, for inputs whose fastest axis is not the output's. Those inputs pass through
// shared memory; every other operand moves as it does in the strided family.
#pragma once

#include "kernels/staging.cuh"

namespace ndcuda::detail {

/// Lanes run along the x axes, and each y is a row. When the tile holds all of x, and the
/// output is contiguous across x and y, the kernel is `interleaved`: lanes run along both.
template <class K>
struct tile_loader {
  using index = typename K::index;

  __forceinline__ void take(int slot, int item) {
    const tiled_arguments<K>& args = source.args;
    bool exists = item < static_cast<int>(args.rows.items);
    if (!exists) item = 0;  // its reads must stay inside shared memory
    const tile_span<index>& crossed = K::interleaved ? source.y : source.x;
    const index inner = K::interleaved ? args.tiles.inner.value : 1;
    const index start = (crossed.origin + static_cast<index>(args.tiles.halo)) * inner;

    if constexpr (K::interleaved) {
      at[slot].row = source.base;
      at[slot].place(args, start + item * K::lanes);
    } else {
      // A warp takes a strip of several rows: a single row would read few banks of each column.
      const int shift = static_cast<int>(args.tiles.strip_shift);
      int strip = item >> shift;
      y[slot] = split_off(strip, args.tiles.y_step);
      const int column = (strip << shift) + (item & ((1 << shift) - 1));
      at[slot].row = source.base.template plus<tile<K>::first_y, tile<K>::first_outer>(
          args, source.y.origin + y[slot]);
      at[slot].place(args, start + column * K::lanes);
      exists = exists && y[slot] < source.y.end;
    }
    position[slot] = static_cast<int>(at[slot].first - crossed.origin * inner);
    at[slot].keep_if(exists);
  }

  template <class Op, class Values>
  __forceinline__ void fetch(int slot, Values& values) const {
    if constexpr (is_staged(Op::how) && K::rotates) {
      fetch_rotated<Op>(slot, values);
    } else if constexpr (is_staged(Op::how)) {
#pragma unroll
      for (int i = 0; i < K::lanes; ++i)
        values[i] = source.template at<Op>(address_of<Op>(slot, i));
    } else {
      load<Op, K>(source.args, at[slot], values);
    }
  }

  /// A strip reads every fourth bank. Where each row moves back by its own amount, a warp's four
  /// strips would meet in those, so each starts at the word of its item that has banks to itself.
  template <class Op, class Values>
  __forceinline__ void fetch_rotated(int slot, Values& values) const {
    constexpr int per_word = K::lanes / 4;
    const int first = address_of<Op>(slot, 0);
    const int pitch = source.template pitch<Op>();
    // The banks from one word to the next are odd, and so their own inverse modulo 4.
    const int turn = (static_cast<int>(threadIdx.x >> 3) - (first >> 2)) * (per_word * pitch >> 2);
    chunk<16> item;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      const int start = first + ((word + turn) & 3) * (per_word * pitch);
      typename Op::type part[per_word];
#pragma unroll
      for (int i = 0; i < per_word; ++i) part[i] = source.template at<Op>(start + i * pitch);
      memcpy(&item.words[word], part, 4);
    }
#pragma unroll
    for (int by = 1; by <= 2; ++by) {
      const chunk<16> before = item;
#pragma unroll
      for (int word = 0; word < 4; ++word)
        item.words[word] = (turn & by) != 0 ? before.words[(word - by) & 3] : before.words[word];
    }
    memcpy(values, &item, 16);
  }

  template <class Op>
  __forceinline__ int address_of(int slot, int i) const {
    int lane = position[slot] + i;
    if constexpr (K::interleaved) {
      const int row = split_off(lane, source.args.tiles.inner);
      return source.template address_of<Op>(row, lane);
    } else {
      return source.template address_of<Op>(position[slot], y[slot]) +
             i * source.template pitch<Op>() + source.template jump<Op>(position[slot] + i);
    }
  }

  const tile<K>& source;
  cursor<K> at[K::unroll];
  int position[K::unroll];  ///< Of lane 0, from the tile's origin.
  int y[K::unroll];
};

template <class K, class... Ops>
__forceinline__ void run_tiled(const tiled_arguments<K>& args) {
  using index = typename K::index;
  const tile_walk& tiles = args.tiles;
  int outer = blockIdx.x;
  index y = tiles.y_first != 0 ? split_off(outer, tiles.y_tiles) : 0;
  const index x = split_off(outer, tiles.x_tiles);
  if (tiles.y_first == 0) y = split_off(outer, tiles.y_tiles);
  const tile<K> source{args,
                       offsets<K>{}.template plus<tile<K>::first_outer, K::rank>(args, outer),
                       {x, tiles.x_step, K::interleaved ? 0 : tiles.halo, tiles.x_length},
                       {y, tiles.y_step.value, K::interleaved ? tiles.halo : 0, tiles.y_length}};
  follow_previous_kernel();
  (source.template fill<Ops>(), ...);
  finish_copies();

#pragma unroll 1
  for (int item = threadIdx.x; item < static_cast<int>(args.rows.items);
       item += K::unroll * K::threads) {
    tile_loader<K> loader{source};
#pragma unroll
    for (int slot = 0; slot < K::unroll; ++slot) loader.take(slot, item + slot * K::threads);
    run_items<K>(args, loader, fragment<K, Ops>{}...);
  }
}

}  // namespace ndcuda::detail
