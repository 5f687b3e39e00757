// A brick: a box that may span every axis, and each operand's copy of it in shared memory.
//
// An operand's part of a brick is a set of runs of neighbouring bytes, gaps included, which move as
// aligned 16-byte chunks. Its copy keeps the operand's own strides within a run, and between runs
// has strides that are equal modulo 16, so each element's address stays linear in its coordinates.
#pragma once

#include "kernels/teams.cuh"

namespace ndcuda::detail {

template <class K>
struct brick_arguments {
  brick_walk walk;
  brick_axis axes[K::rank];
  brick_stage stages[K::staged];
  i64 near_strides[K::staged][K::rank];  ///< In bytes of shared memory.
  fold_arguments<K> common;
};

constexpr bool has_bit(u32 set, int bit) { return (set >> bit & 1) != 0; }

__forceinline__ int digit_of(int number, const digit& which) {
  split_off(number, which.before);
  return split_off(number, which.count);
}

template <class T>
__forceinline__ chunk<sizeof(T)>& shared_at(int byte) {
  return *reinterpret_cast<chunk<sizeof(T)>*>(shared_bytes + byte);
}

template <class K>
struct brick {
  using index = typename K::index;

  /// The kept and the folded axes number their bricks apart.
  __forceinline__ brick(const brick_arguments<K>& arguments, int kept_number, int step)
      : args(arguments), corner{} {
#pragma unroll
    for (int axis = 0; axis < K::rank; ++axis) {
      const auto full = static_cast<index>(args.axes[axis].size.value);
      const index advance = full - (axis == K::halo_axis ? static_cast<index>(args.walk.halo) : 0);
      first[axis] =
          advance * digit_of(has_bit(K::folded_axes, axis) ? step : kept_number, args.axes[axis].brick);
      corner.step(args.common, axis, first[axis]);
      const index left = static_cast<index>(args.common.extents[axis].value) - first[axis];
      size[axis] = has_bit(K::spanned_axes, axis) ? static_cast<int>(min(full, left)) : 1;
    }
  }

  template <class Op>
  __forceinline__ char* far_corner() const {
    return reinterpret_cast<char*>(
        reinterpret_cast<typename Op::type*>(args.common.origins[Op::slot]) +
        corner.of[Op::stride_class]);
  }

  template <class Op>
  __forceinline__ int near_corner() const {
    return static_cast<int>(args.stages[Op::stage].base) +
           static_cast<int>(reinterpret_cast<u64>(far_corner<Op>()) & 15);
  }

  template <class Op>
  __forceinline__ int near_stride(int axis) const {
    return static_cast<int>(args.near_strides[Op::stage][axis]);
  }

  /// Calls `move(shared byte, address, begin, end)` for each chunk. [begin, end) is the part of the
  /// run to move, counted from the chunk.
  template <class Op, class Move>
  __forceinline__ void for_each_chunk(Move move) const {
    constexpr int item_size = sizeof(typename Op::type);
    int lowest = 0;
    int length = item_size;
#pragma unroll
    for (int axis = 0; axis < K::rank; ++axis) {
      if (!has_bit(K::spanned_axes & ~Op::outer_axes, axis)) continue;
      const int reach = (size[axis] - 1) * near_stride<Op>(axis);
      lowest += min(reach, 0);
      length += abs(reach);
    }
    const brick_stage& stage = args.stages[Op::stage];
    const int near_start = near_corner<Op>() + lowest;
    char* const far_start = far_corner<Op>() + lowest;
#pragma unroll 2
    for (int work = threadIdx.x; work < static_cast<int>(stage.chunks); work += K::threads) {
      int run = work;
      const int piece = Op::outer_axes == 0 ? work : split_off(run, stage.pieces);
      int near = near_start;
      index far = 0;
      bool exists = true;
#pragma unroll
      for (int axis = 0; axis < K::rank; ++axis) {
        if (!has_bit(Op::outer_axes, axis)) continue;
        const int at = Op::outer_axes >> axis == 1 ? run : split_off(run, args.axes[axis].size);
        exists = exists && at < size[axis];
        near += at * near_stride<Op>(axis);
        far += at * static_cast<index>(args.common.strides[Op::stride_class][axis]);
      }
      char* const start = far_start + static_cast<i64>(far) * item_size;
      // Both halves of a sector are stored by one instruction.
      const int skew = Op::is_output ? static_cast<int>(reinterpret_cast<u64>(start)) & 31 : near & 15;
      const int byte = 16 * piece - skew;
      int begin = 0;
      int end = length;
      if constexpr (Op::is_output && K::halo_axis >= 0) trim_to_sectors(skew, begin, end);
      if (exists && byte < end && (!Op::is_output || byte + 16 > begin))
        move(near + byte, start + byte, begin - byte, end - byte);
    }
  }

  /// Writing part of a sector is slow. So neighbouring bricks overlap by a halo, and each run passes
  /// from one to the next at a sector's boundary.
  __forceinline__ void trim_to_sectors(int skew, int& begin, int& end) const {
    constexpr int axis = K::halo_axis;
    const int halo = static_cast<int>(args.walk.halo_bytes);
    if (first[axis] > 0) begin = halo - ((skew + halo) & 31);
    if (first[axis] + size[axis] < static_cast<index>(args.common.extents[axis].value))
      end -= (skew + end) & 31;
  }

  template <class Op>
  __forceinline__ void fill() const {
    if constexpr (Op::how == reach::brick && !Op::is_stored) {
      for_each_chunk<Op>([](int near, const char* far, int, int) { start_copy<16, copy_route::bypassing>(near, far); });
    }
  }

  template <class Op>
  __forceinline__ void drain() const {
    if constexpr (Op::how == reach::brick && Op::is_stored) {
      for_each_chunk<Op>([](int near, char* far, int begin, int end) {
        const chunk<16> whole = shared_at<chunk<16>>(near);
        const bool is_whole = begin <= 0 && end >= 16;
        store_chunk(far, whole, is_whole);
        if constexpr (sizeof(typename Op::type) < 16) {
          if (!is_whole) store_part<typename Op::type>(near, far, whole, max(begin, 0), min(end, 16));
        }
      });
    }
  }

  /// The words inside [begin, end), and then the elements on either side of them.
  template <class T>
  __forceinline__ static void store_part(int near, char* far, const chunk<16>& whole, int begin,
                                         int end) {
    constexpr int word = sizeof(T) == 8 ? 8 : 4;
    chunk<word> words[16 / word];
    memcpy(words, &whole, 16);
#pragma unroll
    for (int byte = 0; byte < 16; byte += word)
      store_chunk(far + byte, words[byte / word], byte >= begin && byte + word <= end);
    if constexpr (sizeof(T) < 4) {
      const int head_end = min((begin + 3) & ~3, end);
      const int tail = max(end & ~3, head_end);
#pragma unroll
      for (int i = 0; i < 4 - sizeof(T); i += sizeof(T)) {
        if (begin + i < head_end) store_chunk(far + begin + i, shared_at<T>(near + begin + i), true);
        if (tail + i < end) store_chunk(far + tail + i, shared_at<T>(near + tail + i), true);
      }
    }
  }

  const brick_arguments<K>& args;
  offsets<K> corner;
  index first[K::rank];
  int size[K::rank];  ///< Less than a full brick's at the end of an axis.
};

}  // namespace ndcuda::detail
