// The window family, for inputs that are one array at several constant offsets, the taps.
//
// Taps lie along the first three axes: x, y and z. Each thread computes a patch of results:
// `planes` x `rows` x `repeats` items, of `lanes` neighbours along x. All offsets within a patch
// are constants, and its loads are plain ones, so the compiler merges those that results share.
//
// A staged kernel first copies its block's box of each window, with the halo, to shared memory.
// Any other loads from global memory. Its last patches step back to lie inside the array, so that
// only stores need masks.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

template <class K>
struct windows_arguments : arguments<K> {
  divisor parts[3];  ///< The boxes along each axis; or the patches, if threads run on across rows.
  i64 part_count;
};

template <class K>
struct patch {
  using index = typename K::index;
  template <class T>
  using values = T[K::unroll][K::lanes];

  static NDCUDA_CONSTANT int across = K::across > 0 ? K::across : 1;
  static NDCUDA_CONSTANT int down = K::across > 0 ? K::threads / across : 1;
  static NDCUDA_CONSTANT int box_width = across * K::lanes * K::repeats;
  static NDCUDA_CONSTANT int box_height = down * K::rows;

  // An item's place in the patch.
  static constexpr int x_of(int item) { return item % K::repeats * across * K::lanes; }
  static constexpr int y_of(int item) { return item / K::repeats % K::rows; }
  static constexpr int z_of(int item) { return item / K::repeats / K::rows; }

  __forceinline__ static int column() { return threadIdx.x % across; }
  __forceinline__ static int row() { return K::across > 0 ? threadIdx.x / across : 0; }

  __forceinline__ explicit patch(const windows_arguments<K>& arguments) : args(arguments) {
    index part = blockIdx.x;
    if (K::across == 0) part = part * K::threads + threadIdx.x;
    const bool exists = K::across > 0 || part < static_cast<index>(args.part_count);
    if (!exists) part = 0;
    constexpr int box[] = {box_width, box_height, K::planes};
    constexpr int sizes[] = {1, K::rows, K::planes};
    const int within[] = {column() * K::lanes, row() * K::rows, 0};
    index firsts[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis)
      firsts[axis] = box[axis] * split_off(part, args.parts[axis]);
    start = corner = offsets<K>{}.template plus<3, K::rank>(args, part);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const index left = static_cast<index>(args.extents[axis].value) - firsts[axis];
      room[axis] = static_cast<int>(min(left, index{1} << 20));
      back[axis] = K::is_staged ? 0 : max(within[axis] + sizes[axis] - room[axis], 0);
      corner.step(args, axis, firsts[axis]);
      start.step(args, axis, firsts[axis] + within[axis] - back[axis]);
    }
    if (!exists) room[0] = 0;
  }

  __forceinline__ bool has(int item, int lane) const {
    if constexpr (K::is_staged) {
      return (column() * K::lanes + x_of(item) + lane < room[0]) &
             (row() * K::rows + y_of(item) < room[1]) & (z_of(item) < room[2]);
    } else {
      return (column() < room[0]) & (y_of(item) >= back[1]) & (z_of(item) >= back[2]);
    }
  }

  /// In elements. All threads share this sum.
  template <class Op>
  __forceinline__ i64 distance(int x, int y, int z) const {
    const i64* const strides = args.strides[Op::stride_class];
    const i64 step = Op::how == reach::strided ? strides[0] : Op::how == reach::splat ? 0 : 1;
    return y * strides[1] + z * strides[2] + x * step;
  }

  template <class Op>
  __forceinline__ typename Op::type* first_of(const offsets<K>& at, int slot = Op::slot) const {
    auto* const first = reinterpret_cast<typename Op::type*>(args.origins[slot]);
    __builtin_assume(__isGlobal(first));
    return first + at.of[Op::stride_class];
  }

  template <class T>
  __forceinline__ static T plain_load(const T* from) {
    return same_bits<T>(*reinterpret_cast<const chunk<sizeof(T)>*>(from));
  }

  /// A window's box in shared memory.
  template <class Op>
  struct copy {
    using first = form_of<Op::window>;
    static NDCUDA_CONSTANT int size = sizeof(typename Op::type);
    static NDCUDA_CONSTANT int width = box_width + first::x_halo;
    static NDCUDA_CONSTANT int height = box_height + first::y_halo;
    static NDCUDA_CONSTANT int pitch = (width + K::lanes - 1) / K::lanes * K::lanes;

    __forceinline__ static int address(int x, int y, int z) {
      return shared_address(first::base) + ((z * height + y) * pitch + x) * size;
    }
  };

  template <class Op>
  __forceinline__ void fill() const {
    if constexpr (Op::how == reach::tap) {
      if constexpr (Op::window == Op::slot) fill_box<Op>();
    }
  }

  template <class Op>
  __forceinline__ void fill_box() const {
    using box = copy<Op>;
    const auto* const from =
        first_of<Op>(corner) + distance<Op>(column() - Op::x, row() - Op::y, -Op::z);
    const int to = box::address(column(), row(), 0);
    constexpr int columns = (box::width + across - 1) / across;
    constexpr int rows = (box::height + down - 1) / down;
#pragma unroll
    for (int i = 0; i < columns * rows * (K::planes + Op::z_halo); ++i) {
      const int x = i % columns * across;
      const int y = i / columns % rows * down;
      const int z = i / columns / rows;
      const bool is_in_box = (x + across <= box::width || column() + x < box::width) &&
                             (y + down <= box::height || row() + y < box::height);
      if (!is_in_box) continue;
      start_copy_or_clear<box::size>(
          to + (box::address(x, y, z) - box::address(0, 0, 0)),
          reinterpret_cast<const char*>(from + distance<Op>(0, y, z) + x),
          (column() + x < room[0] + Op::x_halo) & (row() + y < room[1] + Op::y_halo) &
              (z < room[2] + Op::z_halo));
    }
  }

  template <class Op>
  __forceinline__ typename Op::type tap(int x, int y, int z) const {
    using T = typename Op::type;
    if constexpr (K::is_staged) {
      using item = chunk<K::lanes * sizeof(T)>;
      const int own = copy<Op>::address(column() * K::lanes, row() * K::rows, 0);
      const int from_own = copy<Op>::address(x - x % K::lanes, y, z) - copy<Op>::address(0, 0, 0);
      const item raw = shared_at<item>(own + from_own);
      T lanes[K::lanes];
      memcpy(lanes, &raw, sizeof(raw));
      return lanes[x % K::lanes];
    } else {
      using first = form_of<Op::window>;
      return plain_load(first_of<Op>(start, Op::window) +
                        distance<Op>(0, y - first::y, z - first::z) + (x - first::x));
    }
  }

  template <class Op, class T>
  __forceinline__ void read(values<T>& to) const {
#pragma unroll
    for (int i = 0; i < K::unroll * K::lanes; ++i) {
      const int item = i / K::lanes;
      const int x = x_of(item) + i % K::lanes;
      T& value = to[item][i % K::lanes];
      if constexpr (Op::how == reach::tap) {
        value = tap<Op>(x + Op::x, y_of(item) + Op::y, z_of(item) + Op::z);
      } else if constexpr (Op::is_index) {
        value = reinterpret_cast<i64>(args.origins[Op::slot]) + start.of[Op::stride_class] +
                distance<Op>(x, y_of(item), z_of(item));
      } else if constexpr ((Op::roles & role::uniform) != 0) {
        value = plain_load(first_of<Op>({}));
      } else {
        const bool is_inside = !K::is_staged || has(item, i % K::lanes);
        value = plain_load(is_inside ? first_of<Op>(start) + distance<Op>(x, y_of(item), z_of(item))
                                     : first_of<Op>({}));
      }
    }
  }

  /// With several lanes, a warp trades its results first, so that its threads store neighbours.
  template <class Op, class T>
  __forceinline__ void write(const values<T>& from) const {
    if constexpr (Op::is_stored) {
      const int lane = threadIdx.x % 32;
      const int ahead = lane * (K::lanes - 1);
      const int mailbox = shared_address((threadIdx.x - lane) * 16);
      T* const first = first_of<Op>(start) - distance<Op>(ahead, 0, 0);
#pragma unroll
      for (int item = 0; item < K::unroll; ++item) {
        if constexpr (K::lanes > 1) {
          __syncwarp();
          using raw = chunk<sizeof(from[item])>;
          raw own;
          memcpy(&own, from[item], sizeof(raw));
          shared_at<raw>(mailbox + lane * int{sizeof(raw)}) = own;
          __syncwarp();
        }
#pragma unroll
        for (int i = 0; i < K::lanes; ++i) {
          const T value =
              K::lanes == 1
                  ? from[item][0]
                  : same_bits<T>(shared_at<T>(mailbox + (32 * i + lane) * int{sizeof(T)}));
          detail::write(first + distance<Op>(0, y_of(item), z_of(item)) +
                            distance<Op>(x_of(item) + 32 * i, 0, 0),
                        value, has(item, 32 * i - ahead));
        }
      }
    }
  }

  const windows_arguments<K>& args;
  offsets<K> corner;  ///< Of the box.
  offsets<K> start;   ///< Of the patch.
  int room[3];        ///< From the box's corner to the end of each axis.
  int back[3];        ///< How far the patch has stepped back.
};

template <class K, class... Ops>
__forceinline__ void run_windows(const windows_arguments<K>& args) {
  const patch<K> own(args);
  follow_previous_kernel();
  if constexpr (K::is_staged) {
    (own.template fill<Ops>(), ...);
    finish_copies();
  }
  K::compute(args.scalars, own, Ops{}...);
}

}  // namespace ndcuda::detail
