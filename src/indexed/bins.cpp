// Finds the bins of a histogram.
#include <cmath>

#include "base/text.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/histogram.hpp"

namespace ndcuda::detail {

std::array<double, 2> checked_bin_range(std::int64_t bins, double left, double right) {
  if (bins < 1) throw shape_error(text("histogram: ", bins, " bins are too few"));
  if (!std::isfinite(right - left) || left > right) {
    throw error(text("histogram: the range from ", left, " to ", right,
                     left > right ? " runs backwards" : " is not finite"));
  }
  const double margin = left == right ? 0.5 : 0;
  const std::array range = {left - margin, right + margin};
  const double width = (range[1] - range[0]) / static_cast<double>(bins);
  if (!std::isnormal(width) || range[0] + width == range[0] || range[1] - width == range[1]) {
    throw error(text("histogram: the range from ", left, " to ", right, " is too narrow for ", bins,
                     " bins"));
  }
  return range;
}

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

node_ptr bin_node(const node_ptr& values, std::int64_t bins, double left, double right) {
  const auto count = static_cast<double>(bins);
  return applied<ops::bin_of, f64, f64, f64, f64, f64, i64>(
      {values, constant(left), constant(right), constant((right - left) / count),
       constant(count / (right - left)), constant(bins)});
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
