// How often some memory had been written at one time.
#pragma once

#include <cstdint>

namespace ndcuda::detail {

struct write_counts {
  bool operator==(const write_counts&) const = default;

  std::uint64_t own = 0;     ///< Through one storage.
  std::uint64_t shared = 0;  ///< Through any storage of its ledger, while there were several.
};

}  // namespace ndcuda::detail
