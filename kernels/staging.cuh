// A tile of one input in shared memory: filled along the input's own fastest axes, read across
// them.
//
// The axes are ordered: the x axes, the y axes, the rest. Row r of a tile holds the run of elements
// at one x position.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

template <class K>
struct tiled_arguments : arguments<K> {
  tile_walk tiles;
  stage stages[K::staged];
};

/// A tile's span along x or y. It includes the halo, so it may start before the array does.
template <class Index>
struct tile_span {
  __forceinline__ tile_span(Index tile, i64 step, i64 halo, i64 length)
      : origin(tile * static_cast<Index>(step) - static_cast<Index>(halo)),
        begin(origin < 0 ? static_cast<int>(-origin) : 0),
        end(static_cast<int>(
            min(static_cast<Index>(length) - origin, static_cast<Index>(step + halo)))) {}

  Index origin;
  int begin;  ///< [begin, end), counted from the origin, is inside the array.
  int end;
};

template <class K>
struct tile {
  using index = typename K::index;
  static NDCUDA_CONSTANT int first_y = K::x_rank;
  static NDCUDA_CONSTANT int first_outer = first_y + K::y_rank;

  template <class Op>
  __forceinline__ index run_stride() const {
    if constexpr (Op::how != reach::staged_elements) return 1;
    return static_cast<index>(args.strides[Op::stride_class][first_y]);
  }

  /// Where row `row` starts, or would if it were inside the array.
  template <class Op>
  __forceinline__ const char* run_address(int row) const {
    const index start = base.template plus<0, first_y>(args, x.origin + row).of[Op::stride_class];
    return reinterpret_cast<const char*>(
        reinterpret_cast<typename Op::type*>(args.origins[Op::slot]) +
        (start + y.origin * run_stride<Op>()));
  }

  /// Vectors keep their alignment, so a tile starts as far into a chunk as its first run does. The
  /// planner picks a pitch that does the same for every later run.
  template <class Op>
  __forceinline__ int start() const {
    // A row before the array would be divided wrongly between two axes.
    const int row = K::jumps ? x.begin : 0;
    const int skew = Op::how == reach::staged_elements
                         ? 0
                         : (reinterpret_cast<u64>(run_address<Op>(row)) - row * pitch<Op>()) & 15;
    return shared_address(static_cast<int>(args.stages[Op::stage].base)) + skew;
  }

  template <class Op>
  __forceinline__ int pitch() const {
    return static_cast<int>(args.stages[Op::stage].pitch);
  }

  /// Runs change their alignment where the first of two x axes restarts, so later rows move up.
  template <class Op>
  __forceinline__ int jump(int row) const {
    if constexpr (!K::jumps) return 0;
    index first = x.origin + x.begin;
    const int restart =
        x.begin + static_cast<int>(args.extents[0].value - split_off(first, args.extents[0]));
    return row < restart ? 0 : static_cast<int>(args.stages[Op::stage].jump);
  }

  template <class Op>
  __forceinline__ int swizzled(int byte) const {
    if constexpr (!K::swizzles) return byte;
    const stage& where = args.stages[Op::stage];
    return byte ^
           ((byte >> static_cast<int>(where.swizzle_shift)) & static_cast<int>(where.swizzle_mask));
  }

  template <class Op>
  __forceinline__ void fill() const {
    if constexpr (Op::how == reach::staged_block) {
      fill_block<Op>();
    } else if constexpr (is_staged(Op::how)) {
      const divisor& pieces = args.stages[Op::stage].pieces;
      const int count = static_cast<int>(pieces.value);
#pragma unroll 2
      for (int work = x.begin * count + threadIdx.x; work < x.end * count; work += K::threads) {
        int row = work;
        const int piece = split_off(row, pieces);
        if constexpr (Op::how == reach::staged_runs) {
          fill_chunk<Op>(row, piece);
        } else {
          fill_elements<Op>(row, piece, count);
        }
      }
    }
  }

  template <class Op>
  __forceinline__ void fill_chunk(int row, int piece) const {
    const int step = sizeof(typename Op::type);
    const int run = start<Op>() + row * pitch<Op>() + jump<Op>(row);
    const int byte = 16 * piece - (run & 15);
    start_copy_inside<Op, K::prefetches ? copy_route::prefetching : copy_route::cached>(
        args, swizzled<Op>(run + byte), run_address<Op>(row) + byte,
        byte + 16 > y.begin * step && byte < y.end * step);
  }

  template <class Op>
  __forceinline__ void fill_elements(int row, int piece, int pieces) const {
    constexpr int size = sizeof(typename Op::type);
    const char* const run = run_address<Op>(row);
#pragma unroll
    for (int i = 0; i < elements_per_piece; ++i) {
      const int element = piece + i * pieces;
      start_copy<size>(swizzled<Op>(start<Op>() + row * pitch<Op>() + element * size),
                       run + static_cast<i64>(element * run_stride<Op>()) * size,
                       element >= y.begin && element < y.end);
    }
  }

  template <class Op>
  __forceinline__ void fill_block() const {
    if (x.begin >= x.end) return;
    const int first = start<Op>();
    const int end = first + (x.end - 1) * pitch<Op>() + y.end * sizeof(typename Op::type);
    const char* const source = run_address<Op>(0) - first;
#pragma unroll 4
    for (int byte = ((first + x.begin * pitch<Op>()) & ~15) + 16 * threadIdx.x; byte < end;
         byte += 16 * K::threads) {
      start_copy_inside<Op, copy_route::prefetching>(args, swizzled<Op>(byte), source + byte, true);
    }
  }

  /// Before swizzling.
  template <class Op>
  __forceinline__ int address_of(int row, int element) const {
    int address = start<Op>() + row * pitch<Op>() + element * int{sizeof(typename Op::type)};
    keep_as_term(address);
    return address;
  }

  template <class Op>
  __forceinline__ typename Op::type at(int address) const {
    using T = typename Op::type;
    return same_bits<T>(shared_at<T>(swizzled<Op>(address)));
  }

  const tiled_arguments<K>& args;
  offsets<K> base;  ///< From the axes outside the tile.
  tile_span<index> x;
  tile_span<index> y;
};

}  // namespace ndcuda::detail
