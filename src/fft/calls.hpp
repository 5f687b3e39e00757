// Describes strided arrays in cuFFT's "advanced data layout". Nothing here calls CUDA.
#pragma once

#include <cstdint>
#include <optional>

#include "ndcuda/detail/fft.hpp"

namespace ndcuda::detail {

/// Element (x, y, z) of signal b is at `b * distance + ((x * embed[1] + y) * embed[2] + z) *
/// stride`.
struct fft_side {
  std::int64_t embed[max_fft_axes] = {};
  std::int64_t stride = 1;
  std::int64_t distance = 1;

  bool operator==(const fft_side&) const = default;
};

/// All that a cuFFT plan depends on.
struct fft_geometry {
  dtype input_type = dtype::complex64;
  dtype output_type = dtype::complex64;
  int rank = 0;
  std::int64_t lengths[max_fft_axes] = {};
  std::int64_t batch = 1;
  fft_side input;
  fft_side output;

  bool operator==(const fft_geometry&) const = default;
};

/// A plan, and where each call of it starts: cuFFT batches over only one stride.
struct fft_calls {
  fft_geometry geometry;
  layout input_starts;
  layout output_starts;

  std::int64_t count() const { return element_count(input_starts.extents()); }
};

/// The offset of the element at a row-major position.
std::int64_t offset_at(const layout& elements, std::int64_t position);

/// One side of a transform. A real one must start where a complex number could.
struct fft_array {
  dtype type;
  layout elements;
};

/// The fewest calls that transform `input` into `output`. Gives nothing if cuFFT cannot address
/// them, or if copying would be quicker than so many calls. The arrays are not empty.
std::optional<fft_calls> fit_calls(const fft_problem& problem, const fft_array& input,
                                   const fft_array& output);

constexpr bool is_complex_type(dtype type) { return type >= dtype::complex64; }

}  // namespace ndcuda::detail
