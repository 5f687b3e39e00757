// Prepares a division by multiplication.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/parameters.hpp"

namespace ndcuda::detail {

/// `value` must be positive and fit the index type. The method is Granlund and Montgomery's,
/// "Division by Invariant Integers using Multiplication" (1994).
inline divisor make_divisor(std::int64_t value, bool is_wide) {
  const auto by = static_cast<u64>(value);
  const auto shift = static_cast<int>(std::bit_width(by - 1));
  const u64 excess = (u64{1} << shift) - by;
  __extension__ using u128 = unsigned __int128;
  if (is_wide) return {value, static_cast<u64>((u128{excess} << 64) / by) + 1, shift, 0};
  return {value, (excess << 31) / by + (u64{1} << 31) + 1, shift + 31, static_cast<i32>(-value)};
}

}  // namespace ndcuda::detail
