// The gather family: each load stays within one row of its source, as when columns are taken,
// rolled or joined. A block copies a batch of those rows to shared memory, and gathers from there.
//
// The lane axes are a row's, and last the one that leads from row to row. A pass is the whole rows
// that a block's items cover at once. A batch is some passes, and a block takes some batches. A
// thread has the same columns in every pass. If the lookups depend on those alone (`K::is_level`),
// it makes them once.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

template <class K>
struct gathers_arguments : arguments<K> {
  gather_stage stages[K::loads];
  gather_walk walk;
};

/// A block runs the program in three ways. In each, what is not needed is never computed.
enum class gather_phase {
  staging,   ///< Each load starts to copy its source's rows.
  locating,  ///< Level loads note where their elements are, and their indices are checked.
  computing,
};

/// Where a lane finds a load's element in a batch's first pass, and how that moves. Of loads that
/// are never wanted together, as the parts of a join, the leader's trail follows the wanted one.
struct gather_trail {
  int address;
  int advance;
};

/// An operand's values in every pass, if it `is_kept`.
template <class K, class Op>
struct kept_values {
  typename Op::type of[K::unroll][K::lanes];
};

template <class K, class... Ops>
struct gatherer : kept_values<K, Ops>... {
  using index = typename K::index;

  __forceinline__ explicit gatherer(const gathers_arguments<K>& arguments)
      : kept_values<K, Ops>{}..., args(arguments) {
    plane = blockIdx.x;
    batch = K::rank == K::lane_rank ? plane : split_off(plane, args.walk.blocks);
    start.row = offsets<K>{}.template plus<K::lane_rank, K::rank>(args, plane);
    start.place(args, 0);
  }

  __forceinline__ int pass_length() const { return static_cast<int>(args.walk.pass_length); }

  /// One of the thread's items, in the pass that begins at a position.
  __forceinline__ cursor<K> item_at(int item, index position, bool is_whole) const {
    const int place = (threadIdx.x + item * blockDim.x) * K::lanes;
    cursor<K> at = start;
    at.first +=
        position + (place < pass_length() ? place : 0);  // so that its offsets are in bounds
    at.exists = K::unroll == 1 || place < pass_length();
    at.is_whole = is_whole;
    return at;
  }

  /// In the second pass of all, where no position is negative. Kept operands are read there. Among
  /// them are the loads' bases, so that offsets are the same in every pass.
  __forceinline__ cursor<K> home(int item) const {
    cursor<K> at = item_at(item, pass_length(), true);
    at.keep_if(true);
    return at;
  }

  template <class Op>
  __forceinline__ void keep() {
    if constexpr (Op::is_kept && !Op::is_index) {
#pragma unroll
      for (int i = 0; i < K::unroll; ++i) load<Op>(args, home(i), kept_values<K, Op>::of[i]);
    }
  }

  /// A copy keeps its place in a cache line. That is the same in all of a block's batches, so
  /// trails stay true. Nothing outside the source is read.
  template <int Number, int Size>
  __forceinline__ void fill(u64 first) {
    const gather_stage& stage = args.stages[Number];
    i64 lowest = stage.lowest;
    index rest = plane;
#pragma unroll
    for (int axis = K::lane_rank; axis < K::rank; ++axis) {
      const i64 stride =
          argument_at<K, K::classes, K::rank>(&args.strides[0][axis], stage.stride_class);
      lowest += Size * stride * (axis + 1 == K::rank ? rest : split_off(rest, args.extents[axis]));
    }
    const i64 from = lowest + batch * stage.batch_advance;
    const int skew = static_cast<int>(first + from) & 127;
    const int to = shared_address(static_cast<int>(stage.place)) + skew + half;
    const char* const source = reinterpret_cast<const char*>(first + from);
    origins[Number] = to - half - static_cast<int>(lowest + stage.advance);

    const int bytes = static_cast<int>(stage.bytes);
    int byte = 16 * threadIdx.x - (skew & 15);
    if (from >= 16 && from <= stage.source_bytes - bytes - 16) {
#pragma unroll 1
      for (; byte < bytes; byte += 16 * blockDim.x)
        start_copy<16, copy_route::bypassing>(to + byte, source + byte, true);
      return;
    }
#pragma unroll 1
    for (; byte < bytes; byte += 16 * blockDim.x) {
      const i64 own = from + byte;
      const bool is_inside = own >= 0 && own + 16 <= stage.source_bytes;
      start_copy<16>(to + byte, source + byte, is_inside);
      if (is_inside || own <= -16 || own >= stage.source_bytes) continue;
      shared_at<chunk<16>>(to + byte) =
          bytes_inside<16>({first, first + stage.source_bytes}, source + byte);
    }
  }

  const gathers_arguments<K>& args;
  index plane;
  index batch;   ///< The last that was staged,
  int half = 0;  ///< and where in shared memory.
  cursor<K> start;
  int origins[K::loads];  ///< Where offset 0 would be in shared memory, in a batch's first pass.
  gather_trail trails[K::loads][K::unroll][K::lanes];
};

/// What a generated program sees.
template <class K, gather_phase Phase, class Gatherer>
struct gathered_items {
  template <class T>
  using values = T[K::unroll][K::lanes];
  static NDCUDA_CONSTANT bool computes = Phase == gather_phase::computing;

  __forceinline__ cursor<K> at(int item) const { return own.item_at(item, position, is_whole); }

  __forceinline__ bool has(int item, int lane) const {
    return computes ? !K::is_level && at(item).has(lane) : Phase == gather_phase::locating;
  }

  template <class Op, class T>
  __forceinline__ void read(values<T>& to) const {
    const kept_values<K, Op>& kept = own;
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) {
      if constexpr (Op::is_kept ? Op::is_index : computes) {
        load<Op>(own.args, Op::is_kept ? own.home(i) : at(i), to[i]);
      } else {
#pragma unroll
        for (int lane = 0; lane < K::lanes; ++lane) to[i][lane] = kept.of[i][lane];
      }
    }
  }

  template <class Op, class T>
  __forceinline__ void write(const values<T>& from) const {
    if constexpr (computes) {
#pragma unroll
      for (int i = 0; i < K::unroll; ++i) store<Op>(own.args, at(i), from[i]);
    }
  }

  /// The planner has bounded every offset, an idle lane's too.
  template <int Number, class T>
  __forceinline__ void look_up(values<T>& to, const values<u64>& first, const values<i64>& offset,
                               const values<i64>& span) const {
    constexpr int leader = K::leaders >> 3 * Number & 7;
    if constexpr (Phase == gather_phase::staging) own.template fill<Number, sizeof(T)>(first[0][0]);
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) {
#pragma unroll
      for (int lane = 0; lane < K::lanes; ++lane) {
        gather_trail trail = {static_cast<int>(own.origins[Number] + offset[i][lane] * sizeof(T)),
                              static_cast<int>(own.args.stages[Number].advance)};
        if constexpr (Phase == gather_phase::locating) {
          if (leader == Number || span[i][lane] > 0) own.trails[leader][i][lane] = trail;
        } else if constexpr (computes && K::is_level) {
          trail = own.trails[leader][i][lane];
        }
        to[i][lane] =
            Phase == gather_phase::staging
                ? T{}
                : same_bits<T>(shared_at<T>(trail.address + (half + pass * trail.advance)));
      }
    }
  }

  Gatherer& own;
  int half;
  int pass;
  typename K::index position;
  bool is_whole;
};

template <class K, class... Ops>
__forceinline__ void run_gathers(const gathers_arguments<K>& args) {
  using phase = gather_phase;
  using index = typename K::index;
  using block = gatherer<K, Ops...>;
  block own(args);
  const int passes = static_cast<int>(args.walk.passes);
  const int length = own.pass_length();
  const auto stage = [&] {
    K::compute(args.scalars, gathered_items<K, phase::staging, block>{own}, Ops{}...);
  };

  follow_previous_kernel();
  stage();
  (own.template keep<Ops>(), ...);
  finish_copies();
  if constexpr (K::is_level)
    K::compute(args.scalars, gathered_items<K, phase::locating, block>{own}, Ops{}...);
  while (true) {
    const int half = own.half;
    const index position = own.batch * passes * length;
    const auto compute = [&](int pass, bool is_whole) {
      K::compute(args.scalars,
                 gathered_items<K, phase::computing, block>{own, half, pass,
                                                            position + pass * length, is_whole},
                 Ops{}...);
    };
    // The next batch arrives while this one is worked on.
    own.batch += static_cast<index>(args.walk.blocks.value);
    own.half ^= static_cast<int>(args.walk.batch_bytes);
    const bool is_last = own.batch >= static_cast<index>(args.walk.batches);
    if (!is_last) stage();

    const index first = own.start.first + position;
    const bool has_items = static_cast<int>(threadIdx.x) * K::lanes < length;
    if (has_items && first >= 0 && first + passes * length <= own.start.length) {
#pragma unroll(K::unroll == 1 ? 2 : 1)
      for (int pass = 0; pass < passes; ++pass) compute(pass, true);
    } else if (has_items) {
#pragma unroll 1
      for (int pass = 0; pass < passes; ++pass) compute(pass, false);
    }
    if (is_last) return;
    finish_copies();
  }
}

}  // namespace ndcuda::detail
