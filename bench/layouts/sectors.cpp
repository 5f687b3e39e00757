#include "layouts/sectors.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <vector>

namespace bench::layouts {
namespace {

struct byte_axis {
  std::int64_t stride;
  std::int64_t extent;
};

/// How many of 0, 1 ... `count` - 1 leave the same remainder as `first`, which is the least.
std::int64_t repeats_of(std::int64_t first, std::int64_t count) {
  return (count - first + sector_bytes - 1) / sector_bytes;
}

std::int64_t element_bytes(const core::layout& view, int item_size) {
  std::int64_t bytes = item_size;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.strides[axis] != 0) bytes *= view.shape[axis];
  }
  return bytes;
}

std::int64_t sum_over_operands(const statement& work,
                               std::int64_t (*count)(const core::layout&, int)) {
  std::int64_t total = count(work.destination.view, work.result_type().size());
  for (const operand& input : work.inputs) total += count(input.view, work.type->size());
  return total;
}

}  // namespace

// With its axes sorted by stride, such a view is a nest of blocks in address order. So there is one
// sector, and one more for each pair of neighbouring blocks that a sector boundary parts. That
// depends only on where in a sector the first of them starts, which repeats along every axis.
std::int64_t count_sectors(const core::layout& view, int item_size) {
  std::vector<byte_axis> axes;
  std::int64_t lowest = view.offset * item_size;
  std::int64_t block_span = 0;  // from a block's first element to its last
  for (int axis = 0; axis < view.rank; ++axis) {
    const std::int64_t stride = view.strides[axis] * item_size;
    if (stride == 0) continue;
    axes.push_back({std::abs(stride), view.shape[axis]});
    lowest += std::min<std::int64_t>(stride, 0) * (view.shape[axis] - 1);
    block_span += std::abs(stride) * (view.shape[axis] - 1);
  }
  std::ranges::sort(axes, std::greater(), &byte_axis::stride);

  using blocks_by_start = std::array<std::int64_t, sector_bytes>;
  blocks_by_start outer{};
  outer[lowest % sector_bytes] = 1;
  std::int64_t sectors = 1;
  for (const auto [stride, extent] : axes) {
    block_span -= stride * (extent - 1);
    blocks_by_start inner{};
    for (int outer_start = 0; outer_start < sector_bytes; ++outer_start) {
      for (std::int64_t i = 0; i < std::min<std::int64_t>(extent, sector_bytes); ++i) {
        const std::int64_t start = (outer_start + i * stride) % sector_bytes;
        inner[start] += outer[outer_start] * repeats_of(i, extent);
        if ((start + block_span) / sector_bytes != (start + stride) / sector_bytes) {
          sectors += outer[outer_start] * repeats_of(i, extent - 1);
        }
      }
    }
    outer = inner;
  }
  return sectors;
}

std::int64_t touched_bytes(const statement& work) {
  return sector_bytes * sum_over_operands(work, count_sectors);
}

std::int64_t useful_bytes(const statement& work) { return sum_over_operands(work, element_bytes); }

}  // namespace bench::layouts
