// Finds the bins of a histogram.
#include <cmath>
#include <string>

#include "base/text.hpp"
#include "base/with_type.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/histogram.hpp"

namespace ndcuda::detail {

namespace {

template <class T>
double rounded_to(double value) {
  return convert<f64>(convert<T>(value));
}

[[noreturn]] void refuse_range(const bin_range& range, const std::string& why) {
  throw error(text("histogram: the range from ", range.left, " to ", range.right, why));
}

/// The values have type T, and their edges are computed in `Real`.
template <class T, class Real>
node_ptr equal_bins(const node_ptr& values, std::int64_t bins, const bin_range& range) {
  const double margin = range.left == range.right ? 0.5 : 0;  // as in NumPy
  const auto left = convert<Real>(range.left - margin);
  const auto right = convert<Real>(range.right + margin);
  const double first = rounded_to<T>(left);
  const double last = rounded_to<T>(right);
  if (!std::isfinite(last - first)) refuse_range(range, text(" is not finite in ", values->type));
  const Real width = (right - left) / static_cast<Real>(bins);
  // Edges that are closer than neighbouring floats would coincide.
  const double over_half = 0.500001 * width;
  if (!std::isnormal(width) || rounded_to<T>(first + over_half) == first ||
      rounded_to<T>(last - over_half) == last) {
    refuse_range(range, text(" is too narrow for ", bins, " bins of ", values->type));
  }
  const double bins_per_unit = static_cast<double>(bins) / (right - left);
  return applied<ops::bin_of, T, Real, T, Real, f64, i64>(
      {values, constant(left), constant(convert<T>(right)), constant(width),
       constant(bins_per_unit), constant(bins)});
}

}  // namespace

std::int64_t checked_bin_count(std::int64_t least, std::int64_t most, std::int64_t min_length) {
  if (least < 0) throw index_error(text("bincount: the value ", least, " is negative"));
  if (min_length < 0) {
    throw shape_error(text("bincount: a minimum length of ", min_length, " is negative"));
  }
  if (most == highest<i64>) throw index_error("bincount: a value is too large to have a bin");
  return std::max(most + 1, min_length);
}

void check_weights(const char* operation, int_span values, int_span weights) {
  if (std::ranges::equal(values, weights)) return;
  throw shape_error(
      text(operation, ": weights of shape ", weights, " do not match values of shape ", values));
}

void check_edges(std::int64_t count, bool is_ascending) {
  if (count < 2) throw shape_error(text("histogram: ", count, " edges bound no bin"));
  if (!is_ascending) throw error("histogram: the edges do not ascend");
}

node_ptr bin_node(const node_ptr& values, std::int64_t bins, const bin_range& range) {
  if (bins < 1) throw shape_error(text("histogram: ", bins, " bins are too few"));
  if (range.left > range.right) refuse_range(range, " runs backwards");
  const double width = (range.right - range.left) / static_cast<double>(bins);
  const bool fits_float = std::isfinite(convert<f32>(range.right - range.left)) &&
                          (width == 0 || std::isnormal(convert<f32>(width)));
  if (values->type == dtype::float32 && range.is_from_values && fits_float) {
    return equal_bins<f32, f32>(values, bins, range);
  }
  return with_type_among<f16, bf16, f32, f64>(
      values->type, [&]<class T>(T) { return equal_bins<T, f64>(values, bins, range); });
}

node_ptr bin_node(const node_ptr& values, const node_ptr& edges) {
  const std::int64_t bins = edges->shape()[0] - 1;
  const slice_item last = {.what = slice_item::kind::index, .start = bins};
  const auto take_last = [&](const layout& from) { return sliced(from, {&last, 1}); };
  // The last bin holds its right edge too.
  return selected(
      applied<ops::equal, f64, f64>({values, mapped_node(edges, layout_map(take_last))}),
      constant(bins - 1), stepped(count_at_most(edges, values), constant(i64{-1}), 1));
}

}  // namespace ndcuda::detail
