// Builds a convolution, in which each element sums its own window.
#include "ndcuda/detail/ops/windows.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

#include "base/text.hpp"
#include "graph/index_math.hpp"
#include "indexed/formulas.hpp"
#include "indexed/index_map.hpp"
#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// A larger window is a loop, and one kernel serves every size.
constexpr std::int64_t max_unrolled_taps = 64;

/// The operation whose GPU functor knows its types and, if that is small, the window's size.
const operation& sized_operation(const window_operation& sum, dtype element, std::int64_t height,
                                 std::int64_t width) {
  struct table {
    std::mutex mutex;
    std::map<std::string, window_operation> by_name;
  };
  static auto* const known = new table;  // never destroyed, since expressions may outlive it
  const std::string size =
      height * width <= max_unrolled_taps ? text(", ", height, ", ", width) : "";
  const std::scoped_lock lock(known->mutex);
  const auto [entry, is_new] = known->by_name.try_emplace(
      text(sum.name, "<", type_name(element), ", ", type_name(sum.result), size, ">"), sum);
  if (is_new) {
    entry->second.name = entry->first.c_str();
    entry->second.id = operation_id(entry->second.name, {});
  }
  return entry->second;
}

void check_window(int_span source, int_span window, window_mode mode) {
  if (window.empty() || window.size() > std::min<std::size_t>(source.size(), 2)) {
    throw shape_error(text("convolve: a window of shape ", window,
                           " must be a vector or a matrix, with no more axes than shape ", source));
  }
  if (element_count(window) == 0 || element_count(window) > highest<i32>) {
    throw shape_error(text("convolve: a window of shape ", window, " is empty or too large"));
  }
  if (mode == window_mode::valid &&
      !std::ranges::equal(window, source.last(window.size()), std::less_equal{})) {
    throw shape_error(text("convolve: a window of shape ", window, " does not fit inside shape ",
                           source, "; use the mode same or full"));
  }
}

}  // namespace

node_ptr convolved_node(const operation& sum, const operation& tap, const node_ptr& source,
                        const node_ptr& weights, window_mode mode) {
  const int_span window = weights->shape();
  check_window(source->shape(), window, mode);
  const int last = source->elements.rank - 1;
  const int first = last + 1 - static_cast<int>(window.size());
  const auto taps_at = [&](int axis) { return axis < first ? 1 : window.begin()[axis - first]; };
  // How far the first window hangs over the start of an axis.
  const auto overhang = [&](int axis) {
    return mode == window_mode::valid  ? 0
           : mode == window_mode::same ? taps_at(axis) / 2
                                       : taps_at(axis) - 1;
  };

  layout shape = source->elements;
  for (int axis = first; axis <= last && mode != window_mode::same; ++axis) {
    shape.shape[axis] += mode == window_mode::full ? taps_at(axis) - 1 : 1 - taps_at(axis);
  }
  check_shape("convolve", shape.extents());
  if (element_count(source->shape()) == 0) return zeros_node(sum.result, shape.extents());

  const bool has_runs = source->is_in_memory() && source->elements.strides[last] == 1;
  const node_ptr image = has_runs ? source : packed_node(source);
  index_map map(shape.extents());
  for (int axis = first; axis <= last; ++axis) map[axis].shift = -overhang(axis);
  layout elements = image->elements;
  elements.strides[last] = 1;  // also where the extent is 1, since the window moves along it
  const auto taps_inside = [&](int axis) {
    if (axis < first || mode == window_mode::valid) {
      return constant(ops::paired(0, static_cast<u64>(taps_at(axis))));
    }
    return applied<ops::taps_inside, i64, i64, i64>({along(map.shape(), axis, -overhang(axis)),
                                                     constant(elements.shape[axis]),
                                                     constant(taps_at(axis))});
  };
  const std::int64_t height = taps_at(last - 1);
  const std::int64_t width = taps_at(last);
  std::array inputs = {address_node(node::kind::source, image),
                       address_node(node::kind::source, packed_node(weights)),
                       map.offsets_and_span(elements)[0],
                       constant(first == last ? 0 : elements.strides[first]),
                       taps_inside(last - 1),
                       taps_inside(last),
                       constant(ops::paired(static_cast<u64>(height), static_cast<u64>(width)))};
  return operation_node(sized_operation({sum, &tap}, source->type, height, width), inputs);
}

}  // namespace ndcuda::detail
