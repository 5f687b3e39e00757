// The resident family: a team holds whole rows in registers, so a program can reduce a row, use the
// result on each element, and do so again, with one read of memory. Lanes run along the rows.
#pragma once

#include "kernels/teams.cuh"

namespace ndcuda::detail {

/// What a generated program sees of its rows. Every value is an array over the thread's elements.
template <class K>
struct resident_rows {
  template <class T>
  using values = T[K::unroll][K::lanes];

  __forceinline__ explicit resident_rows(const fold_arguments<K>& arguments)
      : args(arguments), mine(arguments) {
    mine.find_kept(blockIdx.x, kept);
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) {
      const int item = mine.rank() + i % K::depth * mine.size();
      at[i] = kept[i / K::depth].folded(
          args, item,
          i % K::depth < K::inside_slots || item < static_cast<int>(args.teams.folded_items));
      if (i % K::depth > 0 && i % K::depth < K::inside_slots) at[i].is_whole = true;
    }
  }

  __forceinline__ bool has(int item, int lane) const { return at[item].has(lane); }
  __forceinline__ bool has_row(int item) const { return kept[item / K::depth].exists; }

  template <class Op, class T>
  __forceinline__ void read(values<T>& to) const {
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) {
      if constexpr (Op::is_per_row) {
        // Every lane must have it, since the first thread's may be stored as the row's result.
        T own[1];
        load<Op>(args, kept[i / K::depth].result(args, true), own);
#pragma unroll
        for (T& value : to[i]) value = own[0];
      } else {
        load<Op>(args, at[i], to[i]);
      }
    }
    end_batch_of_loads();
  }

  template <class Op, class T>
  __forceinline__ void write(const values<T>& from) const {
#pragma unroll
    for (int i = 0; i < K::unroll; ++i) {
      if constexpr (!Op::is_per_row) {
        store<Op>(args, at[i], from[i]);
      } else if (i % K::depth == 0) {
        const T own[1] = {from[i][0]};
        store<Op>(args, kept[i / K::depth].result(args, mine.rank() == 0), own);
      }
    }
  }

  template <class Fold, class T, class... In>
  __forceinline__ void fold(values<T>& to, const values<In>&... from) const {
    using state = typename Fold::state;
    constexpr int per_row = K::depth * K::lanes;
    state states[K::unroll * K::lanes];
#pragma unroll
    for (int i = 0; i < K::unroll * K::lanes; ++i) {
      const state lifted = Fold::lift(from[i / K::lanes][i % K::lanes]...);
      // A team with no row stores nothing, so only the ends of a row need masks.
      const int slot = i / K::lanes % K::depth;
      const bool is_inside = slot < K::inside_slots && (slot > 0 || K::has_whole_items);
      states[i] = is_inside || at[i / K::lanes].has(i % K::lanes) ? lifted : Fold::identity();
    }
    state totals[K::width];
#pragma unroll
    for (int w = 0; w < K::width; ++w)
      totals[w] = combine_lifted<Fold, per_row>(states + w * per_row);
    mine.template combine<Fold, true>(totals);
#pragma unroll
    for (int w = 0; w < K::width; ++w) {
      const T result = Fold::finish(totals[w], args.teams.count);
#pragma unroll
      for (int i = w * per_row; i < (w + 1) * per_row; ++i) to[i / K::lanes][i % K::lanes] = result;
    }
  }

  const fold_arguments<K>& args;
  team<K> mine;
  kept_item<K> kept[K::width];
  cursor<K> at[K::unroll];
};

template <class K>
using resident_arguments = fold_arguments<K>;

template <class K, class... Ops>
__forceinline__ void run_resident(const fold_arguments<K>& args) {
  const resident_rows<K> rows(args);
  follow_previous_kernel();
  K::compute(args.scalars, rows, Ops{}...);
}

}  // namespace ndcuda::detail
