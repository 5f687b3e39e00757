// Checks a call's axes and lengths, and works out its shapes and scale.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/text.hpp"
#include "layout/strides.hpp"
#include "ndcuda/detail/fft.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

std::vector<std::int64_t> listed_axes(const fft_request& request, int_span shape) {
  const int_span given = request.axes;
  if (!given.empty()) return {given.begin(), given.end()};
  std::size_t count = request.default_axes;
  if (count == 0) count = request.lengths.size();
  if (count == 0) count = shape.size();
  if (count > max_fft_axes) {
    throw shape_error(text(request.name, ": a transform has at most three axes, but shape ", shape,
                           " has ", count, "; choose some with .axes"));
  }
  std::vector<std::int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), -std::ssize(axes));
  return axes;
}

double scale_for(fft_kind kind, fft::norm scaling, double points) {
  if (scaling == fft::norm::ortho) return 1 / std::sqrt(points);
  const bool is_inverse = kind == fft_kind::inverse || kind == fft_kind::real_inverse;
  return is_inverse == (scaling == fft::norm::backward) ? 1 / points : 1;
}

}  // namespace

fft_problem check_fft(fft_kind kind, const fft_request& request, int_span shape) {
  const char* const name = request.name;
  check_least_rank(name, shape, 1);
  const std::vector<std::int64_t> axes = listed_axes(request, shape);
  const int_span lengths = request.lengths;
  axis_set(name, axes, shape);
  if (!lengths.empty() && lengths.size() != axes.size()) {
    throw shape_error(
        text(name, ": s is ", lengths, ", but needs one entry for each of axes ", int_span(axes)));
  }

  fft_problem problem;
  problem.name = name;
  problem.kind = kind;
  problem.rank = static_cast<int>(axes.size());
  layout whole(shape, shape);
  double points = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = problem.axes[i] = checked_axis(name, axes[i], shape);
    std::int64_t& length = whole.shape[axis];
    if (lengths.empty()) {
      // The extent is capped so that doubling it cannot overflow. No such array fits in memory.
      const bool is_halved = kind == fft_kind::real_inverse && i + 1 == axes.size();
      if (is_halved) length = 2 * (std::min(length, std::int64_t{1} << 62) - 1);
    } else if (lengths[i] != -1 || request.default_axes == 1) {
      length = lengths[i];
    }
    if (length < 1) {
      throw shape_error(text(name, ": a transform needs at least 1 point, but would have ", length,
                             " along axis ", axes[i], " of shape ", shape));
    }
    problem.lengths[i] = length;
    points *= static_cast<double>(length);
  }
  check_shape(name, whole.extents());

  layout halved = whole;
  std::int64_t& frequencies = halved.shape[problem.axes[problem.rank - 1]];
  frequencies = frequencies / 2 + 1;
  problem.input = dense_layout((kind == fft_kind::real_inverse ? halved : whole).extents());
  problem.output = dense_layout((kind == fft_kind::real_forward ? halved : whole).extents());
  problem.scale = scale_for(kind, request.scaling, points);
  return problem;
}

double frequency_step(const char* operation, std::int64_t count, double spacing) {
  if (count < 1 || spacing == 0 || !std::isfinite(spacing)) {
    throw shape_error(text(operation,
                           ": needs at least 1 sample and a finite spacing other than 0, ",
                           "but n is ", count, " and d is ", spacing));
  }
  return 1 / (static_cast<double>(count) * spacing);
}

}  // namespace ndcuda::detail
