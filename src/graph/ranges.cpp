// The lengths of generated ranges.
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/generators.hpp"

namespace ndcuda::detail {

namespace {

template <class Real>
std::int64_t real_step_count(Real start, Real stop, Real step) {
  if (step == 0) throw shape_error("arange: the step is zero");
  const double count = std::ceil((stop - start) / step);
  if (!(count < 0x1p63)) {
    throw shape_error(text("arange: cannot count from ", start, " to ", stop, " by ", step));
  }
  return count > 0 ? static_cast<std::int64_t>(count) : 0;
}

}  // namespace

std::int64_t step_count(float start, float stop, float step) {
  return real_step_count(start, stop, step);
}

std::int64_t step_count(double start, double stop, double step) {
  return real_step_count(start, stop, step);
}

std::int64_t step_count(bool ascending, std::uint64_t distance, std::int64_t step) {
  if (step == 0) throw shape_error("arange: the step is zero");
  if (distance == 0 || ascending != (step > 0)) return 0;
  const auto bits = static_cast<std::uint64_t>(step);
  const std::uint64_t count = (distance - 1) / (step > 0 ? bits : 0 - bits) + 1;
  if (count > std::numeric_limits<std::int64_t>::max()) {
    throw shape_error(text("arange: ", count, " elements are too many"));
  }
  return static_cast<std::int64_t>(count);
}

}  // namespace ndcuda::detail
