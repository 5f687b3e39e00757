// Which elements an array of indices names.
#pragma once

#include <cstdint>

#include "indexed/index_map.hpp"
#include "ndcuda/detail/indexed.hpp"

namespace ndcuda::detail {

enum class direction : std::uint8_t { reading, writing };

/// A bad index reads the first element in its place, and writes nothing.
index_map map_for(int_span shape, const index_choice& chosen, direction use);

}  // namespace ndcuda::detail
