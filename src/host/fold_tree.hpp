// Folds rows, and then blocks, pairwise. Their numbers alone decide the order, and so the bits.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

// These leave dense rows of states, and return how many.
std::int64_t lift_rows(const operation& fold, std::byte* states, const host_rows& elements,
                       int element_size);
std::int64_t lift_rows_by_fours(const operation& fold, std::byte* states, const host_rows& elements,
                                int element_size);

/// Combines dense rows of states, which it overwrites, into the row `total`. That may be the first.
void combine_rows(const folding& loops, std::byte* total, std::byte* states, std::int64_t width,
                  std::int64_t height);

/// Folds `count` inputs into place 0. The places are a stack of totals over 2^k inputs, which merge
/// as the digits of a counter carry. `produce(i, place)` puts an input there, and `merge(place)`
/// combines the next place into it.
template <class Produce, class Merge>
void fold_in_turn(std::int64_t count, const Produce& produce, const Merge& merge) {
  int size = 0;
  for (std::int64_t next = 0; next < count; ++next) {
    produce(next, size++);
    const int wanted = next + 1 == count ? 1 : std::popcount(static_cast<std::uint64_t>(next + 1));
    for (; size > wanted; --size) merge(size - 2);
  }
}

inline const std::byte* row_of(const host_rows& rows, std::int64_t number, int element_size) {
  return static_cast<const std::byte*>(rows.first) + number * rows.pitch * element_size;
}

inline bool is_dense(const host_rows& rows) { return rows.pitch == rows.width || rows.height == 1; }

}  // namespace ndcuda::detail
