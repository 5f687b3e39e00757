// What the profile says of a statement: its math in a line, and the bytes that it must move.
#pragma once

#include <span>
#include <string>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// Such as "float32 a = a + s * sqrt(b)". Each storage has a letter, and every scalar is `s`. An
/// assignment with no owner stands for its value alone.
std::string formula_of(std::span<const assignment> statement);

/// Each element that is read, and each that is written, counts once. Temporaries do not count.
double bytes_moved_by(std::span<const assignment> statement);

/// That of the largest destination, value, or operand of a fold.
int_span largest_shape(std::span<const assignment> statement);

}  // namespace ndcuda::detail
