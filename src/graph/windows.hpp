// Finds the inputs of a job that are one buffer, read at several constant offsets.
#pragma once

#include <array>
#include <cstdint>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// Taps that lie further apart than this along an axis are in different windows.
inline constexpr std::int64_t max_window_steps = 128;

/// An input's place in its window. An input with no neighbour is a window of one tap.
struct tap {
  int buffer;  ///< The first input with the same memory, type and strides.
  int window;  ///< The window's first input.
  std::array<std::int64_t, max_rank> steps{};  ///< From that input, along each axis.
  bool has_readable_corners = true;  ///< The whole box around the window lies inside the memory.
};

/// One for each input.
list<tap> taps_of(const job& work);

}  // namespace ndcuda::detail
