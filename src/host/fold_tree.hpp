// Folds the rows of one block pairwise. Their number alone decides the order, and so the bits.
#pragma once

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

inline const std::byte* row_of(const host_rows& rows, std::int64_t number, int element_size) {
  return static_cast<const std::byte*>(rows.first) + number * rows.pitch * element_size;
}

inline bool is_dense(const host_rows& rows) { return rows.pitch == rows.width || rows.height == 1; }

}  // namespace ndcuda::detail
