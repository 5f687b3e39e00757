// Joins, shifts, pads and repeats, as maps from the result's indices to the sources'.
#include <algorithm>
#include <vector>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "indexed/formulas.hpp"
#include "indexed/index_map.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/joining.hpp"

namespace ndcuda::detail {
namespace {

// Each element visits every part, so more than this are joined in groups first.
constexpr std::size_t max_fused_parts = 8;

/// `extent * times + more`, which must leave room for the arithmetic on its positions.
std::int64_t grown(const char* name, std::int64_t extent, std::int64_t times, std::int64_t more) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(extent, times, &result) ||
      __builtin_add_overflow(result, more, &result) || result > std::int64_t{1} << 61) {
    throw shape_error(text(name, ": an axis of extent ", extent, " would become too long"));
  }
  return result;
}

void check_not_negative(const char* name, const char* what, std::int64_t value) {
  if (value < 0) throw shape_error(text(name, ": a ", what, " of ", value, " is negative"));
}

index_map map_onto(const char* name, const layout& result) {
  check_shape(name, result.extents());
  return index_map(result.extents());
}

node_ptr joined(const char* name, std::span<const node_ptr> parts, int axis) {
  if (parts.size() > max_fused_parts) {
    const auto each = static_cast<std::size_t>(divide_up(std::ssize(parts), max_fused_parts));
    std::vector<node_ptr> groups;
    for (std::size_t first = 0; first < parts.size(); first += each) {
      groups.push_back(packed_node(
          joined(name, parts.subspan(first, std::min(each, parts.size() - first)), axis)));
    }
    return joined(name, groups, axis);
  }
  layout shape = parts[0]->elements;
  for (const node_ptr& part : parts.subspan(1)) {
    shape.shape[axis] = grown(name, shape.shape[axis], 1, part->elements.shape[axis]);
  }
  index_map map = map_onto(name, shape);
  node_ptr result;
  for (const node_ptr& part : parts) {
    const std::int64_t extent = part->elements.shape[axis];
    if (extent == shape.shape[axis]) return part;
    if (extent == 0) continue;
    map.wanted = is_within(along(map.shape(), axis, map[axis].shift), extent);
    const node_ptr own = gathered(part, map);
    result = result ? selected(map.wanted, own, result) : own;
    map[axis].shift -= extent;
  }
  return result;
}

/// The parts must agree on every axis but `free_axis`.
void check_parts_match(const char* name, std::span<const node_ptr> parts, int free_axis) {
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i]->elements.rank != parts[0]->elements.rank) {
      throw shape_error(text(name, ": part ", i, ", of shape ", parts[i]->shape(),
                             ", has another rank than part 0, of shape ", parts[0]->shape()));
    }
    for (int axis = 0; axis < parts[0]->elements.rank; ++axis) {
      if (axis == free_axis || parts[i]->elements.shape[axis] == parts[0]->elements.shape[axis])
        continue;
      throw shape_error(text(name, ": part ", i, ", of shape ", parts[i]->shape(),
                             ", does not match part 0, of shape ", parts[0]->shape(), ", on axis ",
                             axis));
    }
  }
}

/// The index inside [0, extent) that a padded axis repeats at each place.
node_ptr continued(int_span shape, int axis, std::int64_t before, std::int64_t extent,
                   pad_mode mode) {
  if (mode == pad_mode::edge || extent == 1) {
    return applied<ops::clip, i64, i64, i64>(
        {along(shape, axis, -before), constant(i64{0}), constant(extent - 1)});
  }
  const std::int64_t period = mode == pad_mode::wrap        ? extent
                              : mode == pad_mode::symmetric ? 2 * extent
                                                            : 2 * extent - 2;
  const std::int64_t first = (period - before % period) % period;
  node_ptr phase = remainder_of(along(shape, axis, first), period, first + shape.begin()[axis] - 1);
  if (mode == pad_mode::wrap) return phase;
  const std::int64_t mirror = mode == pad_mode::symmetric ? period - 1 : period;
  return applied<ops::minimum, i64, i64>(
      {phase, applied<ops::subtract, i64, i64>({constant(mirror), phase})});
}

}  // namespace

void check_difference_order(std::int64_t order) { check_not_negative("diff", "count", order); }

void check_lone_tile_count(int_span shape) {
  if (shape.size() <= 1) return;
  throw shape_error(text("tile: NumPy and xtensor tile different axes of shape ", shape,
                         "; put a count for each axis in braces"));
}

node_ptr concatenated_node(std::span<const node_ptr> parts, std::int64_t axis) {
  if (parts.empty()) throw shape_error("concatenate: there are no parts");
  const int along_axis = checked_axis("concatenate", axis, parts[0]->shape());
  check_parts_match("concatenate", parts, along_axis);
  return joined("concatenate", parts, along_axis);
}

node_ptr stacked_node(std::span<const node_ptr> parts, std::int64_t axis) {
  if (parts.empty()) throw shape_error("stack: there are no parts");
  check_parts_match("stack", parts, -1);
  layout one_longer = parts[0]->elements;
  if (one_longer.rank == max_rank) {
    throw shape_error(text("stack: parts of shape ", one_longer.extents(), " would give more than ",
                           max_rank, " axes"));
  }
  one_longer.append(std::ssize(parts), 0);
  const int added = checked_axis("stack", axis, one_longer.extents());
  const auto add_axis = [added](const layout& from) { return expanded(from, added); };
  std::vector<node_ptr> slabs;
  for (const node_ptr& part : parts) slabs.push_back(mapped_node(part, layout_map(add_axis)));
  return joined("stack", slabs, added);
}

node_ptr rolled_node(const node_ptr& source, std::int64_t shift, std::optional<std::int64_t> axis) {
  const int_span shape = source->shape();
  const int rolled = axis ? checked_axis("roll", *axis, shape) : -1;
  if (element_count(shape) == 0) return source;
  const std::int64_t extent = axis ? shape.begin()[rolled] : element_count(shape);
  const std::int64_t first = shift % extent > 0 ? extent - shift % extent : -(shift % extent);
  index_map map(shape);
  if (axis) {
    map[rolled].computed = remainder_of(along(shape, rolled, first), extent, extent);
    return gathered(source, map);
  }
  layout positions = dense_layout(shape);
  positions.offset = first;
  const node_ptr from = flat_if_free(source);
  map.unravel(remainder_of(index_node(positions), extent, extent), from->shape());
  return gathered(from, map);
}

node_ptr padded_node(const node_ptr& source, std::span<const margins> widths, pad_mode mode,
                     const node_ptr& value) {
  const int_span inner = source->shape();
  if (widths.size() != 1 && widths.size() != inner.size()) {
    throw shape_error(text("pad: ", widths.size(), " pairs of widths do not fit shape ", inner));
  }
  const auto width_at = [&](int axis) { return widths.begin()[widths.size() == 1 ? 0 : axis]; };
  layout shape = source->elements;
  for (int axis = 0; axis < shape.rank; ++axis) {
    for (const std::int64_t width : {width_at(axis).before, width_at(axis).after}) {
      check_not_negative("pad", "width", width);
      shape.shape[axis] = grown("pad", shape.shape[axis], 1, width);
    }
  }
  index_map map = map_onto("pad", shape);
  for (int axis = 0; axis < shape.rank; ++axis) {
    const std::int64_t extent = inner.begin()[axis];
    if (extent == shape.shape[axis]) continue;
    if (mode == pad_mode::constant) {
      map[axis].shift = -width_at(axis).before;
      map.wanted = both(map.wanted, is_within(along(map.shape(), axis, map[axis].shift), extent));
    } else if (extent == 0) {
      throw shape_error(text("pad: axis ", axis, " of shape ", inner,
                             " is empty, so only a constant can pad it"));
    } else {
      map[axis].computed = continued(map.shape(), axis, width_at(axis).before, extent, mode);
    }
  }
  if (element_count(inner) == 0) return with_layout(*value, map.extents);
  const node_ptr inside = gathered(source, map);
  return map.wanted ? selected(map.wanted, inside, value) : inside;
}

node_ptr tiled_node(const node_ptr& source, int_span counts) {
  if (counts.size() > source->shape().size()) {
    const auto add_axis = [](const layout& from) { return expanded(from, 0); };
    return tiled_node(mapped_node(source, layout_map(add_axis)), counts);
  }
  layout shape = source->elements;
  std::int64_t* tiled = shape.shape + (shape.rank - std::ssize(counts));
  for (const std::int64_t count : counts) {
    check_not_negative("tile", "count", count);
    *tiled = grown("tile", *tiled, count, 0);
    ++tiled;
  }
  index_map map = map_onto("tile", shape);
  for (int axis = 0; axis < shape.rank; ++axis) {
    const std::int64_t extent = source->elements.shape[axis];
    if (extent >= shape.shape[axis]) continue;
    map[axis].computed = remainder_of(along(map.shape(), axis), extent, shape.shape[axis] - 1);
  }
  return gathered(source, map);
}

node_ptr repeated_node(const node_ptr& source, std::int64_t count, std::int64_t axis) {
  const int repeated = checked_axis("repeat", axis, source->shape());
  check_not_negative("repeat", "count", count);
  layout shape = source->elements;
  shape.shape[repeated] = grown("repeat", shape.shape[repeated], count, 0);
  index_map map = map_onto("repeat", shape);
  if (count > 1) map[repeated].computed = quotient_of(along(map.shape(), repeated), count);
  return gathered(source, map);
}

node_ptr repeated_node(const node_ptr& source, const node_ptr& ends, std::int64_t least,
                       std::int64_t total, std::int64_t axis) {
  const int repeated = checked_axis("repeat", axis, source->shape());
  layout shape = source->elements;
  if (ends->shape()[0] != shape.shape[repeated]) {
    throw shape_error(text("repeat: ", ends->shape()[0], " counts do not fit axis ", repeated,
                           " of shape ", source->shape()));
  }
  check_not_negative("repeat", "count", least);
  shape.shape[repeated] = grown("repeat", shape.shape[repeated], 0, total);
  index_map map = map_onto("repeat", shape);
  if (total > 0) map[repeated].computed = count_at_most(ends, along(map.shape(), repeated));
  return gathered(source, map);
}

}  // namespace ndcuda::detail
