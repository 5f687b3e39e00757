// The long_rows family. As in the resident family, a row stays in registers between its reductions.
// But a team is any number of whole warps, up to a cluster of blocks, and its threads are twice as
// deep, so that combining costs each element little.
#pragma once

#include "kernels/clusters.cuh"
#include "kernels/teams.cuh"

namespace ndcuda::detail {

template <class K>
struct long_rows_arguments : fold_arguments<K> {
  long_row_walk walk;
};

/// Every thread of the warp gets the same bits.
template <class Fold, class State>
__forceinline__ State warp_total(State own) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) {
    const auto from_above = [distance](u32 word) {
      return __shfl_down_sync(0xffffffff, word, distance);
    };
    own = Fold::combine(own, shuffled(own, from_above));
  }
  return state_of(0, own);
}

/// What a generated program sees of its row. Every value is an array over the thread's elements.
template <class K>
struct long_row {
  using index = typename K::index;

  template <class T>
  using values = T[K::depth][K::lanes];

  __forceinline__ explicit long_row(const long_rows_arguments<K>& arguments) : args(arguments) {
    int block = blockIdx.x;
    int seat = threadIdx.x;
    index number;
    if constexpr (K::in_clusters) {
      rank = split_off(block, args.teams.splits) * blockDim.x + seat;
      number = block;
    } else {
      rank = split_off(seat, args.walk.team_threads);
      number = static_cast<index>(block) * static_cast<int>(args.walk.rows_per_block) + seat;
    }
    // Idle threads repeat the last one's work, so that only their totals and stores need a mask.
    const int busy = static_cast<int>(args.walk.busy_threads);
    const index rows = static_cast<index>(args.teams.kept_items);
    is_busy = rank < busy && number < rows;
    row.find(args, min(number, rows - 1), true);
    row.exists = true;
    // A ragged row's first item goes last, so that only one slot has cut items.
    const int skipped = K::has_whole_items ? 0 : 1;
    const int items = static_cast<int>(args.teams.folded_items);
#pragma unroll
    for (int i = 0; i < K::depth; ++i) {
      const int item = min(rank, busy - 1) + i * busy + skipped;
      if (i < K::inside_slots) {
        at[i] = row.folded(args, item, true);
        at[i].is_whole = true;
      } else {
        at[i] = row.folded(args, skipped > 0 && item == items ? 0 : item, item < items + skipped);
      }
    }
  }

  __forceinline__ bool has(int item, int lane) const { return is_busy && at[item].has(lane); }
  __forceinline__ bool has_row(int /*item*/) const { return is_busy; }

  template <class Op, class T>
  __forceinline__ void read(values<T>& to) const {
    if constexpr (Op::is_per_row) {
      T own[1];
      load<Op>(args, row.result(args, true), own);
      fill(to, own[0]);
    } else {
#pragma unroll
      for (int i = 0; i < K::depth; ++i) load<Op>(args, at[i], to[i]);
    }
    // After the folds, there are no registers for all the loads at once.
    if constexpr (Op::is_read_before) end_batch_of_loads();
  }

  template <class Op, class T>
  __forceinline__ void write(const values<T>& from) const {
    if constexpr (Op::is_per_row) {
      const T own[1] = {from[0][0]};
      store<Op>(args, row.result(args, rank == 0 && is_busy), own);
    } else if (is_busy) {
#pragma unroll
      for (int i = 0; i < K::depth; ++i) store<Op>(args, at[i], from[i]);
    }
  }

  template <class Fold, class T, class... In>
  __forceinline__ void fold(values<T>& to, const values<In>&... from) const {
    using state = typename Fold::state;
    constexpr int count = K::depth * K::lanes;
    constexpr int batch = sizeof(state) > 8 && count > 8 ? 8 : count;
    state total;
#pragma unroll
    for (int first = 0; first < count; first += batch) {
      state states[batch];
#pragma unroll
      for (int i = first; i < first + batch; ++i) {
        const state lifted = Fold::lift(from[i / K::lanes][i % K::lanes]...);
        states[i - first] = at[i / K::lanes].has(i % K::lanes) ? lifted : Fold::identity();
      }
      const state part = combine_lifted<Fold, batch>(states);
      total = first == 0 ? part : Fold::combine(total, part);
    }
    total = warp_total<Fold>(is_busy ? total : Fold::identity());
    fill(to, static_cast<T>(Fold::finish(team_total<Fold>(total), args.teams.count)));
  }

  template <class T>
  __forceinline__ static void fill(values<T>& to, T value) {
#pragma unroll
    for (int i = 0; i < K::depth * K::lanes; ++i) to[i / K::lanes][i % K::lanes] = value;
  }

  __forceinline__ static inbox inbox_of(int turn) { return {shared_address(turn % 2 * 8)}; }

  /// Each warp posts its total to every block. Two sets of mailboxes take turns, since a warp can
  /// be one fold ahead of another.
  template <class Fold, class State>
  __forceinline__ State team_total(State own) const {
    struct alignas(4) alignas(State) letter {
      State state;
    };
    const int turn = folds_done++;
    const int lane = threadIdx.x % 32;
    const int warps = static_cast<int>(args.walk.team_threads.value) / 32;
    const int first_byte = inbox_bytes + turn % 2 * static_cast<int>(args.walk.mailbox_bytes);
    auto* mailboxes = reinterpret_cast<letter*>(shared_bytes + first_byte);
    if constexpr (K::in_clusters) {
      u32 words[sizeof(letter) / 4] = {};
      memcpy(words, &own, sizeof(own));
      if (turn == 0) wait_for_inboxes();
      if (threadIdx.x == 0) inbox_of(turn).expect(warps * sizeof(letter));
      if (lane < static_cast<int>(args.teams.splits.value)) {
        const int to = shared_address(first_byte + rank / 32 * sizeof(letter));
#pragma unroll
        for (int i = 0; i < sizeof(letter) / 4; ++i)
          inbox_of(turn).send(lane, to + 4 * i, words[i]);
      }
      inbox_of(turn).wait(turn / 2);
    } else {
      if (warps == 1) return own;
      if (lane == 0) mailboxes[threadIdx.x / 32].state = own;
      __syncthreads();
      mailboxes += (threadIdx.x - rank) / 32;
    }
    own = lane < warps ? mailboxes[lane].state : Fold::identity();
#pragma unroll 1
    for (int from = lane + 32; K::in_clusters && from < warps; from += 32)
      own = Fold::combine(own, mailboxes[from].state);
    return warp_total<Fold>(own);
  }

  const long_rows_arguments<K>& args;
  mutable int folds_done = 0;
  int rank;  ///< In the team.
  bool is_busy;
  kept_item<K> row;
  cursor<K> at[K::depth];
};

template <class K, class... Ops>
__forceinline__ void run_long_rows(const long_rows_arguments<K>& args) {
  if constexpr (K::in_clusters) {
    if (threadIdx.x < 2) long_row<K>::inbox_of(threadIdx.x).open();
    announce_inboxes();
  }
  const long_row<K> row(args);
  follow_previous_kernel();
  K::compute(args.scalars, row, Ops{}...);
}

}  // namespace ndcuda::detail
