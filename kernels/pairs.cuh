// The pairs family: reductions over all pairs of two sets, such as distances or forces. Each input
// moves either with the results or along the folded axes, so arithmetic sets the pace. A thread
// keeps the inputs of `width` results in registers, and each of its loads serves them all.
#pragma once

#include "kernels/teams.cuh"

namespace ndcuda::detail {

template <class K, class Op>
struct pair_side {
  static NDCUDA_CONSTANT bool is_kept = Op::is_per_row;

  __forceinline__ void fill(const arguments<K>& args, bool of_kept, int number,
                            const cursor<K>& at) {
    if constexpr (Op::is_read_before) {
      if (of_kept == is_kept) load<Op>(args, at, values[number]);
    }
  }
  __forceinline__ typename Op::type& at(int result, int item) {
    return values[is_kept ? result : item][0];
  }

  typename Op::type values[is_kept ? K::width : K::depth][1];
};

template <class K, class... Ops>
struct pairs {
  using index = typename K::index;
  using state = typename K::state;

  template <bool IsInside>
  __forceinline__ void take_step(state (&totals)[K::width], index first,
                                 pair_side<K, Ops>&... sides) const {
    const index last = static_cast<index>(args.teams.folded_items) - 1;
#pragma unroll
    for (int i = 0; i < K::depth; ++i) {
      const index item = first + i * mine.along();
      (sides.fill(args, false, i, kept[0].folded(args, IsInside ? item : min(item, last), true)),
       ...);
    }
#pragma unroll
    for (int w = 0; w < K::width; ++w) {
      state states[K::depth];
#pragma unroll
      for (int i = 0; i < K::depth; ++i) {
        const bool exists = IsInside || first + i * mine.along() <= last;
        const state lifted = K::lift(args.scalars, exists, sides.at(w, i)...);
        states[i] = exists ? lifted : K::identity();
      }
      totals[w] = K::combine(totals[w], combine_lifted<K, K::depth>(states));
    }
  }

  __forceinline__ void run(pair_side<K, Ops>... sides) {
    mine.find_kept(blockIdx.x, results);
    follow_previous_kernel();
    state totals[K::width];
#pragma unroll
    for (int w = 0; w < K::width; ++w) {
      // Idle threads repeat the last result's work, so that the loop needs no masks.
      kept[w].find(args, min(results[w].number, static_cast<index>(args.teams.kept_items) - 1),
                   true);
      kept[w].exists = true;
      (sides.fill(args, true, w, kept[w].folded(args, 0, true)), ...);
      totals[w] = K::identity();
    }
    const index step = K::depth * mine.along();
    const index inside = static_cast<index>(args.teams.folded_items) - (step - mine.along());
    index first = mine.member;
    // Rounding errors grow with the length of a running sum, so long ones are made of short ones.
#pragma unroll 1
    while (first < inside) {
      state run[K::width];
#pragma unroll
      for (int w = 0; w < K::width; ++w) run[w] = K::rounds ? K::identity() : totals[w];
      const index end = min(first + static_cast<index>(args.teams.split_items), inside);
#pragma unroll 1
      for (; first < end; first += step) take_step<true>(run, first, sides...);
#pragma unroll
      for (int w = 0; w < K::width; ++w)
        totals[w] = K::rounds ? K::combine(totals[w], run[w]) : run[w];
    }
    if (first < static_cast<index>(args.teams.folded_items))
      take_step<false>(totals, first, sides...);

    mine.template combine<K, false>(totals);
    if (mine.member != 0) return;
#pragma unroll
    for (int w = 0; w < K::width; ++w)
      finish_item(args, results[w].result(args, true), totals + w, result_fragment<Ops, 1>{}...);
  }

  const fold_arguments<K>& args;
  team<K> mine;
  kept_item<K> results[K::width];
  kept_item<K> kept[K::width];
};

template <class K>
using pairs_arguments = fold_arguments<K>;

template <class K, class... Ops>
__forceinline__ void run_pairs(const fold_arguments<K>& args) {
  pairs<K, Ops...>{args, team<K>(args)}.run(pair_side<K, Ops>{}...);
}

}  // namespace ndcuda::detail
