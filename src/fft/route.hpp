// Chooses what cuFFT reads and writes, with the fewest copies. Nothing here calls CUDA.
#pragma once

#include <cstdint>
#include <optional>

#include "fft/calls.hpp"

namespace ndcuda::detail {

struct fft_route {
  enum class place : std::uint8_t { source, destination, input_buffer, output_buffer };

  place reads;   ///< Anything but the source is first filled with the operand's values.
  place writes;  ///< Anything but the destination is then copied to it.
  layout input;
  layout output;
  fft_calls calls;
};

/// `source` and `destination` are given only if cuFFT may touch them, should their strides suit it.
fft_route choose_route(const fft_problem& problem, dtype input_type, dtype output_type,
                       const std::optional<layout>& source,
                       const std::optional<layout>& destination);

}  // namespace ndcuda::detail
