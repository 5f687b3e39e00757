// Runs a program whose last operation the kernel takes over. See `program_style::effects`.
#pragma once

#include "kernels/lanes.cuh"

namespace ndcuda::detail {

/// Items are numbered along each row, and then from row to row.
template <class K>
__forceinline__ cursor<K> item_at(const arguments<K>& args, typename K::index item) {
  using index = typename K::index;
  cursor<K> at;
  const bool exists =
      (K::rank == 1 && !K::has_whole_items) || item < static_cast<index>(args.rows.items);
  const index column = K::rank == 1 ? item : split_off(item, args.rows.items_per_row);
  at.row = offsets<K>{}.template plus<1, K::rank>(args, item);
  at.place(args, column * K::lanes);
  at.keep_if(exists);
  return at;
}

template <bool IsWhole, class K, class Taker, class... Ops>
__forceinline__ void take_lanes(const direct_loader<K>& loader, Taker& taker,
                                fragment<K, Ops>&... fragments) {
  // After a check the compiler would read these again, and not see what the lanes share.
  u64 scalars[K::scalar_words + 1];
#pragma unroll
  for (int i = 0; i < K::scalar_words; ++i) scalars[i] = loader.args.scalars[i];
#pragma unroll
  for (int item = 0; item < K::unroll; ++item) {
#pragma unroll
    for (int lane = 0; lane < K::lanes; ++lane) {
      const bool is_live = IsWhole || loader.at[item].has(lane);
      const auto take = [&](auto... passed) {
        taker.take(lane, is_live, passed...);
        return false;
      };
      K::compute(scalars, is_live, take, fragments.values[item][lane]...);
    }
    taker.end_item();
  }
}

/// Gives `taker` the last operation's arguments for each lane of a thread's items, which lie `gap`
/// apart. The whole warp must call this.
template <class K, class Taker, class... Ops>
__forceinline__ void take_items(const arguments<K>& args, typename K::index first, int gap,
                                Taker& taker, fragment<K, Ops>... fragments) {
  direct_loader<K> loader{args};
  bool is_whole = !K::has_whole_items;  // those have no masks to save
#pragma unroll
  for (int item = 0; item < K::unroll; ++item) {
    loader.at[item] = item_at(args, first + item * gap);
    is_whole = is_whole && loader.at[item].has_all();
  }
  fill_items(loader, fragments...);
  end_batch_of_loads();
  if (!K::has_whole_items && __all_sync(~0U, is_whole)) {
    take_lanes<true>(loader, taker, fragments...);
  } else {
    take_lanes<false>(loader, taker, fragments...);
  }
}

}  // namespace ndcuda::detail
