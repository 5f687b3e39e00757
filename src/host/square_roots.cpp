// The CPU's loops for square roots, by vectors where there are instructions for them.
#include "ndcuda/detail/operation.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace ndcuda::detail {
namespace {

template <class T>
void take_square_roots(void* output, const void* input, std::int64_t count) {
  T* const to = static_cast<T*>(output);
  const T* const from = static_cast<const T*>(input);
  std::int64_t i = 0;
#ifdef __SSE2__
  constexpr std::int64_t lanes = sizeof(__m128) / sizeof(T);
  for (; i + lanes <= count; i += lanes) {
    if constexpr (is_same<T, f32>) {
      _mm_storeu_ps(to + i, _mm_sqrt_ps(_mm_loadu_ps(from + i)));
    } else {
      _mm_storeu_pd(to + i, _mm_sqrt_pd(_mm_loadu_pd(from + i)));
    }
  }
#endif
  for (; i < count; ++i) to[i] = ops::sqrt_of{}(from[i]);
}

}  // namespace

template <>
void run_block<ops::sqrt_of, f32, f32>(void* output, const void* const* inputs,
                                       std::int64_t count) {
  take_square_roots<f32>(output, inputs[0], count);
}

template <>
void run_block<ops::sqrt_of, f64, f64>(void* output, const void* const* inputs,
                                       std::int64_t count) {
  take_square_roots<f64>(output, inputs[0], count);
}

}  // namespace ndcuda::detail
