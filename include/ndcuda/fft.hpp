// Fourier transforms on the GPU, with NumPy's names and meaning. Link ndcuda::fft. See docs/fft.md.
//
// Each transform is queued at once on the current stream, and is called in one of two ways:
//
//   auto y = fft(x, {.axis = 0});  // a new row-major array
//   fft_into(y, x, {.axis = 0});   // into an array or view of the result's shape, which may be x
//
// Double and integer operands give double precision; float, half and bfloat16 give single.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "ndcuda/detail/fft.hpp"
#include "ndcuda/fft_options.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/joining.hpp"
#include "ndcuda/operators.hpp"
#include "ndcuda/reductions.hpp"

namespace ndcuda::detail {

inline fft_request fft_request_for(const char* name, std::size_t rank, const fft::options& how) {
  return {name, rank, how.n ? fft::int_list(*how.n) : fft::int_list(), how.axis, how.norm};
}

inline fft_request fft_request_for(const char* name, std::size_t rank, const fft::nd_options& how) {
  return {name, rank, how.s, how.axes, how.norm};
}

/// Rolls each axis by half its extent: forwards for `sign` 1, and backwards for -1.
template <class E, std::size_t K>
auto half_rolled(const char* operation, const E& source, const extents<K>& axes, int sign) {
  expr<value_of<E>, E::rank, space_of<E>> result = source;
  for (const std::int64_t listed : axes) {
    const int axis = checked_axis(operation, listed, source.shape());
    result = ndcuda::roll(result, sign * (source.shape(axis) / 2), axis);
  }
  return result;
}

}  // namespace ndcuda::detail

namespace ndcuda::fft {

#define NDCUDA_TRANSFORM(function, kind, settings, default_axes)                     \
  template <operand E>                                                               \
  [[nodiscard]] auto function(const E& source, const settings& how = {}) {           \
    return detail::new_fft<detail::fft_kind::kind>(                                  \
        source, detail::fft_request_for(#function, default_axes, how));              \
  }                                                                                  \
  template <detail::stored A, operand E>                                             \
  void function##_into(A&& destination, const E& source, const settings& how = {}) { \
    detail::check_not_temporary<A>();                                                \
    detail::write_fft<detail::fft_kind::kind>(                                       \
        destination, source, detail::fft_request_for(#function, default_axes, how)); \
  }

/// The discrete Fourier transform of complex or real values: over one axis, two, or up to three.
NDCUDA_TRANSFORM(fft, forward, options, 1)
NDCUDA_TRANSFORM(fft2, forward, nd_options, 2)
NDCUDA_TRANSFORM(fftn, forward, nd_options, 0)

/// Their inverses.
NDCUDA_TRANSFORM(ifft, inverse, options, 1)
NDCUDA_TRANSFORM(ifft2, inverse, nd_options, 2)
NDCUDA_TRANSFORM(ifftn, inverse, nd_options, 0)

/// The transform of real values. The last listed axis keeps its `n / 2 + 1` lowest frequencies.
NDCUDA_TRANSFORM(rfft, real_forward, options, 1)
NDCUDA_TRANSFORM(rfft2, real_forward, nd_options, 2)
NDCUDA_TRANSFORM(rfftn, real_forward, nd_options, 0)

/// Their inverses, which give real values. `n` and `s` are the result's extents. By default, `m`
/// frequencies on the last listed axis give `2 * (m - 1)` points, so an odd length must be stated.
NDCUDA_TRANSFORM(irfft, real_inverse, options, 1)
NDCUDA_TRANSFORM(irfft2, real_inverse, nd_options, 2)
NDCUDA_TRANSFORM(irfftn, real_inverse, nd_options, 0)

#undef NDCUDA_TRANSFORM

#define NDCUDA_SHIFT(function, sign)                                               \
  template <operand E, detail::integer_range R>                                    \
  auto function(const E& source, const R& axes) {                                  \
    return detail::half_rolled(#function, source, detail::to_extents(axes), sign); \
  }                                                                                \
  template <operand E, std::size_t K>                                              \
  auto function(const E& source, const detail::braced<K>& axes) {                  \
    return fft::function(source, detail::to_extents(axes));                        \
  }                                                                                \
  template <operand E, detail::whole_number I>                                     \
  auto function(const E& source, I axis) {                                         \
    return fft::function(source, extents<1>(axis));                                \
  }                                                                                \
  template <operand E>                                                             \
  auto function(const E& source) {                                                 \
    return fft::function(source, detail::every_axis(source.shape()));              \
  }

/// An expression with frequency zero moved to the middle: of every axis, one axis, or `{axes}`.
NDCUDA_SHIFT(fftshift, 1)

/// Undoes `fftshift`, from which it differs on odd extents.
NDCUDA_SHIFT(ifftshift, -1)

#undef NDCUDA_SHIFT

/// A generator of the frequencies of `fft`'s results, for `n` samples that are `d` apart.
template <std::floating_point T = double>
auto fftfreq(detail::integer n, double d = 1) {
  const double step = detail::frequency_step("fftfreq", n.value, d);
  const auto k = ndcuda::arange(n.value);
  return ndcuda::cast<T>(ndcuda::where(k <= (n.value - 1) / 2, k, k - n.value) * step);
}

/// The same for the `n / 2 + 1` results of `rfft`.
template <std::floating_point T = double>
auto rfftfreq(detail::integer n, double d = 1) {
  const double step = detail::frequency_step("rfftfreq", n.value, d);
  return ndcuda::cast<T>(ndcuda::arange(n.value / 2 + 1) * step);
}

/// The number of cuFFT plans that are kept for reuse, over all threads and GPUs.
std::size_t cached_plan_count();

/// Keeps only this many of the most recently used plans, and returns the previous limit, which
/// starts at 32. A dropped plan lives until its queued work has run and no graph holds it.
std::size_t set_plan_cache_limit(std::size_t plans);

}  // namespace ndcuda::fft
