// Rounding and hashing of integers.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ndcuda::detail {

/// For a non-negative dividend and a positive divisor.
constexpr std::int64_t divide_up(std::int64_t dividend, std::int64_t divisor) {
  return dividend == 0 ? 0 : (dividend - 1) / divisor + 1;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The size of each part, when a positive total is cut evenly into the fewest of at most `most`.
constexpr std::int64_t even_share(std::int64_t total, std::int64_t most) {
  return divide_up(total, divide_up(total, most));
}

/// The greatest power of two up to `value`, or 1.
constexpr int power_at_most(std::int64_t value) {
  return static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1))));
}

/// The levels of a binary tree over a positive count: its base-2 logarithm, rounded up.
constexpr int levels_over(std::int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

}  // namespace ndcuda::detail
