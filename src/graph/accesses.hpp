// Says how the inputs of a job read their buffers: which are one buffer at several constant
// offsets, and what memory around them may be read too.
#pragma once

#include <array>
#include <cstdint>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// Taps that lie further apart than this along an axis are in different windows.
inline constexpr std::int64_t max_window_steps = 128;

/// Inputs are interleaved as a record only if each has no more than this stride.
inline constexpr std::int64_t max_record_step = 16;

/// An input's place in its window. An input with no neighbour is a window of one tap.
struct tap {
  int buffer;  ///< The first input with the same memory, type and strides.
  int window;  ///< The window's first input.
  std::array<std::int64_t, max_rank> steps{};  ///< From that input, along each axis.
  bool has_readable_corners = true;  ///< The whole box around the window lies inside the memory.
};

/// One for each input.
list<tap> taps_of(const job& work);

/// Whether the aligned chunk around each element lies inside the memory.
bool has_readable_ends(const job_operand& array, int_span shape);

}  // namespace ndcuda::detail
