// Evenly spaced numbers, and how many there are.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/generators.hpp"

namespace ndcuda::detail {

namespace {

template <class Real>
std::int64_t real_step_count(Real start, Real stop, Real step) {
  if (step == 0) throw shape_error("arange: the step is zero");
  const Real distance = stop - start;
  const double count =
      std::ceil(std::isinf(distance) ? (stop / 2 - start / 2) / step * 2 : distance / step);
  if (!(count < 0x1p63)) {
    throw shape_error(text("arange: cannot count from ", start, " to ", stop, " by ", step));
  }
  // The start counts even if the quotient has underflowed.
  const bool has_start = step > 0 ? start < stop : start > stop;
  return has_start ? static_cast<std::int64_t>(std::max(count, 1.0)) : 0;
}

node_ptr times(node_ptr values, double factor) {
  return applied<ops::multiply, f64, f64>({std::move(values), constant(factor)});
}

node_ptr plus(node_ptr values, double term) {
  return applied<ops::add, f64, f64>({std::move(values), constant(term)});
}

node_ptr counting_node(const char* operation, std::int64_t count) {
  check_shape(operation, {&count, 1});
  return along({&count, 1}, 0);
}

/// `start + i * step`, for an `i` that is int64.
node_ptr stepping(const node_ptr& index, double start, double step) {
  return plus(applied<ops::multiply, i64, f64>({index, constant(step)}), start);
}

}  // namespace

node_ptr arange_node(double start, double step, std::int64_t count) {
  const node_ptr index = counting_node("arange", count);
  if (count == 1) step = 0;  // it may be infinite
  // Halving is exact, and the distance from the start then fits.
  if (std::isinf(step * static_cast<double>(count)))
    return times(stepping(index, start / 2, step / 2), 2);
  return stepping(index, start, step);
}

node_ptr linspace_node(double start, double stop, std::int64_t count, bool endpoint) {
  const node_ptr index = counting_node("linspace", count);
  const std::int64_t steps = std::max<std::int64_t>(count - (endpoint ? 1 : 0), 1);
  const auto parts = static_cast<double>(steps);
  const double distance = stop - start;
  node_ptr inner;
  if (std::isinf(distance)) {
    inner = times(stepping(index, start / 2, (stop / 2 - start / 2) / parts), 2);
  } else if (distance != 0 && !std::isnormal(distance / parts)) {
    // The step has lost digits, or all of them.
    inner = plus(times(applied<ops::divide, i64, f64>({index, constant(parts)}), distance), start);
  } else {
    inner = stepping(index, start, distance / parts);
  }
  return selected(applied<ops::equal, i64, i64>({index, constant(steps)}), constant(stop), inner);
}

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

void throw_range_past_int64() {
  throw shape_error(
      "arange: a bound does not fit int64, so both must be unsigned; or, if neither is negative, "
      "name a type that holds them");
}

}  // namespace ndcuda::detail
