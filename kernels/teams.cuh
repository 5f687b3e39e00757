// Teams: the threads that fold one kept item together. Reductions, scans and resident rows use
// them.
//
// The axes come in two groups, and lanes run along the first axis of the first. With `lanes_kept`
// that is the kept group, and each lane has a result of its own; otherwise it is the folded group.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

template <class K>
struct fold_arguments : arguments<K> {
  team_walk teams;
};

template <class State, class Shuffle>
__forceinline__ State shuffled(State state, Shuffle shuffle) {
  u32 words[(sizeof(State) + 3) / 4] = {};
  memcpy(words, &state, sizeof(State));
#pragma unroll
  for (u32& word : words) word = shuffle(word);
  memcpy(&state, words, sizeof(State));
  return state;
}

/// The state that another thread of this warp passes.
template <class State>
__forceinline__ State state_of(int thread, State state) {
  return shuffled(state, [thread](u32 word) { return __shfl_sync(0xffffffff, word, thread); });
}

/// Combines `Count` states that lie `Step` apart, pairwise.
template <class Fold, int Count, int Step = 1, class State>
__forceinline__ State combine_all(const State* states) {
  if constexpr (Count == 1) {
    return states[0];
  } else {
    constexpr int half = (Count + 1) / 2;
    return Fold::combine(combine_all<Fold, half, Step>(states),
                         combine_all<Fold, Count - half, Step>(states + half * Step));
  }
}

template <class Fold, int Count, class State>
__forceinline__ auto gather_or_combine(const State (&lifted)[Count], int /*preferred*/)
    -> decltype(Fold::gather(lifted)) {
  return Count == 1 ? lifted[0] : Fold::gather(lifted);
}

template <class Fold, int Count, class State>
__forceinline__ State gather_or_combine(const State (&lifted)[Count], long /*otherwise*/) {
  return combine_all<Fold, Count>(lifted);
}

/// As `combine_all`, for states that each hold one element or none, which a fold may do quicker.
template <class Fold, int Count, int Step = 1, class State>
__forceinline__ State combine_lifted(const State* states) {
  State lifted[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) lifted[i] = states[i * Step];
  return gather_or_combine<Fold>(lifted, 0);
}

/// The same for one fold's part of the states of several.
template <class Fold, int Count, class Whole, class State>
__forceinline__ State combine_lifted_part(const Whole (&states)[Count], State Whole::* part) {
  State lifted[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) lifted[i] = states[i].*part;
  return gather_or_combine<Fold>(lifted, 0);
}

/// Adds what every `step`th split from `first` on left at `partials(split)`. Few threads do this,
/// so each has the loads of `Batch` splits in flight.
template <class Fold, int Batch, class State, int Count, class Partials>
__forceinline__ void add_partials(State (&totals)[Count], int first, int step, int splits,
                                  Partials partials) {
#pragma unroll 1
  for (; first < splits; first += Batch * step) {
    State states[Batch * Count];
#pragma unroll
    for (int i = 0; i < Batch * Count; ++i) {
      const int split = first + i / Count * step;
      const State stored = partials(min(split, splits - 1))[i % Count];
      states[i] = split < splits ? stored : Fold::identity();
    }
    end_batch_of_loads();
#pragma unroll
    for (int i = 0; i < Count; ++i)
      totals[i] = Fold::combine(totals[i], combine_all<Fold, Batch, Count>(states + i));
  }
}

/// The offsets of one kept item, from which its folded items are found.
template <class K>
struct kept_item {
  using index = typename K::index;
  static NDCUDA_CONSTANT int second_group = K::first_rank;

  __forceinline__ void find(const fold_arguments<K>& args, index item, bool is_wanted) {
    number = item;
    exists = is_wanted && item < static_cast<index>(args.teams.kept_items);
    if constexpr (K::lanes_kept) {
      column = second_group == 1 ? item : split_off(item, args.rows.items_per_row);
      base = offsets<K>{}.template plus<1, second_group>(args, item);
      if constexpr (K::overlaps_strips) {
        int strip = static_cast<int>(column);
        side = split_off(strip, args.teams.across);
        column = strip * static_cast<int>(args.teams.strip_advance) + side;
      }
    } else {
      base = offsets<K>{}.template plus<second_group, K::rank>(args, item);
    }
  }

  __forceinline__ cursor<K> folded(const fold_arguments<K>& args, index item,
                                   bool is_wanted) const {
    cursor<K> at;
    if constexpr (K::lanes_kept) {
      at.row = base.template plus<second_group, K::rank>(args, item);
      at.start(args, column * K::lanes);
    } else {
      const index position = second_group == 1 ? item : split_off(item, args.rows.items_per_row);
      at.row = base.template plus<1, second_group>(args, item);
      at.place(args, position * K::lanes);
    }
    at.keep_if(exists && is_wanted);
    return at;
  }

  /// Where strips overlap, whether this one stores the sector that holds an element of the output.
  __forceinline__ bool stores(const fold_arguments<K>& args, const cursor<K>& at) const {
    constexpr int per_sector = 32 / K::guide_size;
    // The first strip also has the sector that starts before the row.
    const int margin = column == side ? per_sector : 0;
    const u32 sector_start = side + margin - at.guide_element(args, column) % per_sector;
    return sector_start < static_cast<u32>(args.teams.strip_advance + margin);
  }

  /// Where its results go.
  __forceinline__ cursor<K, K::results> result(const fold_arguments<K>& args,
                                               bool is_wanted) const {
    cursor<K, K::results> at;
    at.row = base;
    at.start(args, K::lanes_kept ? column * K::lanes : 0);
    at.keep_if(exists && is_wanted);
    return at;
  }

  offsets<K> base;
  index number;
  index column;
  int side;  ///< Its place in its strip.
  bool exists;
};

/// A thread's place in its team. A warp is laid out as [groups][along][across], where `along` runs
/// within a team and the other two run over kept items. A team may also span several warps.
template <class K>
struct team {
  using index = typename K::index;

  __forceinline__ explicit team(const fold_arguments<K>& arguments) : args(arguments) {
    int group = lane();
    const int side = K::lanes_kept ? split_off(group, args.teams.across) : 0;
    member = K::is_one_deep ? 0 : split_off(group, args.teams.along);
    seat = group * across() + side;
    is_active = group < static_cast<int>(args.teams.groups);
  }

  __forceinline__ static int lane() { return threadIdx.x % 32; }
  __forceinline__ int across() const {
    return K::lanes_kept ? static_cast<int>(args.teams.across.value) : 1;
  }
  __forceinline__ int along() const {
    return K::is_one_deep ? 1 : static_cast<int>(args.teams.along.value);
  }
  __forceinline__ int seats() const { return static_cast<int>(args.teams.groups) * across(); }
  __forceinline__ int warp_shift() const {
    return K::width == 1 ? static_cast<int>(args.teams.warp_shift) : 0;
  }
  __forceinline__ int warps() const { return 1 << warp_shift(); }
  __forceinline__ int warp() const { return threadIdx.x / 32 & (warps() - 1); }
  __forceinline__ int size() const { return along() << warp_shift(); }
  __forceinline__ int rank() const { return warp() * along() + member; }

  /// A block takes `width` sets of neighbouring kept items.
  __forceinline__ void find_kept(index block, kept_item<K> (&kept)[K::width]) const {
    const int per_set = static_cast<int>(blockDim.x / 32 >> warp_shift()) * seats();
    const int own = (threadIdx.x / 32 >> warp_shift()) * seats() + seat;
#pragma unroll
    for (int w = 0; w < K::width; ++w)
      kept[w].find(args, (block * K::width + w) * per_set + own, is_active);
  }

  /// The thread of this warp that is `distance` further along the team.
  __forceinline__ int neighbour(int distance) const { return lane() + distance * across(); }

  /// Where warp `from` of this team leaves its `Count` states for the others.
  template <class State, int Count>
  __forceinline__ State* mailbox(int from) const {
    const int slot = (threadIdx.x / 32 - warp() + from) * seats() + (is_active ? seat : 0);
    return reinterpret_cast<State*>(shared_bytes) + slot * Count;
  }

  /// Combines each state over the team, in an order that only the thread numbers decide. The first
  /// thread gets the results, and with `ToAll` so does every other. The whole block must call this.
  template <class Fold, bool ToAll, class State, int Count>
  __forceinline__ void combine(State (&states)[Count]) const {
#pragma unroll 1
    for (int distance = 1; distance < along(); distance *= 2) {
#pragma unroll
      for (State& state : states) {
        const State joined = Fold::combine(state, state_of(neighbour(distance), state));
        if (member + distance < along()) state = joined;
      }
    }
    if (warps() > 1) {
      combine_warps<Fold>(states, ToAll || rank() == 0);
    } else if (ToAll && along() > 1) {
#pragma unroll
      for (State& state : states) state = state_of(neighbour(-member), state);
    }
  }

  template <class Fold, class State, int Count>
  __forceinline__ void combine_warps(State (&states)[Count], bool is_wanted) const {
    post(states, member == 0);
#pragma unroll
    for (State& state : states) state = Fold::identity();
    if (is_wanted) collect<Fold>(states, 0, warps());
    __syncthreads();  // the mailboxes may be used again
  }

  template <class State, int Count>
  __forceinline__ void post(const State (&states)[Count], bool is_sender) const {
    if (is_sender && is_active) {
#pragma unroll
      for (int i = 0; i < Count; ++i) mailbox<State, Count>(warp())[i] = states[i];
    }
    __syncthreads();
  }

  /// Appends what warps [begin, end) posted.
  template <class Fold, class State, int Count>
  __forceinline__ void collect(State (&states)[Count], int begin, int end) const {
#pragma unroll 1
    for (int from = begin; from < end; ++from) {
#pragma unroll
      for (int i = 0; i < Count; ++i)
        states[i] = Fold::combine(states[i], mailbox<State, Count>(from)[i]);
    }
  }

  const fold_arguments<K>& args;
  int member;  ///< Its place along the team, within this warp.
  int seat;    ///< Its kept item, among this warp's.
  bool is_active;
};

/// Loads the operands that the folds need, and lifts every lane of every item.
template <bool BatchesLoads, class K, class Loader, class... Ops>
__forceinline__ void lift_items(const fold_arguments<K>& args, const Loader& loader,
                                typename K::state (&states)[K::unroll * K::lanes],
                                fragment<K, Ops>... fragments) {
  fill_items(loader, fragments...);
  if constexpr (BatchesLoads) end_batch_of_loads();
  u64 copy[K::scalar_words + 1];
  const u64* const scalars = scalars_for_lanes(args, copy);
#pragma unroll
  for (int i = 0; i < K::unroll * K::lanes; ++i) {
    states[i] = K::lift(scalars, loader.at[i / K::lanes].has(i % K::lanes),
                        fragments.values[i / K::lanes][i % K::lanes]...);
  }
}

template <class Op, int Lanes>
struct result_fragment {
  template <class K>
  __forceinline__ void fill(const arguments<K>& args, const cursor<K, Lanes>& at) {
    if constexpr (Op::is_read_after) load<Op>(args, at, values);
  }
  template <class K>
  __forceinline__ void drain(const arguments<K>& args, const cursor<K, Lanes>& at) const {
    if constexpr (Op::is_stored) store<Op>(args, at, values);
  }

  typename Op::type values[Lanes];
};

/// Runs the math that follows the folds on one item, and stores its results.
template <class K, int Lanes, class... Ops>
__forceinline__ void finish_item(const fold_arguments<K>& args, const cursor<K, Lanes>& at,
                                 const typename K::state* states,
                                 result_fragment<Ops, Lanes>... fragments) {
  (fragments.fill(args, at), ...);
#pragma unroll
  for (int i = 0; i < Lanes; ++i)
    K::finish(args.scalars, at.has(i), args.teams.count, states[i], fragments.values[i]...);
  (fragments.drain(args, at), ...);
}

}  // namespace ndcuda::detail
