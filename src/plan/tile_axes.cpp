#include "plan/tile_axes.hpp"

#include <cstdlib>

namespace ndcuda::detail {
namespace {

// Transposed planes with fewer elements than this stay in the L1 cache without a tile.
constexpr int min_tile_elements = 512;

// Longer output rows gain nothing from ending on a cache line.
constexpr int max_joined_row_bytes = 4096;

/// The axis, past the inner ones, along which an input's neighbours in memory lie; or -1.
int run_axis(const loop_nest& nest, const nest_operand& input, int inner_rank) {
  if (input.is_index || input.strides[inner_rank] == 0) return -1;
  int best = inner_rank;
  for (int axis = inner_rank + 1; axis < nest.rank; ++axis) {
    const std::int64_t stride = std::abs(input.strides[axis]);
    if (stride != 0 && stride < std::abs(input.strides[best])) best = axis;
  }
  const bool is_one_run = inner_rank == 0
                              ? std::abs(input.strides[best]) * input.item_size <= sector_bytes
                              : input.strides[best] == input.strides[0] * nest.extents[0];
  return best != inner_rank && is_one_run ? best : -1;
}

std::int64_t length_of(const loop_nest& nest, const axis_list& axes) {
  std::int64_t length = 1;
  for (const int axis : axes) length *= nest.extents[axis];
  return length;
}

bool has(const axis_list& axes, int axis) { return std::ranges::count(axes, axis) > 0; }

/// Whether the output's rows end inside cache lines, which tiles could write whole by going on
/// along axis `next`. No input that is read directly may have to be gathered for that.
bool cuts_lines(const tile_axes& axes, const loop_nest& nest, int next) {
  const int size = nest.operands[0].item_size;
  const std::int64_t bytes = nest.length(0, next) * size;
  if (axes.inner_rank > 0 || size >= vector_bytes) return false;
  if (bytes >= max_joined_row_bytes || bytes % line_bytes == 0) return false;
  for (int i = nest.output_count; i < nest.operands.size(); ++i) {
    const nest_operand& input = nest.operands[i];
    if (std::ranges::count(axes.staged, i) == 0 && input.is_uniform(nest.extents, 0, next) &&
        !input.is_uniform(nest.extents, 0, next + 1)) {
      return false;
    }
  }
  return true;
}

/// Joins further axes to x and y while that helps and the runs stay unbroken.
void lengthen(tile_axes& axes, const loop_nest& nest, bool may_join) {
  const std::int64_t inner = nest.length(0, axes.inner_rank);
  const auto is_short = [&](const axis_list& group, int operand) {
    return inner * length_of(nest, group) * nest.operands[operand].item_size < tile_run_bytes;
  };
  for (int next = axes.x.back() + 1; next < nest.rank && !has(axes.y, next); ++next) {
    const bool is_unbroken = nest.operands[0].is_uniform(nest.extents, 0, next + 1);
    if (is_short(axes.x, 0)) {
      // The shortest rows are joined even across gaps, so that a warp stores neighbours.
      if (!is_unbroken && inner * length_of(nest, axes.x) >= warp_size) break;
    } else {
      if (!may_join || !is_unbroken || !cuts_lines(axes, nest, next)) break;
      axes.joins_long_rows = true;
    }
    axes.x.push_back(next);
  }
  for (int next = axes.inner_rank; next < nest.rank && is_short(axes.y, axes.staged[0]); ++next) {
    const bool continues = std::ranges::all_of(axes.staged, [&](int operand) {
      const std::int64_t* const strides = nest.operands[operand].strides;
      return strides[next] == strides[axes.y.back()] * nest.extents[axes.y.back()];
    });
    if (!continues || has(axes.x, next)) continue;
    axes.y.push_back(next);
    next = axes.inner_rank;
  }
}

}  // namespace

std::optional<tile_axes> find_tile_axes(const loop_nest& nest, int inner_rank, bool may_join) {
  // Inputs may disagree. The axis that the most bytes run along wins, and the rest read directly.
  int votes[max_rank] = {};
  for (const nest_operand& input : nest.inputs()) {
    if (const int axis = run_axis(nest, input, inner_rank); axis >= 0)
      votes[axis] += input.item_size;
  }
  const auto y = static_cast<int>(std::ranges::max_element(votes) - votes);
  if (votes[y] == 0) return std::nullopt;

  tile_axes axes;
  axes.inner_rank = inner_rank;
  axes.x.push_back(inner_rank);
  axes.y.push_back(y);
  for (int i = nest.output_count; i < nest.operands.size() && !axes.staged.is_full(); ++i) {
    if (run_axis(nest, nest.operands[i], inner_rank) == y) axes.staged.push_back(i);
  }
  lengthen(axes, nest, may_join);
  const std::int64_t plane =
      nest.length(0, inner_rank) * length_of(nest, axes.x) * length_of(nest, axes.y);
  if (plane < min_tile_elements) return std::nullopt;
  return axes;
}

}  // namespace ndcuda::detail
