// How much memory a statement must touch.
#pragma once

#include <cstdint>

#include "layouts/statement.hpp"

namespace bench::layouts {

/// The least that a GPU reads from or writes to its memory.
inline constexpr int sector_bytes = 32;

/// The distinct sectors that hold a view's elements, exactly. The view must come from slicing,
/// permuting, flipping and broadcasting a dense array that starts on a sector.
std::int64_t count_sectors(const core::layout& view, int item_size);

/// The sectors of every operand, in bytes.
std::int64_t touched_bytes(const statement& work);

/// The distinct elements of every operand, in bytes.
std::int64_t useful_bytes(const statement& work);

}  // namespace bench::layouts
