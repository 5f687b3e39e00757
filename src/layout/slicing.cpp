// The slicing operations, as functions from layout to layout.
#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "layout/strides.hpp"
#include "ndcuda/detail/conventions.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

layout starting_at(std::int64_t offset) {
  layout result;
  result.offset = offset;
  return result;
}

void keep_axis(layout& result, const layout& from, int axis) {
  result.append(from.shape[axis], from.strides[axis]);
}

// Nearly every range has a step of 1, which needs no division.
void keep_run(layout& result, const layout& from, int axis, const slice_item& range) {
  const std::int64_t extent = from.shape[axis];
  const auto resolve = [extent](std::int64_t bound) {
    return bound < 0 ? std::max<std::int64_t>(bound + extent, 0) : std::min(bound, extent);
  };
  const std::int64_t start = range.start ? resolve(*range.start) : 0;
  const std::int64_t count = (range.stop ? resolve(*range.stop) : extent) - start;
  if (count > 0) result.offset += start * from.strides[axis];
  result.append(std::max<std::int64_t>(count, 0), from.strides[axis]);
}

[[gnu::noinline]] void keep_range(layout& result, const layout& from, int axis,
                                  const slice_item& range) {
  if (range.step == 0) throw index_error(text("view: the step on axis ", axis, " is zero"));
  const std::int64_t extent = from.shape[axis];
  const bool forwards = range.step > 0;
  const std::int64_t low = forwards ? 0 : -1;
  const std::int64_t high = forwards ? extent : extent - 1;
  const auto resolve = [&](std::optional<std::int64_t> bound, std::int64_t open) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, low, high) : open;
  };
  const std::int64_t start = resolve(range.start, forwards ? low : high);
  const std::int64_t stop = resolve(range.stop, forwards ? high : low);
  const bool is_empty = forwards ? stop <= start : stop >= start;
  const std::int64_t count = is_empty ? 0 : (stop - start + (forwards ? -1 : 1)) / range.step + 1;
  if (!is_empty) result.offset += start * from.strides[axis];
  // A step that is never taken may be too large to multiply.
  result.append(count, from.strides[axis] * (count > 1 ? range.step : 1));
}

void check_room(const char* operation, const layout& from, std::int64_t added) {
  if (from.rank + added <= max_rank) return;
  throw shape_error(text(operation, ": shape ", from.extents(), " has no room for ", added,
                         " more axes: the most is ", max_rank));
}

}  // namespace

int checked_slice_count(const layout& from, std::span<const slice_item> items) {
  using kind = slice_item::kind;
  int named = 0;
  int added = 0;
  int ellipses = 0;
  for (const slice_item& item : items) {
    if (item.what == kind::range) {
      ++named;
    } else if (item.what == kind::index) {
      ++named;
      --added;
    } else {
      ++(item.what == kind::new_axis ? added : ellipses);
    }
  }
  if (named > from.rank)
    throw index_error(text("view: ", named, " slices are too many for shape ", from.extents()));
  if (ellipses > 1) throw index_error("view: an ellipsis may appear only once");
  if (added > 0) check_room("view", from, added);
  return named;
}

layout sliced(const layout& from, std::span<const slice_item> items) {
  using kind = slice_item::kind;
  const int named = checked_slice_count(from, items);
  layout result = starting_at(from.offset);
  int axis = 0;
  for (const slice_item& item : items) {
    if (item.what == kind::index) {
      const std::int64_t index = item.start.value_or(0);
      const std::int64_t extent = from.shape[axis];
      if (index < -extent || index >= extent) {
        throw index_error(text("view: index ", index, " is out of range for axis ", axis,
                               " of shape ", from.extents()));
      }
      result.offset += (index < 0 ? index + extent : index) * from.strides[axis++];
    } else if (item.what == kind::range) {
      item.step == 1 ? keep_run(result, from, axis++, item)
                     : keep_range(result, from, axis++, item);
    } else if (item.what == kind::new_axis) {
      result.append(1, 0);
    } else {
      for (int left = from.rank - named; left > 0; --left) keep_axis(result, from, axis++);
    }
  }
  while (axis < from.rank) keep_axis(result, from, axis++);
  if (follows_xtensor.load(std::memory_order_relaxed)) {
    for (axis = 0; axis < result.rank; ++axis) {
      if (result.shape[axis] == 1) result.strides[axis] = 0;
    }
  }
  return result;
}

layout transposed(const layout& from) {
  layout result = starting_at(from.offset);
  for (int axis = from.rank - 1; axis >= 0; --axis) keep_axis(result, from, axis);
  return result;
}

layout permuted(const layout& from, int_span axes) {
  if (std::ssize(axes) != from.rank)
    throw shape_error(text("transpose: ", axes, " is no order of the axes of ", from.extents()));
  axis_set("transpose", axes, from.extents());
  layout result = starting_at(from.offset);
  for (const std::int64_t axis : axes) {
    keep_axis(result, from, checked_axis("transpose", axis, from.extents()));
  }
  return result;
}

layout with_axes_swapped(const layout& from, std::int64_t first, std::int64_t second) {
  const int a = checked_axis("swapaxes", first, from.extents());
  const int b = checked_axis("swapaxes", second, from.extents());
  layout result = from;
  std::swap(result.shape[a], result.shape[b]);
  std::swap(result.strides[a], result.strides[b]);
  return result;
}

layout with_axis_moved(const layout& from, std::int64_t source, std::int64_t destination) {
  const int moved = checked_axis("moveaxis", source, from.extents());
  const int place = checked_axis("moveaxis", destination, from.extents());
  layout result = starting_at(from.offset);
  for (int next = 0; result.rank < from.rank;) {
    if (next == moved) ++next;
    keep_axis(result, from, result.rank == place ? moved : next++);
  }
  return result;
}

layout flipped(const layout& from, int_span axes) {
  const std::uint32_t chosen = axis_set("flip", axes, from.extents());
  layout result = from;
  for (int axis = 0; axis < from.rank; ++axis) {
    if (!has_axis(chosen, axis) || from.shape[axis] <= 1) continue;
    result.offset += (from.shape[axis] - 1) * from.strides[axis];
    result.strides[axis] = -from.strides[axis];
  }
  return result;
}

layout broadcast_to(const layout& from, int_span shape) {
  check_shape("broadcast", shape);
  if (!broadcasts_to(from.extents(), shape)) {
    throw shape_error(text("broadcast: shape ", from.extents(), " does not broadcast to ", shape));
  }
  layout result(shape, shape);
  result.offset = from.offset;
  broadcast_strides(from, shape, result.strides);
  return result;
}

layout windows_of(const layout& from, int_span window, int_span axes) {
  const char* const name = "sliding_window_view";
  if (window.size() != axes.size()) {
    throw shape_error(
        text(name, ": a window of shape ", window, " needs one extent for each of axes ", axes));
  }
  check_room(name, from, std::ssize(window));
  layout result = from;
  for (std::size_t i = 0; i < window.size(); ++i) {
    const int axis = checked_axis(name, axes[i], from.extents());
    if (window[i] < 0 || window[i] > result.shape[axis]) {
      throw shape_error(
          text(name, ": a window of shape ", window,
               window[i] < 0 ? " has a negative extent, along axes " : " does not fit along axes ",
               axes, " of shape ", from.extents()));
    }
    result.shape[axis] -= window[i] - 1;
    result.append(window[i], from.strides[axis]);
  }
  check_shape(name, result.extents());
  return result;
}

layout squeezed(const layout& from, int_span axes) {
  const std::uint32_t dropped = axis_set("squeeze", axes, from.extents());
  layout result = starting_at(from.offset);
  for (int axis = 0; axis < from.rank; ++axis) {
    if (!has_axis(dropped, axis)) {
      keep_axis(result, from, axis);
    } else if (from.shape[axis] != 1) {
      throw shape_error(
          text("squeeze: axis ", axis, " of shape ", from.extents(), " does not have extent 1"));
    }
  }
  return result;
}

layout expanded(const layout& from, std::int64_t axis) {
  if (axis < -from.rank - 1 || axis > from.rank) {
    throw index_error(
        text("expand_dims: axis ", axis, " is out of range for shape ", from.extents()));
  }
  check_room("expand_dims", from, 1);
  layout result = from;
  result.append(1, 0);
  return with_axis_moved(result, -1, axis);
}

layout diagonal_of(const layout& from, std::int64_t offset, std::int64_t first,
                   std::int64_t second) {
  const std::int64_t axes[] = {first, second};
  const std::uint32_t replaced = axis_set("diagonal", axes, from.extents());
  const int rows = checked_axis("diagonal", first, from.extents());
  const int columns = checked_axis("diagonal", second, from.extents());
  const std::int64_t shift = std::clamp(offset, -from.shape[rows], from.shape[columns]);
  const std::int64_t row = std::max<std::int64_t>(-shift, 0);
  const std::int64_t column = std::max<std::int64_t>(shift, 0);
  const std::int64_t count = std::min(from.shape[rows] - row, from.shape[columns] - column);

  layout result = starting_at(from.offset);
  if (count > 0) result.offset += row * from.strides[rows] + column * from.strides[columns];
  for (int axis = 0; axis < from.rank; ++axis) {
    if (!has_axis(replaced, axis)) keep_axis(result, from, axis);
  }
  result.append(count, count > 1 ? from.strides[rows] + from.strides[columns] : 1);
  return result;
}

void resolve_reshape(int_span from, std::span<std::int64_t> wanted) {
  layout known(wanted, wanted);
  const auto unknown = std::ranges::find(wanted, -1);
  if (std::ranges::count(wanted, -1) > 1) {
    throw shape_error(text("reshape_view: shape ", int_span(wanted), " has more than one -1"));
  }
  if (unknown != wanted.end()) known.shape[unknown - wanted.begin()] = 1;
  check_shape("reshape_view", known.extents());

  const std::int64_t total = element_count(from);
  const std::int64_t product = element_count(known.extents());
  if (unknown == wanted.end() ? product != total : product == 0 || total % product != 0) {
    throw shape_error(text("reshape_view: shape ", from, " has ", total,
                           " elements, which do not fill shape ", int_span(wanted)));
  }
  if (unknown != wanted.end()) *unknown = total / product;
}

std::optional<layout> try_reshape(const layout& from, int_span shape) {
  layout result = dense_layout(shape);
  result.offset = from.offset;
  if (element_count(shape) == 0) return result;

  // Deal new axes, innermost first, from runs of old axes that share one stride.
  int next = from.rank - 1;
  std::int64_t run = 1;
  std::int64_t stride = 1;
  for (int axis = result.rank - 1; axis >= 0; --axis) {
    const std::int64_t extent = result.shape[axis];
    for (; run % extent != 0; --next) {
      if (from.shape[next] == 1) continue;
      if (run == 1) stride = from.strides[next];
      if (from.strides[next] != stride * run) return std::nullopt;
      run *= from.shape[next];
    }
    result.strides[axis] = stride;
    stride *= extent;
    run /= extent;
  }
  return result;
}

layout reshaped(const layout& from, int_span shape) {
  if (const auto result = try_reshape(from, shape)) return *result;
  throw shape_error(text("reshape_view: shape ", from.extents(), " with strides ", from.steps(),
                         " cannot be viewed as ", shape, "; copy it first with nd::eval"));
}

}  // namespace ndcuda::detail
