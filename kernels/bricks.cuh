// The brick family, for layouts that suit no other: operands that disagree on several axes, short
// or flipped or stepped runs, and small items. It does elementwise math, reductions and scans.
//
// The threads take seats in a brick, and each walks a line from its seat, so indices are divided
// once for a line. A fold's lines run along a folded axis, and its block steps from brick to brick.
#pragma once

#include "kernels/brick_chain.cuh"
#include "kernels/brick_staging.cuh"
#include "kernels/scratch.cuh"

namespace ndcuda::detail {

/// Where a line starts.
template <class K>
struct seat {
  __forceinline__ seat(const brick<K>& in, int number) {
    const brick_walk& walk = in.args.walk;
    bool exists = true;
#pragma unroll
    for (int axis = 0; axis < K::rank; ++axis) {
      at[axis] = 0;
      if (!has_bit(K::spanned_axes, axis)) continue;
      at[axis] = digit_of(number, in.args.axes[axis].seat);
      slot += at[axis] * static_cast<int>(in.args.axes[axis].state_stride);
      if (axis == K::line_axis) {
        segment = at[axis];
        at[axis] *= static_cast<int>(walk.line_gap);
      }
      exists = exists && at[axis] < in.size[axis];
    }
    if (exists) {
      reach = min(in.size[K::line_axis] - at[K::line_axis], static_cast<int>(walk.line_reach));
    }
  }

  int at[K::rank];
  int segment = 0;  ///< Its place among the seats along the line axis.
  int slot = 0;     ///< Of its state.
  int reach = 0;    ///< The line takes every `line_step`th of this many elements.
};

/// One operand along a line.
template <class K, class Op>
struct line {
  using T = typename Op::type;
  static NDCUDA_CONSTANT bool is_near = Op::how == reach::brick;
  using offset = choose_t<is_near, int, typename K::index>;

  __forceinline__ line(const brick<K>& in, const seat<K>& from)
      : origin(in.args.common.origins[Op::slot]) {
    const auto stride = [&](int axis) {
      if constexpr (is_near) {
        return in.template near_stride<Op>(axis);
      } else {
        return static_cast<offset>(in.args.common.strides[Op::stride_class][axis]);
      }
    };
    if constexpr (is_near) {
      position = in.template near_corner<Op>();
    } else {
      position = in.corner.of[Op::stride_class];
    }
#pragma unroll
    for (int axis = 0; axis < K::rank; ++axis) position += from.at[axis] * stride(axis);
    // A constant step becomes part of each access, which halves the instructions.
    constexpr bool is_constant = is_near && Op::line_stride != varying_stride;
    step = K::line_step * (is_constant ? Op::line_stride * int{sizeof(T)} : stride(K::line_axis));
  }

  __forceinline__ void load(int i) {
    if constexpr (Op::is_index && !Op::is_output) {
      values[i] = reinterpret_cast<i64>(origin) + (position + i * step);
    } else if constexpr (is_near && !Op::is_output) {
      values[i] = same_bits<T>(shared_at<T>(position + i * step));
    }
  }

  __forceinline__ void store(int i) const {
    if constexpr (is_near && Op::is_stored) {
      shared_at<T>(position + i * step) = same_bits<chunk<sizeof(T)>>(values[i]);
    } else if constexpr (Op::is_stored) {
      write(reinterpret_cast<T*>(origin) + (position + i * step), values[i], true);
    }
  }

  __forceinline__ void advance(int count) {
    position += count * step;
    // Or the optimiser keeps a position for each element of a batch, in up to twice the registers.
    if constexpr (is_near) hide_from_optimiser(position);
  }

  char* origin;
  offset position;
  offset step;
  T values[K::unroll];
};

template <int Count>
struct batch {
  static NDCUDA_CONSTANT int count = Count;
};

/// Loads a line's elements a batch at a time, and calls `use(batch<count>, lines...)` on each
/// batch.
template <class K, class Use, class... Ops>
__forceinline__ void walk_line(int reach, Use use, line<K, Ops>... lines) {
  constexpr int step = K::line_step;
  const auto take = [&](auto size) {
#pragma unroll
    for (int i = 0; i < size.count; ++i) (lines.load(i), ...);
    use(size, lines...);
    (lines.advance(size.count), ...);
    reach -= size.count * step;
  };
#pragma unroll 1
  while (reach > (K::unroll - 1) * step) take(batch<K::unroll>{});
  if constexpr (K::unroll > 8) {
    if (reach > 7 * step) take(batch<8>{});
  }
  if constexpr (K::unroll > 4) {
    if (reach > 3 * step) take(batch<4>{});
  }
  if (reach > step) take(batch<2>{});
  if (reach > 0) take(batch<1>{});
}

template <class K, class... Ops>
struct bricks {
  template <class Visit>
  __forceinline__ void for_each_seat(const brick<K>& in, Visit visit) const {
#pragma unroll 1
    for (int number = threadIdx.x; number < static_cast<int>(args.walk.seats); number += K::threads)
      visit(seat<K>(in, number));
  }

  __forceinline__ void fill(const brick<K>& in) const {
    (in.template fill<Ops>(), ...);
    finish_copies();
  }

  __forceinline__ void drain(const brick<K>& in) const {
    __syncthreads();
    (in.template drain<Ops>(), ...);
  }

  template <class Folds = K>
  __forceinline__ auto* states() const {
    return reinterpret_cast<typename Folds::state*>(shared_bytes + args.walk.states_base);
  }

  template <class State>
  __forceinline__ State fold_line(const brick<K>& in, const seat<K>& from, State total) const {
    const auto add = [&](auto size, auto&... lines) {
      decltype(K::identity()) lifted[decltype(size)::count];
#pragma unroll
      for (int i = 0; i < size.count; ++i)
        lifted[i] = K::lift(args.common.scalars, true, lines.values[i]...);
      if constexpr (K::scans) {
        // The total must be the very value that the line's last element will get.
#pragma unroll
        for (int i = 0; i < size.count; ++i) total = K::combine(total, lifted[i]);
      } else {
        total = K::combine(total, combine_lifted<K, decltype(size)::count>(lifted));
      }
    };
    walk_line(from.reach, add, line<K, Ops>(in, from)...);
    return total;
  }

  __forceinline__ void run_elementwise() const {
    const brick<K> in(args, blockIdx.x, 0);
    follow_previous_kernel();
    fill(in);
    for_each_seat(in, [&](const seat<K>& from) {
      const auto compute = [&](auto size, auto&... lines) {
#pragma unroll
        for (int i = 0; i < size.count; ++i) {
          K::compute(args.common.scalars, true, lines.values[i]...);
          (lines.store(i), ...);
        }
      };
      walk_line(from.reach, compute, line<K, Ops>(in, from)...);
    });
    drain(in);
  }

  /// Combines `rows` rows of `width` states into the first, pairwise.
  __forceinline__ void fold_rows(int rows, int width) const {
#pragma unroll 1
    for (; rows > 1; rows -= rows / 2) {
#pragma unroll 1
      for (int i = threadIdx.x; i < rows / 2 * width; i += K::threads)
        states()[i] = K::combine(states()[i], states()[i + (rows - rows / 2) * width]);
      __syncthreads();
    }
  }

  template <class State>
  __forceinline__ void finish(const offsets<K>& place, const State& total) const {
    cursor<K, 1> at;
    at.row = place;
    at.start(args.common, 0);
    finish_item(args.common, at, &total, result_fragment<Ops, 1>{}...);
  }

  template <class Folds = K>
  __forceinline__ auto* partials(int split) const {
    return reinterpret_cast<typename Folds::state*>(args.common.launch.scratch) +
           split * args.common.teams.kept_items;
  }

  /// The launch after a split one. Each block takes a few results, and its threads share the
  /// splits.
  __forceinline__ void finish_splits() const {
    const int shift = static_cast<int>(args.walk.finish_shift);
    const int result = (blockIdx.x << shift) + (threadIdx.x & ((1 << shift) - 1));
    const bool exists = result < args.common.teams.kept_items;
    const int sharing = K::threads >> shift;
    decltype(K::identity()) total[] = {K::identity()};
    constexpr int batch = sizeof(total) <= 8 ? 8 : sizeof(total) <= 16 ? 4 : 2;
    if (exists) {
      add_partials<K, batch>(total, threadIdx.x >> shift, sharing,
                             static_cast<int>(args.common.teams.splits.value),
                             [&](int split) { return partials(split) + result; });
    }
    states()[threadIdx.x] = total[0];
    __syncthreads();
    fold_rows(sharing, 1 << shift);
    if (!exists || threadIdx.x >> shift != 0) return;
    constexpr int first_kept = has_bit(K::folded_axes, 0) ? K::first_rank : 0;
    constexpr int end_kept = first_kept == 0 ? K::first_rank : K::rank;
    finish(offsets<K>{}.template plus<first_kept, end_kept>(args.common, result),
           states()[threadIdx.x]);
  }

  __forceinline__ void run_reduction() const {
    const brick_walk& walk = args.walk;
    int split = blockIdx.x;
    const int kept_number = split_off(split, args.common.teams.kept_blocks);
    follow_previous_kernel();
    if (args.common.launch.is_extra != 0) return finish_splits();

    // Splits take turns, so that those which run together read neighbouring memory.
#pragma unroll 1
    for (int step = split; step < static_cast<int>(walk.steps);
         step += static_cast<int>(args.common.teams.splits.value)) {
      const brick<K> in(args, kept_number, step);
      fill(in);
      for_each_seat(in, [&](const seat<K>& from) {
        auto& total = states()[from.slot];
        if constexpr (K::gathers) {
          // Long batches are few, so a total of the line's own would gain no accuracy.
          total = fold_line(in, from, step == split ? K::identity() : total);
        } else {
          const auto own = fold_line(in, from, K::identity());
          total = step == split ? own : K::combine(total, own);
        }
      });
      __syncthreads();
    }
    fold_rows(static_cast<int>(walk.folded_seats), static_cast<int>(walk.kept_size));

    const brick<K> in(args, kept_number, 0);
#pragma unroll 1
    for (int slot = threadIdx.x; slot < static_cast<int>(walk.kept_size); slot += K::threads) {
      offsets<K> place = in.corner;
      int result = 0;
      bool exists = true;
#pragma unroll
      for (int axis = 0; axis < K::rank; ++axis) {
        if (has_bit(K::folded_axes, axis)) continue;
        const int at = has_bit(K::spanned_axes, axis) ? digit_of(slot, args.axes[axis].result) : 0;
        exists = exists && at < in.size[axis];
        place.step(args.common, axis, at);
        result += static_cast<int>((in.first[axis] + at) * args.axes[axis].partial_stride);
      }
      if (!exists) continue;
      if (args.common.teams.splits.value > 1) {
        partials(split)[result] = states()[slot];
      } else {
        finish(place, states()[slot]);
      }
    }
  }

  /// Replaces the total of each of a line's segments by that of those before it, and gives the
  /// line's.
  template <class State>
  __forceinline__ static State scan_segments(State* column, int width, int segments) {
    State total = K::identity();
#pragma unroll 1
    for (int first = 0; first < segments; first += 4) {
      State own[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) own[i] = column[min(first + i, segments - 1) * width];
#pragma unroll
      for (int i = 0; i < 4 && first + i < segments; ++i) {
        column[(first + i) * width] = total;
        total = K::combine(total, own[i]);
      }
    }
    return total;
  }

  /// Fills the rows of carries that follow the segments' totals.
  __forceinline__ void look_back(int kept_number, int step, int width, int segments) const {
    const auto chain_of = [&](int slot) {
      const launch_state& launch = args.common.launch;
      return brick_chain<K>{
          {launch, args.common.teams, i64{kept_number - launch.first_kept_block} * width + slot}};
    };
    // Every line's total goes out before any wait, or each brick would hold up the next.
#pragma unroll 1
    for (int slot = threadIdx.x; slot < width; slot += K::threads)
      chain_of(slot).tree.publish(step, states()[segments * width + slot] =
                                            scan_segments(states() + slot, width, segments));
#pragma unroll 1
    for (int slot = threadIdx.x; slot < width; slot += K::threads) {
      auto* const carries = states() + segments * width + slot;
      chain_of(slot).look_back(step, *carries, carries, width);
    }
    __syncthreads();
  }

  /// A line in several segments is folded first, so that each segment learns what precedes it.
  /// Unless bricks form a chain, a block walks whole lines, and two rows after the segments' totals
  /// take turns to carry each line's from one brick to the next.
  __forceinline__ void run_scan() const {
    const int width = static_cast<int>(args.walk.kept_size);
    const int segments = static_cast<int>(args.walk.folded_seats);
    int step = blockIdx.x;
    const launch_part part = K::chains ? launch_part(args.common.launch) : launch_part{};
    const int kept_number = part.first_kept_block + split_off(step, args.common.teams.kept_blocks);
    step += part.first_tile;
    const int steps = K::chains ? step + 1 : static_cast<int>(args.walk.steps);
    follow_previous_kernel();
    if (part.is_extra != 0) return clear_scratch<K::threads>(args.common.launch);
    if (K::chains && kept_number >= part.end_kept_block) return;
#pragma unroll 1
    for (; step < steps; ++step) {
      const brick<K> in(args, kept_number, step);
      fill(in);
      if (K::chains || segments > 1) {
        for_each_seat(in, [&](const seat<K>& from) {
          states()[from.slot] = fold_line(in, from, K::identity());
        });
        __syncthreads();
      }
      if constexpr (K::chains) look_back(kept_number, step, width, segments);
      for_each_seat(in, [&](const seat<K>& from) {
        auto* const column = states() + (from.slot - from.segment * width);
        auto before = K::chains ? states()[from.slot] : K::identity();
#pragma unroll 1
        for (int earlier = 0; earlier < from.segment && !K::chains; ++earlier)
          before = K::combine(before, column[earlier * width]);
        decltype(K::identity()) carries[K::chains ? chain_levels : 1];
#pragma unroll
        for (int i = 0; i < (K::chains ? chain_levels : 1); ++i)
          carries[i] =
              step > 0 ? column[(segments + (K::chains ? i : step % 2)) * width] : K::identity();
        auto running = K::identity();
        // Grouped so that a sum of elements that are not negative never falls. See scan.cuh.
        const auto result = [&] {
          auto total = K::combine(before, running);
#pragma unroll
          for (const auto& carry : carries) total = K::combine(carry, total);
          return total;
        };
        const auto scan = [&](auto size, auto&... lines) {
#pragma unroll
          for (int i = 0; i < size.count; ++i) {
            running = K::combine(running, K::lift(args.common.scalars, true, lines.values[i]...));
            K::finish(args.common.scalars, true, args.common.teams.count, result(),
                      lines.values[i]...);
            (lines.store(i), ...);
          }
        };
        walk_line(from.reach, scan, line<K, Ops>(in, from)...);
        if (step + 1 < steps && from.segment + 1 == segments)
          column[(segments + 1 - step % 2) * width] = result();
      });
      drain(in);
    }
  }

  const brick_arguments<K>& args;
};

template <class K>
using bricks_arguments = brick_arguments<K>;

template <class K, class... Ops>
__forceinline__ void run_bricks(const brick_arguments<K>& args) {
  const bricks<K, Ops...> kernel{args};
  if constexpr (K::folded_axes == 0) {
    kernel.run_elementwise();
  } else if constexpr (K::scans) {
    kernel.run_scan();
  } else {
    kernel.run_reduction();
  }
}

}  // namespace ndcuda::detail
