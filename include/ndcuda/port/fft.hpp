// The core's transforms, which also take their axis as xtensor's do.
#pragma once

#include "ndcuda/fft.hpp"

namespace ndcuda::port::common::fft {

using namespace ndcuda::fft;
using ndcuda::fft::fft, ndcuda::fft::ifft;

template <operand E, detail::whole_number I>
[[nodiscard]] auto fft(const E& source, I axis) {
  return ndcuda::fft::fft(source, {.axis = axis});
}

template <operand E, detail::whole_number I>
[[nodiscard]] auto ifft(const E& source, I axis) {
  return ndcuda::fft::ifft(source, {.axis = axis});
}

}  // namespace ndcuda::port::common::fft
