// xtensor's names for the order of an array's elements.
#pragma once

#include <cstdint>

namespace ndcuda::detail {

/// `dynamic` is an order that is chosen at run time, or strides that are neither of the last two.
enum class layout_type : std::uint8_t { dynamic, any, row_major, column_major };

}  // namespace ndcuda::detail
