// Rounding and hashing of integers.
#pragma once

#include <cstdint>

namespace ndcuda::detail {

/// For a non-negative dividend and a positive divisor.
constexpr std::int64_t divide_up(std::int64_t dividend, std::int64_t divisor) {
  return dividend == 0 ? 0 : (dividend - 1) / divisor + 1;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

}  // namespace ndcuda::detail
