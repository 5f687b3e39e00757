// The calls that check indices.
#pragma once

#include <cstdint>

namespace ndcuda::detail {

enum class indexer : std::uint8_t {
  take = 1,
  take_along_axis,
  put,
  put_along_axis,
  scatter_add,
  view
};

}  // namespace ndcuda::detail
