#include "plan/loop_nest.hpp"

#include <algorithm>
#include <cstdlib>

#include "layout/strides.hpp"
#include "memory/storage.hpp"

namespace ndcuda::detail {
namespace {

bool has_readable_ends(const job_operand& array, int_span shape) {
  if (array.memory == nullptr || !array.memory->is_borrowed()) return true;
  const offset_range reach = reach_of(shape, array.strides);
  const auto address = [](const std::byte* byte) { return reinterpret_cast<std::intptr_t>(byte); };
  const std::int64_t first = address(array.address());
  const std::int64_t begin = address(array.memory->bytes().data());
  constexpr std::int64_t low_bits = storage::chunk_bytes - 1;
  return ((first + reach.lowest * size_of(array.type)) & ~low_bits) >= begin &&
         ((first + reach.highest * size_of(array.type)) | low_bits) <
             begin + std::ssize(array.memory->bytes());
}

void add_operand(loop_nest& nest, const job& work, const job_operand& source,
                 const bounded_vector<int, max_rank>& axes) {
  nest_operand& added = nest.operands.extend();
  added.is_index = source.what == job_operand::kind::index;
  added.item_size = size_of(source.type);
  added.has_readable_ends = has_readable_ends(source, work.shape);
  added.strides[0] = 0;
  std::int64_t offset = source.offset;
  for (int axis = 0; axis < axes.size(); ++axis) {
    added.strides[axis] = source.strides[axes[axis]];
    if (work.outputs[0].strides[axes[axis]] < 0) {
      offset += (nest.extents[axis] - 1) * added.strides[axis];
      added.strides[axis] = -added.strides[axis];
    }
  }
  added.origin = added.is_index
                     ? offset
                     : reinterpret_cast<std::intptr_t>(source.data) + offset * added.item_size;
}

void merge_axes(loop_nest& nest) {
  int kept = 0;
  for (int axis = 1; axis < nest.rank; ++axis) {
    const bool continues = std::ranges::all_of(nest.operands, [&](const nest_operand& each) {
      return each.strides[axis] == each.strides[kept] * nest.extents[kept];
    });
    if (continues) {
      nest.extents[kept] *= nest.extents[axis];
      continue;
    }
    nest.extents[++kept] = nest.extents[axis];
    for (nest_operand& each : nest.operands) each.strides[kept] = each.strides[axis];
  }
  nest.rank = kept + 1;
}

}  // namespace

void loop_nest::reorder(const int* order) {
  const auto permute = [&](std::int64_t* values) {
    std::int64_t before[max_rank];
    std::copy_n(values, rank, before);
    for (int axis = 0; axis < rank; ++axis) values[axis] = before[order[axis]];
  };
  permute(extents);
  for (nest_operand& each : operands) permute(each.strides);
}

loop_nest make_loop_nest(const job& work) {
  const auto speed = [&](int axis) { return std::abs(work.outputs[0].strides[axis]); };
  bounded_vector<int, max_rank> axes;
  for (int axis = static_cast<int>(work.shape.size()) - 1; axis >= 0; --axis) {
    if (item(work.shape, axis) == 1) continue;
    axes.push_back(axis);
    for (int i = axes.size() - 1; i > 0 && speed(axes[i]) < speed(axes[i - 1]); --i) {
      std::swap(axes[i], axes[i - 1]);
    }
  }

  loop_nest nest;
  nest.rank = std::max(axes.size(), 1);
  nest.output_count = static_cast<int>(work.outputs.size());
  nest.extents[0] = 1;
  for (int axis = 0; axis < axes.size(); ++axis) nest.extents[axis] = item(work.shape, axes[axis]);
  for (const job_operand& output : work.outputs) add_operand(nest, work, output, axes);
  for (const job_operand& input : work.inputs) add_operand(nest, work, input, axes);
  merge_axes(nest);
  return nest;
}

int fastest_axis(const loop_nest& nest, const nest_operand& array) {
  int fastest = -1;
  for (int axis = 0; axis < nest.rank; ++axis) {
    const std::int64_t stride = std::abs(array.strides[axis]);
    if (stride != 0 && (fastest < 0 || stride < std::abs(array.strides[fastest]))) fastest = axis;
  }
  return fastest;
}

}  // namespace ndcuda::detail
