#include "fft/calls.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// A call costs a few microseconds, in which two transposing copies move about this many bytes.
constexpr std::int64_t min_bytes_per_looped_call = std::int64_t{4} << 20;

// Those copies and the transform are three launches too.
constexpr std::int64_t max_small_calls = 3;

/// One or more axes that are not transformed, and that step evenly on both sides.
struct batch_run {
  std::int64_t extent;
  std::int64_t input_stride;
  std::int64_t output_stride;
};

/// The transformed axes in cuFFT's order: slowest first, and a halved one last.
std::vector<int> nested_axes(const fft_problem& problem, const layout& output, bool is_real) {
  std::vector<int> axes;
  const int last = problem.rank - 1;
  for (int i = 0; i <= last; ++i) {
    const bool is_needed = i == last && (is_real || axes.empty());
    if (problem.lengths[i] > 1 || is_needed) axes.push_back(problem.axes[i]);
  }
  std::ranges::sort(axes.begin(), axes.end() - (is_real ? 1 : 0), std::greater(),
                    [&](int axis) { return output.strides[axis]; });
  return axes;
}

/// Leaves `distance` as for signals that follow one another.
std::optional<fft_side> embedding_of(const layout& elements, const std::vector<int>& axes) {
  fft_side side;
  std::int64_t outer = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t extent = elements.shape[axes[i]];
    // Only the last axis can have extent 1, and then its own stride means nothing.
    const std::int64_t stride = extent > 1 ? elements.strides[axes[i]] : i > 0 ? outer : 1;
    if (stride <= 0) return std::nullopt;
    if (i == 0) {
      side.embed[0] = extent;
      side.distance = extent * stride;
    } else {
      side.embed[i] = outer / stride;
      if (outer % stride != 0 || side.embed[i] < extent) return std::nullopt;
    }
    outer = side.stride = stride;
  }
  return side;
}

std::vector<batch_run> batch_runs(const layout& input, const layout& output,
                                  const std::vector<int>& transformed) {
  std::vector<batch_run> axes;
  for (int axis = 0; axis < output.rank; ++axis) {
    if (output.shape[axis] > 1 && std::ranges::count(transformed, axis) == 0) {
      axes.push_back({output.shape[axis], input.strides[axis], output.strides[axis]});
    }
  }
  std::ranges::sort(axes, {}, &batch_run::output_stride);
  std::vector<batch_run> runs;
  for (const batch_run& next : axes) {
    if (!runs.empty() && next.input_stride == runs.back().extent * runs.back().input_stride &&
        next.output_stride == runs.back().extent * runs.back().output_stride) {
      runs.back().extent *= next.extent;
    } else {
      runs.push_back(next);
    }
  }
  return runs;
}

bool can_loop(std::int64_t stride, const fft_side& side, dtype type) {
  // Calls that step by less than any stride within a call would each fetch the same sectors.
  return stride > std::min(side.stride, side.distance) &&
         (is_complex_type(type) || stride % 2 == 0);
}

/// Lets cuFFT batch over one run, and loops over the others.
std::optional<fft_calls> batched_over(const batch_run& chosen, const std::vector<batch_run>& runs,
                                      fft_calls calls) {
  if (chosen.input_stride <= 0 || chosen.output_stride <= 0) return std::nullopt;
  fft_geometry& plan = calls.geometry;
  plan.batch = chosen.extent;
  plan.input.distance = chosen.input_stride;
  plan.output.distance = chosen.output_stride;
  for (const batch_run& run : runs) {
    if (&run == &chosen) continue;
    if (!can_loop(run.input_stride, plan.input, plan.input_type) ||
        !can_loop(run.output_stride, plan.output, plan.output_type)) {
      return std::nullopt;
    }
    calls.input_starts.append(run.extent, run.input_stride);
    calls.output_starts.append(run.extent, run.output_stride);
  }
  return calls;
}

/// Whether each call writes one unbroken stretch of memory.
bool fills_its_span(const fft_calls& calls, const layout& output) {
  const std::int64_t last_start =
      reach_of(calls.output_starts.extents(), calls.output_starts.strides).highest;
  return reach_of(output.extents(), output.strides).highest + 1 - last_start ==
         element_count(output.extents()) / calls.count();
}

}  // namespace

std::int64_t offset_at(const layout& elements, std::int64_t position) {
  std::int64_t offset = elements.offset;
  for (int axis = elements.rank - 1; axis >= 0; --axis) {
    offset += position % elements.shape[axis] * elements.strides[axis];
    position /= elements.shape[axis];
  }
  return offset;
}

std::optional<fft_calls> fit_calls(const fft_problem& problem, const fft_array& input,
                                   const fft_array& output) {
  const bool is_real = input.type != output.type;
  const std::vector<int> axes = nested_axes(problem, output.elements, is_real);
  const std::optional<fft_side> input_side = embedding_of(input.elements, axes);
  const std::optional<fft_side> output_side = embedding_of(output.elements, axes);
  if (!input_side || !output_side) return std::nullopt;

  fft_calls single;
  single.geometry = {.input_type = input.type,
                     .output_type = output.type,
                     .rank = static_cast<int>(axes.size()),
                     .input = *input_side,
                     .output = *output_side};
  const layout& whole = is_complex_type(output.type) ? input.elements : output.elements;
  std::ranges::transform(axes, single.geometry.lengths,
                         [&](int axis) { return whole.shape[axis]; });

  const std::vector<batch_run> runs = batch_runs(input.elements, output.elements, axes);
  std::optional<fft_calls> best;
  if (runs.empty()) best = single;
  for (const batch_run& run : runs) {
    const std::optional<fft_calls> calls = batched_over(run, runs, single);
    if (calls && (!best || calls->count() < best->count())) best = calls;
  }
  // A real transform may use the gaps between its output's rows as scratch.
  if (!best || (is_real && !fills_its_span(*best, output.elements))) return std::nullopt;
  if (best->count() <= max_small_calls) return best;
  const std::int64_t per_call = element_count(whole.extents()) / best->count();
  return per_call >= min_bytes_per_looped_call / size_of(output.type) ? best : std::nullopt;
}

}  // namespace ndcuda::detail
