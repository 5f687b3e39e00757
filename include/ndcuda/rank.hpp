// Ranks, which may be known only at run time.
#pragma once

#include <cstddef>

namespace ndcuda {

/// In place of a rank, says that it is known only at run time.
inline constexpr std::size_t dynamic_rank = static_cast<std::size_t>(-1);

namespace detail {

constexpr std::size_t rank_plus(std::size_t rank, std::size_t more) {
  return rank == dynamic_rank || more == dynamic_rank ? dynamic_rank : rank + more;
}

/// It stops at 0, so that a failed assertion is the only error.
constexpr std::size_t rank_minus(std::size_t rank, std::size_t fewer) {
  if (rank == dynamic_rank || fewer == dynamic_rank) return dynamic_rank;
  return fewer < rank ? rank - fewer : 0;
}

/// These are false only where the compiler can tell. What they let pass needs a run-time check.
constexpr bool ranks_may_match(std::size_t a, std::size_t b) {
  return a == b || a == dynamic_rank || b == dynamic_rank;
}
constexpr bool rank_may_fit(std::size_t smaller, std::size_t larger) {
  return smaller <= larger || smaller == dynamic_rank;
}

}  // namespace detail
}  // namespace ndcuda
