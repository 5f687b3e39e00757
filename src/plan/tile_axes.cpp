#include "plan/tile_axes.hpp"

#include <cstdlib>
#include <utility>

namespace ndcuda::detail {
namespace {

// Transposed planes with fewer elements than this stay in the L1 cache without a tile.
constexpr int min_tile_elements = 512;

// Longer output rows gain nothing from ending on a cache line.
constexpr int max_joined_row_bytes = 4096;

/// The axis along which an input's neighbours in memory lie, or 0 if it needs no tile.
int run_axis(const loop_nest& nest, const nest_operand& input) {
  if (input.is_index || input.strides[0] == 0) return 0;
  const int fastest = fastest_axis(nest, input);
  return std::abs(input.strides[fastest]) * input.element_size <= sector_bytes ? fastest : 0;
}

i64 length_of(const loop_nest& nest, const axis_list& axes) {
  i64 length = 1;
  for (const int axis : axes) length *= nest.extents[axis];
  return length;
}

bool has(const auto& list, int value) { return std::ranges::count(list, value) > 0; }

/// Whether the output's rows end inside cache lines, which tiles could write whole by going on
/// along axis `next`. No input that is read directly may have to be gathered for that.
bool cuts_lines(const tile_axes& axes, const loop_nest& nest, int next) {
  for (int i = nest.output_count; i < nest.operands.size(); ++i) {
    const nest_operand& input = nest.operands[i];
    if (!has(axes.staged, i) && input.is_uniform(nest.extents, 0, next) &&
        !input.is_uniform(nest.extents, 0, next + 1))
      return false;
  }
  const int size = nest.operands[0].element_size;
  const i64 bytes = nest.length(0, next) * size;
  return size < vector_bytes && bytes < max_joined_row_bytes && bytes % cache_line_bytes != 0;
}

/// Joins further axes to x and y while that helps and the runs stay unbroken.
void lengthen(tile_axes& axes, const loop_nest& nest, bool may_join) {
  const auto is_short = [&](const axis_list& group, int operand) {
    return length_of(nest, group) * nest.operands[operand].element_size < tile_run_bytes;
  };
  for (int next = 1; next < axes.y[0]; axes.x.push_back(next++)) {
    const bool is_unbroken = nest.operands[0].is_uniform(nest.extents, 0, next + 1);
    // The shortest rows are joined even across gaps, so that a warp stores neighbours.
    if (is_short(axes.x, 0) && (is_unbroken || length_of(nest, axes.x) < warp_size)) continue;
    if (!may_join || !is_unbroken || !cuts_lines(axes, nest, next)) break;
    axes.joins_long_rows = true;
  }
  for (int next = axes.x.size(); next < nest.rank && is_short(axes.y, axes.staged[0]); ++next) {
    const bool continues = std::ranges::all_of(axes.staged, [&](int operand) {
      const i64* const strides = nest.operands[operand].strides;
      return strides[next] == strides[axes.y.back()] * nest.extents[axes.y.back()];
    });
    if (continues) axes.y.push_back(std::exchange(next, axes.x.size() - 1));
  }
}

}  // namespace

std::optional<tile_axes> find_tile_axes(const loop_nest& nest, bool may_join) {
  // Inputs may disagree. The axis that the most bytes run along wins, and the rest read directly.
  int votes[max_loops] = {};
  for (const nest_operand& input : nest.inputs())
    votes[run_axis(nest, input)] += input.element_size;
  const auto y = static_cast<int>(std::max_element(votes + 1, votes + max_loops) - votes);
  if (votes[y] == 0) return std::nullopt;

  tile_axes axes;
  axes.x.push_back(0);
  axes.y.push_back(y);
  for (int i = nest.output_count; i < nest.operands.size() && !axes.staged.is_full(); ++i) {
    if (run_axis(nest, nest.operands[i]) == y) axes.staged.push_back(i);
  }
  lengthen(axes, nest, may_join);
  if (length_of(nest, axes.x) * length_of(nest, axes.y) < min_tile_elements) return std::nullopt;
  return axes;
}

}  // namespace ndcuda::detail
