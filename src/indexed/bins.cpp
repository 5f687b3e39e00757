// Finds the bins of a histogram.
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <string>

#include "base/text.hpp"
#include "base/with_type.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/histogram.hpp"

namespace ndcuda::detail {

namespace {

constexpr std::int64_t max_wide_bins = 1 << 19;

constexpr std::int64_t min_guided_values = 1 << 22;
constexpr std::int64_t cells_per_edge = 4;
constexpr std::int64_t max_cells = 1 << 20;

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
  // Rounding moves an edge, and the first, by an eighth of a bin at most. The guess at the nearest
  // one is off by a few rounding errors for each bin.
  using wide = wide_t<T>;
  const double largest = std::max(std::abs(first), std::abs(last));
  if (bins <= max_wide_bins && rounded_to<T>(largest + width / 8) != largest &&
      std::isnormal(convert<wide>(bins_per_unit)) && std::isfinite(convert<wide>(last - first))) {
    return applied<ops::wide_bin_of, T, Real, Real, wide, wide, wide, u32>(
        {values, constant(left), constant(width), constant(convert<wide>(first)),
         constant(convert<wide>(last)), constant(convert<wide>(bins_per_unit)),
         constant(static_cast<u32>(bins - 1))});
  }
  return applied<ops::bin_of, T, Real, T, Real, f64, i64>(
      {values, constant(left), constant(convert<T>(right)), constant(width),
       constant(bins_per_unit), constant(bins)});
}

/// How many edges are at most each value. Only those in the value's own cell of an even grid are
/// searched, unless the values are too few to pay for finding each cell's edges.
template <class T>
node_ptr edges_passed(const node_ptr& values, const node_ptr& edges,
                      std::span<const double> known) {
  const std::int64_t count = std::ssize(known);
  const node_ptr first = address_node(node::kind::source, packed_node(edges));
  const std::int64_t cells = std::min(cells_per_edge * count, max_cells);
  if (element_count(values->shape()) < min_guided_values || count > highest<i32>)
    return applied<ops::count_at_most, u64, i64, T>({first, constant(count), values});
  // Outer edges are often infinite.
  const double low = known[std::isfinite(known.front()) ? 0 : 1];
  const double high = known[known.size() - (std::isfinite(known.back()) ? 1 : 2)];
  const auto scale = convert<T>(high > low ? static_cast<double>(cells) / (high - low) : 0);
  const auto cell_of = [&](const node_ptr& numbers) {
    return applied<ops::grid_cell, T, T, T, T>(
        {numbers, constant(convert<T>(low)), constant(scale), constant(convert<T>(cells - 1))});
  };
  const node_ptr guide =
      converted_node<u32, i64>(count_at_most(cell_of(edges), along(std::array{cells + 1}, 0, -1)));
  return applied<ops::guided_count, u64, u64, i64, T>(
      {first, address_node(node::kind::source, packed_node(guide)), cell_of(values), values});
}

template <class T>
node_ptr bins_between(const node_ptr& values, const node_ptr& edges,
                      std::span<const double> known) {
  // The last bin holds its right edge too.
  return selected(applied<ops::equal, T, T>({values, constant(convert<T>(known.back()))}),
                  constant(i64{std::ssize(known) - 2}),
                  stepped(edges_passed<T>(values, edges, known), constant(i64{-1}), 1));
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

node_ptr bin_node(const node_ptr& values, const node_ptr& edges, std::span<const double> known) {
  const std::int64_t bins = std::ssize(known) - 1;
  if (bins < 1) throw shape_error(text("histogram: ", known.size(), " edges bound no bin"));
  if (std::ranges::adjacent_find(known, std::not_fn(std::less_equal{})) != known.end())
    throw error("histogram: the edges do not ascend");
  const auto is_float = [](double edge) { return rounded_to<f32>(edge) == edge; };
  if (values->type == dtype::float32 && std::ranges::all_of(known, is_float))
    return bins_between<f32>(values, converted_node<f32, f64>(edges), known);
  return bins_between<f64>(
      values->type == dtype::float32 ? converted_node<f64, f32>(values) : values, edges, known);
}

}  // namespace ndcuda::detail
