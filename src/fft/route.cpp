#include "fft/route.hpp"

#include <algorithm>

#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

/// A packed layout of whole signals, one after another, which cuFFT always accepts.
layout signals_innermost(const fft_problem& problem, int_span shape, bool is_real) {
  // These only rank the axes: the smaller, the faster.
  std::int64_t slowness[max_rank];
  const int rank = static_cast<int>(shape.size());
  for (int axis = 0; axis < rank; ++axis) slowness[axis] = 3 * max_rank - axis;
  for (int i = 0; i < problem.rank; ++i) slowness[problem.axes[i]] -= max_rank;
  if (is_real) slowness[problem.axes[problem.rank - 1]] = 1;
  return dense_like(shape, slowness);
}

}  // namespace

fft_route choose_route(const fft_problem& problem, dtype input_type, dtype output_type,
                       const std::optional<layout>& source,
                       const std::optional<layout>& destination) {
  using place = fft_route::place;
  const bool is_real = input_type != output_type;
  std::optional<fft_route> route;
  const auto offer = [&](place reads, const layout& input, place writes, const layout& output) {
    if (route) return;
    if (const auto calls = fit_calls(problem, {input_type, input}, {output_type, output})) {
      route = {reads, writes, input, output, *calls};
    }
  };

  // cuFFT does not scale, so a scale needs a copy to ride on.
  if (source && destination && problem.scale == 1) {
    offer(place::source, *source, place::destination, *destination);
  }
  if (destination && is_real) {
    offer(place::input_buffer, dense_like(problem.input.extents(), destination->strides),
          place::destination, *destination);
  } else if (destination) {
    offer(place::destination, *destination, place::destination, *destination);
  }
  if (route) return *route;

  const layout packed = signals_innermost(problem, problem.output.extents(), is_real);
  if (source) offer(place::source, *source, place::output_buffer, packed);
  offer(place::input_buffer, signals_innermost(problem, problem.input.extents(), is_real),
        is_real ? place::output_buffer : place::input_buffer, packed);
  return route.value();
}

}  // namespace ndcuda::detail
