// The reduction family. When the results alone cannot fill the GPU, the folded items are split
// between blocks, and a second launch of the same kernel combines what those left in scratch.
// In a small reduction those blocks are a cluster, whose first block combines them.
#pragma once

#include "kernels/clusters.cuh"
#include "kernels/teams.cuh"

namespace ndcuda::detail {

/// An input with one element is read once, so that math on it alone leaves the loop over steps.
template <class Op>
struct uniform_input {
  template <class K>
  __forceinline__ void read_once(const arguments<K>& args) {
    if constexpr (Op::is_uniform) value = read<typename Op::type>(args.origins[Op::slot], true);
  }

  typename Op::type value;
};

template <class K, class... Ops>
struct step_loader : direct_loader<K>, uniform_input<Ops>... {
  template <class Op, class T>
  __forceinline__ void fetch(int item, T (&values)[K::lanes]) const {
    if constexpr (Op::is_uniform) {
#pragma unroll
      for (T& each : values) each = uniform_input<Op>::value;
    } else {
      direct_loader<K>::template fetch<Op>(item, values);
    }
  }
};

template <class K, class... Ops>
struct reduction {
  using index = typename K::index;
  using state = typename K::state;
  using loader_type = step_loader<K, Ops...>;
  static NDCUDA_CONSTANT int count = K::width * K::results;

  // Rounding errors grow with the length of a running sum, so long ones are made of short ones.
  static NDCUDA_CONSTANT int steps_per_run = 16;

  __forceinline__ static void clear(state (&states)[count]) {
#pragma unroll
    for (state& each : states) each = K::identity();
  }

  /// `states` is one kept item's share of a step: `depth` items of `lanes` lanes.
  __forceinline__ static void add_states(state* totals, const state* states) {
#pragma unroll
    for (int i = 0; i < K::results; ++i) {
      totals[i] = K::combine(
          totals[i], combine_lifted<K, K::depth * K::lanes / K::results, K::results>(states + i));
    }
  }

  __forceinline__ void absorb(state (&totals)[count], const loader_type& loader) const {
    state states[K::unroll * K::lanes];
    // Columns and several folded axes need their registers for addresses.
    lift_items<!K::lanes_kept && K::first_rank == 1>(args, loader, states, fragment<K, Ops>{}...);
#pragma unroll
    for (int i = 0; i < K::unroll * K::lanes; ++i) {
      if (!loader.at[i / K::lanes].has(i % K::lanes)) states[i] = K::identity();
    }
#pragma unroll
    for (int w = 0; w < K::width; ++w)
      add_states(totals + w * K::results, states + w * K::depth * K::lanes);
  }

  __forceinline__ void take_step(state (&totals)[count], loader_type loader, index first,
                                 index end) const {
    bool is_inside = !K::takes_one_step;
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) {
      const index item = first + i % K::depth * mine.size();
      loader.at[i] = kept[i / K::depth].folded(args, item, item < end);
      const bool may_be_cut = i == 0 || i + 1 == K::unroll || (!K::lanes_kept && K::first_rank > 1);
      if (may_be_cut) is_inside = is_inside && loader.at[i].has_all();
    }
    // A warp at the end of a row would take both paths, and so wait for memory twice.
    if constexpr (!K::lanes_kept && !K::takes_one_step)
      is_inside = __all_sync(0xffffffff, is_inside);
    if (!is_inside) return absorb(totals, loader);

    // Most steps come here, and need no masks. The states' counts are then constants too.
#pragma unroll
    for (cursor<K>& at : loader.at) at.exists = at.is_whole = true;
    absorb(totals, loader);
  }

  __forceinline__ void fold_items(state (&totals)[count], index split) const {
    const index items = static_cast<index>(args.teams.folded_items);
    const index share = static_cast<index>(args.teams.split_items);
    // Splits of a row take turns, so that there can be any number of them, and all finish together.
    const index end = K::lanes_kept ? min((split + 1) * share, items) : items;
    const index step = K::lanes_kept ? K::depth * mine.size()
                                     : share * static_cast<index>(args.teams.splits.value);
    index first = split * share + mine.rank();
    // Along rows, a warp's threads vote in each step, so they must take as many.
    const index warp_end = end + (K::lanes_kept ? 0 : mine.member);
    loader_type loader{{args}};
    (loader.uniform_input<Ops>::read_once(args), ...);
    if constexpr (K::takes_one_step) {
      take_step(totals, loader, first, end);
    } else if constexpr (K::rounds) {
#pragma unroll 1
      while (first < warp_end) {
        state run[count];
        clear(run);
#pragma unroll 1
        for (int i = 0; i < steps_per_run && first < warp_end; ++i, first += step)
          take_step(run, loader, first, end);
#pragma unroll
        for (int i = 0; i < count; ++i) totals[i] = K::combine(totals[i], run[i]);
      }
    } else {
#pragma unroll 1
      for (; first < warp_end; first += step) take_step(totals, loader, first, end);
    }
  }

  /// A split launch has a width of 1.
  __forceinline__ state* partials(index split) const {
    return reinterpret_cast<state*>(args.launch.scratch) +
           (split * args.teams.kept_items + kept[0].number) * count;
  }

  __forceinline__ void fold_partials(state (&totals)[count]) const {
    if (!kept[0].exists) return;
    constexpr int batch = sizeof(totals) <= 4 ? 8 : sizeof(totals) <= 48 ? 4 : 1;
    add_partials<K, batch>(totals, mine.rank(), mine.size(),
                           static_cast<int>(args.teams.splits.value),
                           [this](int split) { return partials(split); });
  }

  /// A team is a whole block here. The first block has more mailboxes, after those of its warps.
  __forceinline__ void gather_in_first_block(state (&totals)[count], int split) const {
    const bool has_totals = mine.rank() == 0 && mine.is_active;
    wait_for_inboxes();
    if (has_totals) {
      state* const mailbox = in_block(0, mine.template mailbox<state, count>(mine.warps() + split));
#pragma unroll
      for (int i = 0; i < count; ++i) mailbox[i] = totals[i];
    }
    synchronize_cluster();
    const int end = mine.warps() + static_cast<int>(args.teams.splits.value);
    if (has_totals && split == 0) mine.template collect<K>(totals, mine.warps() + 1, end);
  }

  __forceinline__ void run() {
    int outer = blockIdx.x;
    const int inner = split_off(outer, K::in_clusters ? args.teams.splits : args.teams.kept_blocks);
    const int split = K::in_clusters ? inner : outer;
    mine.find_kept(K::in_clusters ? outer : inner, kept);
    const bool is_split = !K::takes_one_step && args.teams.splits.value > 1;
    const bool is_second_launch = !K::in_clusters && is_split && args.launch.is_extra != 0;
    if constexpr (K::in_clusters) {
      if (is_split) announce_inboxes();
    }
    state totals[count];
    clear(totals);
    follow_previous_kernel();
    if (is_second_launch) {
      fold_partials(totals);
    } else {
      fold_items(totals, split);
    }
    mine.template combine<K, false>(totals);
    if constexpr (K::in_clusters) {
      if (is_split) gather_in_first_block(totals, split);
      if (split != 0) return;
    }

    if (mine.rank() != 0) return;
    if (!K::in_clusters && is_split && !is_second_launch) {
      if (!kept[0].exists) return;
#pragma unroll
      for (int i = 0; i < count; ++i) partials(split)[i] = totals[i];
      return;
    }
#pragma unroll
    for (int w = 0; w < K::width; ++w) {
      finish_item(args, kept[w].result(args, true), totals + w * K::results,
                  result_fragment<Ops, K::results>{}...);
    }
  }

  const fold_arguments<K>& args;
  team<K> mine;
  kept_item<K> kept[K::width];
};

template <class K>
using reduction_arguments = fold_arguments<K>;

template <class K, class... Ops>
__forceinline__ void run_reduction(const fold_arguments<K>& args) {
  reduction<K, Ops...>{args, team<K>(args)}.run();
}

}  // namespace ndcuda::detail
