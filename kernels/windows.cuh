// The window family, for inputs that are one array at several constant offsets, the taps.
//
// Taps lie along the first three axes: x, y and z. Each thread computes a patch of results:
// `planes` x `rows` x `repeats` items, of `lanes` neighbours along x. Offsets within a patch are
// constants and its loads are plain ones, so the compiler merges those that results share.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

template <class K>
struct windows_arguments : arguments<K> {
  divisor parts[3];  ///< The patches along each axis, or a staged kernel's boxes.
  i64 part_count;
  i64 weight_offsets[K::weights + 1];  ///< In bytes from the first weight. See window_boxes.cuh.
};

/// What both kinds of patch share.
template <class K>
struct patch {
  using index = typename K::index;

  static constexpr int x_of(int item) { return item % K::repeats * K::across * K::lanes; }
  static constexpr int y_of(int item) { return item / K::repeats % K::rows; }
  static constexpr int z_of(int item) { return item / K::repeats / K::rows; }

  /// Gives the offsets of the axes beyond the third.
  __forceinline__ offsets<K> split(index part, index (&coordinates)[3]) const {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) coordinates[axis] = split_off(part, args.parts[axis]);
    return offsets<K>{}.template plus<3, K::rank>(args, part);
  }

  __forceinline__ index extent(int axis) const {
    return static_cast<index>(args.extents[axis].value);
  }

  /// The element at a constant distance from `at`. Each row costs one instruction.
  template <class Op>
  __forceinline__ char* address(const offsets<K>& at, int x, int y, int z = 0,
                                int slot = Op::slot) const {
    constexpr int size = Op::is_index ? 1 : sizeof(typename Op::type);
    const auto stride = [&](int axis) {
      return static_cast<index>(args.strides[Op::stride_class][axis]);
    };
    char* row = args.origins[slot] + i64{at.of[Op::stride_class]} * size;
    if (z != 0) row = advanced(row, stride(2), z * size);
    if (y != 0) row = advanced(row, stride(1), y * size);
    return Op::how == reach::strided ? row + i64{stride(0)} * (x * size)
                                     : row + (Op::how == reach::splat ? 0 : x * size);
  }

  template <class Op>
  __forceinline__ static typename Op::type value_at(const char* address) {
    using T = typename Op::type;
    if constexpr (Op::is_index) {
      return reinterpret_cast<i64>(address);
    } else {
      __builtin_assume(__isGlobal(address));
      return same_bits<T>(*reinterpret_cast<const chunk<sizeof(T)>*>(address));
    }
  }

  const windows_arguments<K>& args;
};

/// Loads from global memory. Threads run on from row to row, and the last patches of an axis step
/// back to lie inside the array, so that only stores need masks.
template <class K>
struct direct_patch : patch<K> {
  using base = patch<K>;
  using index = typename K::index;

  __forceinline__ explicit direct_patch(const windows_arguments<K>& args) : base{args} {
    const index part = static_cast<index>(blockIdx.x) * K::threads + threadIdx.x;
    const bool exists = part < static_cast<index>(args.part_count);
    index at[3];
    start = base::split(exists ? part : 0, at);
    const index y = min(at[1] * K::rows, base::extent(1) - K::rows);
    const index z = min(at[2] * K::planes, base::extent(2) - K::planes);
    first_row = exists ? static_cast<int>(at[1] * K::rows - y) : K::rows;
    first_plane = static_cast<int>(at[2] * K::planes - z);
    start.step(args, 0, at[0]);
    start.step(args, 1, y);
    start.step(args, 2, z);
  }

  __forceinline__ bool has(int item, int /*lane*/) const {
    return (base::y_of(item) >= first_row) & (K::planes == 1 || base::z_of(item) >= first_plane);
  }

  template <class Op, class T>
  __forceinline__ void read(T (&to)[K::unroll][1]) const {
#pragma unroll
    for (int item = 0; item < K::unroll; ++item)
      to[item][0] = base::template value_at<Op>(source<Op>(base::y_of(item), base::z_of(item)));
  }

  template <class Op>
  __forceinline__ const char* source(int y, int z) const {
    if constexpr (Op::how == reach::tap) {
      using first = form_of<Op::window>;
      return base::template address<Op>(start, Op::x - first::x, y + Op::y - first::y,
                                        z + Op::z - first::z, Op::window);
    } else if constexpr (Op::is_uniform) {
      return base::args.origins[Op::slot];
    } else {
      return base::template address<Op>(start, 0, y, z);
    }
  }

  template <class Op, class T>
  __forceinline__ void write(const T (&from)[K::unroll][1]) const {
#pragma unroll
    for (int item = 0; item < K::unroll && Op::is_stored; ++item) {
      detail::write(base::template address<Op>(start, 0, base::y_of(item), base::z_of(item)),
                    from[item][0], has(item, 0));
    }
  }

  offsets<K> start;
  int first_row;  ///< Those before it belong to another patch.
  int first_plane;
};

template <class K, class... Ops>
__forceinline__ void run_windows(const windows_arguments<K>& args) {
  const direct_patch<K> own(args);
  follow_previous_kernel();
  K::compute(args.scalars, own, Ops{}...);
}

}  // namespace ndcuda::detail
