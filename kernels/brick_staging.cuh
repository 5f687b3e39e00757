// A brick: a box that may span every axis, and each operand's copy of it in shared memory.
//
// An operand's part of a brick is a set of runs of neighbouring bytes, gaps included, which move as
// aligned 16-byte chunks. Its copy keeps the operand's own strides within a run, and between runs
// has strides that are equal modulo 16, so each element's address stays linear in its coordinates.
// An input's longer runs keep up to seven address bits, unless that crowds the banks: a copy whose
// two sides differ in those takes up to three times the requests to the L2 cache.
#pragma once

#include "kernels/teams.cuh"

namespace ndcuda::detail {

template <class K>
struct brick_arguments {
  fold_arguments<K> common;
  brick_walk walk;
  brick_axis axes[K::rank];
  brick_stage stages[K::staged];
  i64 near_strides[K::staged][K::rank];  ///< In bytes of shared memory.
};

constexpr bool has_bit(u32 set, int bit) { return (set >> bit & 1) != 0; }

__forceinline__ int digit_of(int number, const digit& which) {
  split_off(number, which.before);
  return split_off(number, which.count);
}

/// Neighbouring bytes of an operand, in shared memory and in global memory.
struct brick_run {
  int near;
  char* far;
  int length;
  bool exists;
};

__forceinline__ int sector_skew(const brick_run& run) {
  return static_cast<int>(reinterpret_cast<u64>(run.far)) & 31;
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
      first[axis] = advance * digit_of(has_bit(K::folded_axes, axis) ? step : kept_number,
                                       args.axes[axis].brick);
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
    return shared_address(static_cast<int>(args.stages[Op::stage].base)) +
           static_cast<int>(reinterpret_cast<u64>(far_corner<Op>()) &
                            args.stages[Op::stage].phase_mask);
  }

  template <class Op>
  __forceinline__ int near_stride(int axis) const {
    return static_cast<int>(args.near_strides[Op::stage][axis]);
  }

  template <class Op>
  __forceinline__ brick_run first_run() const {
    int lowest = 0;
    int length = sizeof(typename Op::type);
#pragma unroll
    for (int axis = 0; axis < K::rank; ++axis) {
      if (!has_bit(K::spanned_axes & ~Op::outer_axes, axis)) continue;
      const int reach = (size[axis] - 1) * near_stride<Op>(axis);
      lowest += min(reach, 0);
      length += abs(reach);
    }
    brick_run run = {near_corner<Op>() + lowest, far_corner<Op>() + lowest, length, true};
    // Or their terms are added up again for each chunk.
    hide_from_optimiser(run.near);
    hide_from_optimiser(run.far);
    hide_from_optimiser(run.length);
    return run;
  }

  /// Moves from the first run to another.
  template <class Op>
  __forceinline__ brick_run later_run(brick_run run, int number) const {
    index far = 0;
#pragma unroll
    for (int axis = 0; axis < K::rank; ++axis) {
      if (!has_bit(Op::outer_axes, axis)) continue;
      const int at = Op::outer_axes >> axis == 1 ? number : split_off(number, args.axes[axis].size);
      run.exists = run.exists && at < size[axis];
      run.near += at * near_stride<Op>(axis);
      far += at * static_cast<index>(args.common.strides[Op::stride_class][axis]);
    }
    run.far += static_cast<i64>(far) * int{sizeof(typename Op::type)};
    return run;
  }

  /// Calls `move(run, byte)` for each chunk of each run, and for some on either side of them.
  template <class Op, class Move>
  __forceinline__ void for_each_piece(Move move) const {
    const brick_stage& stage = args.stages[Op::stage];
    const brick_run first_of_all = first_run<Op>();
#pragma unroll 1
    for (int work = threadIdx.x; work < static_cast<int>(stage.chunks); work += 2 * K::threads) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        int number = work + i * K::threads;
        const int piece = Op::outer_axes == 0 ? number : split_off(number, stage.pieces);
        const brick_run run = later_run<Op>(first_of_all, number);
        // Both halves of a sector are stored by one instruction.
        const int skew = Op::is_output ? sector_skew(run) : run.near & 15;
        move(run, 16 * piece - skew);
      }
    }
  }

  /// Whether some chunk of this brick could reach outside borrowed memory.
  template <class Op>
  __forceinline__ bool is_near_ends() const {
    constexpr int item_size = sizeof(typename Op::type);
    index lowest = 0;
    index highest = 0;
#pragma unroll
    for (int axis = 0; axis < K::rank; ++axis) {
      const index reach =
          (size[axis] - 1) * static_cast<index>(args.common.strides[Op::stride_class][axis]);
      lowest += min(reach, index{0});
      highest += max(reach, index{0});
    }
    const auto start = reinterpret_cast<u64>(far_corner<Op>());
    const byte_bounds& bounds = args.common.bounds[Op::guard];
    return start + i64{lowest} * item_size < bounds.begin + 16 ||
           start + i64{highest} * item_size + 16 > bounds.end;
  }

  template <class Op>
  __forceinline__ void fill() const {
    if constexpr (Op::how == reach::brick && !Op::is_stored) {
      if constexpr (Op::guard >= 0) {
        if (is_near_ends<Op>()) {
          return for_each_piece<Op>([this](const brick_run& run, int byte) {
            start_copy_inside<Op, copy_route::bypassing>(
                args.common, run.near + byte, run.far + byte, run.exists && byte < run.length);
          });
        }
      }
      for_each_piece<Op>([](const brick_run& run, int byte) {
        start_copy<16, copy_route::bypassing>(run.near + byte, run.far + byte,
                                              run.exists && byte < run.length);
      });
    }
  }

  /// The bytes [begin, end) of an output's run that this brick stores.
  ///
  /// Writing part of a sector is slow. So neighbouring bricks overlap by a halo, and each run
  /// passes from one to the next at a sector's boundary.
  struct stored_bytes {
    __forceinline__ stored_bytes(const brick& in, const brick_run& run)
        : skew(sector_skew(run)), end(run.length) {
      if constexpr (constexpr int axis = K::halo_axis; axis >= 0) {
        const int halo = static_cast<int>(in.args.walk.halo_bytes);
        if (K::scans && halo == 0) return;  // one kernel serves scans with and without it
        if (in.first[axis] > 0) begin = halo - ((skew + halo) & 31);
        if (in.first[axis] + in.size[axis] < static_cast<index>(in.args.common.extents[axis].value))
          end -= (skew + end) & 31;
      }
    }

    int skew;  ///< Of the run in its sector.
    int begin = 0;
    int end;
  };

  template <class Op>
  __forceinline__ void drain() const {
    if constexpr (Op::how == reach::brick && Op::is_stored) {
      for_each_piece<Op>([this](const brick_run& run, int byte) {
        const stored_bytes own(*this, run);
        if (run.exists && byte >= own.begin && byte <= own.end - 16)
          store_chunk(run.far + byte, shared_at<chunk<16>>(run.near + byte), true);
      });
      if constexpr (sizeof(typename Op::type) < 16) drain_ends<Op>();
    }
  }

  /// Stores the chunks that runs cut. Among the whole ones, they would hold up every warp.
  template <class Op>
  __forceinline__ void drain_ends() const {
    const brick_run first_of_all = first_run<Op>();
#pragma unroll 1
    for (int work = threadIdx.x; work < 2 * static_cast<int>(args.stages[Op::stage].runs);
         work += K::threads) {
      const brick_run run = later_run<Op>(first_of_all, work >> 1);
      const stored_bytes own(*this, run);
      const bool is_tail = (work & 1) != 0;
      const int byte = ((own.skew + (is_tail ? own.end : own.begin)) & ~15) - own.skew;
      const bool is_cut = is_tail ? byte >= own.begin && byte < own.end : byte < own.begin;
      if (run.exists && is_cut) {
        store_part<typename Op::type>(run.near + byte, run.far + byte, max(own.begin - byte, 0),
                                      min(own.end - byte, 16));
      }
    }
  }

  /// The words inside [begin, end), and then the elements on either side of them.
  template <class T>
  __forceinline__ static void store_part(int near, char* far, int begin, int end) {
    const chunk<16> whole = shared_at<chunk<16>>(near);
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
        if (begin + i < head_end)
          store_chunk(far + begin + i, shared_at<T>(near + begin + i), true);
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
