// Fourier transforms of operands, or into destinations, that cannot be right.
#include "ndcuda/fft.hpp"

namespace nd = ndcuda;

void misuse(nd::device_ndarray<std::complex<float>, 2>& z,
            const nd::host_ndarray<float, 2>& on_host) {
  nd::fft::fft_into(z, z);
#if defined(CASE_host_operand)  // expect: move the operand with nd::to_device
  auto y = nd::fft::fft(on_host);
#elif defined(CASE_complex_rfft)      // expect: rfft takes real values
  auto y = nd::fft::rfft(z);
#elif defined(CASE_destination_type)  // expect: needs the element type and rank of the transform
  nd::fft::irfft_into(z, z);
#endif
}
