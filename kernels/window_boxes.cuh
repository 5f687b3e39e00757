// The window family's staged kernel, for taps in one plane. A block first copies its box of each
// window, with the halo, to shared memory. So it does the weights: single elements of one array.
#pragma once

#include "kernels/windows.cuh"

namespace ndcuda::detail {

template <class K>
using window_boxes_arguments = windows_arguments<K>;

template <class K>
struct staged_patch : patch<K> {
  using base = patch<K>;
  using index = typename K::index;
  static NDCUDA_CONSTANT int down = K::threads / K::across;
  static NDCUDA_CONSTANT int box_width = K::across * K::lanes * K::repeats;
  static NDCUDA_CONSTANT int box_height = down * K::rows;

  __forceinline__ static int column() { return threadIdx.x % K::across; }
  __forceinline__ static int row() { return threadIdx.x / K::across; }

  __forceinline__ explicit staged_patch(const windows_arguments<K>& args) : base{args} {
    index at[3];
    corner = base::split(blockIdx.x, at);
    corner.step(args, 0, at[0] * box_width);
    corner.step(args, 1, at[1] * box_height);
    corner.step(args, 2, at[2]);
    width = static_cast<int>(min(base::extent(0) - at[0] * box_width, index{box_width}));
    height = static_cast<int>(min(base::extent(1) - at[1] * box_height, index{box_height}));
  }

  __forceinline__ bool is_full() const { return width == box_width && height == box_height; }

  __forceinline__ offsets<K> from_corner(int x, int y) const {
    offsets<K> at = corner;
    at.step(base::args, 0, x);
    at.step(base::args, 1, y);
    return at;
  }

  __forceinline__ bool has(int item, int lane) const {
    return (base::x_of(item) + lane < width - column() * K::lanes) &
           (base::y_of(item) < height - row() * K::rows);
  }

  /// The bytes from the corner of a window's copy.
  template <class Op>
  static constexpr int byte_of(int x, int y) {
    constexpr int pitch = (box_width + form_of<Op::window>::x_halo + K::lanes - 1) / K::lanes;
    return (y * pitch * K::lanes + x) * int{sizeof(typename Op::type)};
  }

  /// Copies `Columns` x `Rows` elements, so far apart, from (x, y) on. Those beyond the array
  /// become zeros, which are safe to compute with.
  template <class Op, bool IsFull, int Columns, int Rows, int RowStep>
  __forceinline__ void copy_grid(int x, int y) const {
    constexpr int rows = box_height + Op::y_halo;
    const offsets<K> from = from_corner(x - Op::x, y - Op::y);
    const int to = shared_address(Op::base) + byte_of<Op>(x, y);
#pragma unroll
    for (int i = 0; i < Columns * Rows; ++i) {
      const int right = i % Columns * K::across;
      const int below = i / Columns * RowStep;
      if (below + RowStep > rows && below >= rows - y) break;
      start_copy_or_clear<sizeof(typename Op::type)>(
          to + byte_of<Op>(right, below), base::template address<Op>(from, right, below),
          IsFull || ((right < width + Op::x_halo - x) & (below < height + Op::y_halo - y)));
    }
  }

  template <class Op, bool IsFull>
  __forceinline__ void copy_box() const {
    constexpr int rows = box_height + Op::y_halo;
    constexpr int columns = (box_width + Op::x_halo) / K::across;
    copy_grid<Op, IsFull, columns, (rows + down - 1) / down, down>(column(), row());
    // The threads line up anew for the few columns that are left.
    if constexpr (constexpr int left = Op::x_halo % K::across; left > 0) {
      constexpr int step = K::threads / left;
      if (threadIdx.x >= step * left) return;
      copy_grid<Op, IsFull, 1, (rows + step - 1) / step, step>(
          columns * K::across + threadIdx.x % left, threadIdx.x / left);
    }
  }

  template <class Op>
  __forceinline__ void fill() const {
    constexpr int size = sizeof(typename Op::type);
    if constexpr (Op::how == reach::tap) {
      if constexpr (Op::window == Op::slot)
        is_full() ? copy_box<Op, true>() : copy_box<Op, false>();
    } else if constexpr (Op::weight == 0) {
      for (int i = threadIdx.x; i < K::weights; i += K::threads) {
        const i64 offset = argument_at<K, K::weights>(base::args.weight_offsets, i);
        start_copy_or_clear<size>(shared_address(K::weights_base) + i * size,
                                  base::args.origins[Op::slot] + offset, true);
      }
    }
  }

  /// One of the `Count` elements that a single load of shared memory brings.
  template <class T, int Count>
  __forceinline__ static T pick(int address, int number) {
    using group = chunk<Count * sizeof(T)>;
    const group raw = shared_at<group>(address + number / Count * int{sizeof(group)});
    T elements[Count];
    memcpy(elements, &raw, sizeof(raw));
    return elements[number % Count];
  }

  template <class Op, class T>
  __forceinline__ void read(T (&to)[K::unroll][K::lanes]) const {
#pragma unroll
    for (int i = 0; i < K::unroll * K::lanes; ++i) {
      const int x = base::x_of(i / K::lanes) + i % K::lanes;
      const int y = base::y_of(i / K::lanes);
      T& value = to[i / K::lanes][i % K::lanes];
      if constexpr (Op::how == reach::tap) {
        const int own = shared_address(form_of<Op::window>::base) +
                        byte_of<Op>(column() * K::lanes, row() * K::rows);
        value = pick<T, K::lanes>(own + byte_of<Op>(0, y + Op::y), x + Op::x);
      } else if constexpr (Op::weight >= 0) {
        value = pick<T, 16 / sizeof(T)>(shared_address(K::weights_base), Op::weight);
      } else {
        const bool is_own = !Op::is_uniform && has(i / K::lanes, i % K::lanes);
        const offsets<K> start = from_corner(column() * K::lanes, row() * K::rows);
        value = base::template value_at<Op>(is_own ? base::template address<Op>(start, x, y)
                                                   : base::args.origins[Op::slot]);
      }
    }
  }

  /// With several lanes, a warp trades its results first, so that its threads store neighbours.
  /// They start at a cache line's boundary and come round, so only the two ends cut sectors.
  template <class Op, bool IsFull, class T>
  __forceinline__ void store(const T (&from)[K::unroll][K::lanes]) const {
    constexpr int size = sizeof(T);
    using item_bytes = chunk<K::lanes * size>;
    const int lane = K::lanes == 1 ? 0 : threadIdx.x % 32;
    const int x = (column() - lane) * K::lanes;
    const offsets<K> start = from_corner(x, row() * K::rows);
    const int mailbox = shared_address((threadIdx.x - lane) * 16);
#pragma unroll
    for (int item = 0; item < K::unroll; ++item) {
      char* const first = base::template address<Op>(start, base::x_of(item), base::y_of(item));
      const int room =
          base::y_of(item) < height - row() * K::rows ? width - x - base::x_of(item) : 0;
      if constexpr (K::lanes == 1) {
        detail::write(first, from[item][0], IsFull || room > 0);
      } else {
        item_bytes own;
        memcpy(&own, from[item], sizeof(own));
        __syncwarp();
        shared_at<item_bytes>(mailbox + lane * int{sizeof(own)}) = own;
        __syncwarp();
        const int skew = -static_cast<int>(reinterpret_cast<u64>(first) / size) & 31;
#pragma unroll
        for (int i = 0; i < K::lanes; ++i) {
          const int place = i + 1 < K::lanes ? skew + lane + 32 * i
                                             : (skew + lane + 32 * i) & (32 * K::lanes - 1);
          store_chunk(first + place * size, shared_at<T>(mailbox + place * size),
                      IsFull || place < room);
        }
      }
    }
  }

  template <class Op, class T>
  __forceinline__ void write(const T (&from)[K::unroll][K::lanes]) const {
    if constexpr (Op::is_stored) is_full() ? store<Op, true>(from) : store<Op, false>(from);
  }

  offsets<K> corner;
  int width;  ///< Of the part of the box that lies inside the array.
  int height;
};

template <class K, class... Ops>
__forceinline__ void run_window_boxes(const windows_arguments<K>& args) {
  const staged_patch<K> own(args);
  follow_previous_kernel();
  (own.template fill<Ops>(), ...);
  finish_copies();
  K::compute(args.scalars, own, Ops{}...);
}

}  // namespace ndcuda::detail
