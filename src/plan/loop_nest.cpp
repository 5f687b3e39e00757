#include "plan/loop_nest.hpp"

#include "graph/fusion.hpp"

namespace ndcuda::detail {
namespace {

constexpr i64 max_merged_channels = 4;

/// A job's axis, or -1 for the axis of extent 1 that stands for an empty group.
struct loop {
  int axis;
  bool is_reversed;
};
using loop_list = bounded_vector<loop, max_loops>;

/// Appends the axes in `group`, fastest first. Those along which `order` does not move come last.
void add_group(loop_list& loops, const job& work, u32 group, const job_operand& order) {
  const auto slowness = [&](const loop& each) {
    return static_cast<u64>(std::abs(order.strides[each.axis]) - 1);
  };
  const int first = loops.size();
  for (int axis = static_cast<int>(work.shape.size()) - 1; axis >= 0; --axis) {
    if (!has_axis(group, axis) || item(work.shape, axis) == 1) continue;
    const bool has_direction = work.what == job::kind::scan && has_axis(work.folded_axes, axis);
    loops.push_back({axis, order.strides[axis] < 0 && !has_direction});
    for (int i = loops.size() - 1; i > first && slowness(loops[i]) < slowness(loops[i - 1]); --i) {
      std::swap(loops[i], loops[i - 1]);
    }
  }
  if (loops.size() == first) loops.push_back({-1, false});
}

/// A reduction that reads no array follows its random numbers, so that lanes share their bits.
const job_operand& fold_guide_of(const job& work) {
  const job_operand& guide = guide_of(work);
  if (work.what != job::kind::reduction || &guide != work.outputs.data()) return guide;
  for (const instruction& step : work.program) {
    if (const int input = counter_of(work, step); input >= 0) return item(work.inputs, input);
  }
  return guide;
}

void add_fold_groups(loop_nest& nest, loop_list& loops, const job& work) {
  const job_operand& guide = fold_guide_of(work);
  const bool is_output = &guide == work.outputs.data();
  nest.guide = is_output ? 0 : nest.output_count + static_cast<int>(&guide - work.inputs.data());
  const int fastest = fastest_axis(work, guide);
  // With nothing to follow, threads go along the longer group.
  const i64 count = count_along(work.shape, work.folded_axes);
  const bool is_unguided = fastest < 0 || (is_output && work.what == job::kind::reduction);
  nest.folds_first =
      work.what == job::kind::resident || (is_unguided ? count >= element_count(work.shape) / count
                                                       : has_axis(work.folded_axes, fastest));
  // A broadcast input comes from the cache in any order, so the output's order counts more.
  bool is_broadcast = false;
  for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
    const bool is_kept = item(work.shape, axis) > 1 && !has_axis(work.folded_axes, axis);
    if (is_kept && guide.strides[axis] == 0) is_broadcast = true;
  }
  const job_operand& second_order = is_broadcast && nest.folds_first ? work.outputs[0] : guide;
  const u32 first_group = nest.folds_first ? work.folded_axes : ~work.folded_axes;
  add_group(loops, work, first_group, guide);
  nest.first_rank = loops.size();
  add_group(loops, work, ~first_group, second_order);
}

void add_operand(loop_nest& nest, const job_operand& source, const tap* place,
                 const loop_list& loops) {
  const int number = nest.operands.size();
  nest_operand& added = nest.operands.emplace_back();
  added.is_index = source.what == job_operand::kind::index;
  added.element_size = size_of(source.type);
  added.drift = source.moved.drift();
  added.displacement_id = source.moved.id;
  added.buffer = place == nullptr ? number : nest.output_count + place->buffer;
  added.window = place == nullptr ? number : nest.output_count + place->window;
  i64 offset = source.offset;
  for (int i = 0; i < loops.size(); ++i) {
    if (loops[i].axis < 0) continue;
    added.strides[i] = source.strides[loops[i].axis];
    if (place != nullptr) added.steps[i] = item(place->steps, loops[i].axis);
    if (loops[i].is_reversed) {
      offset += (nest.extents[i] - 1) * added.strides[i];
      added.strides[i] = -added.strides[i];
      added.steps[i] = -added.steps[i];
    }
  }
  const auto start = reinterpret_cast<std::intptr_t>(source.data);
  added.origin = added.is_index ? offset : start + offset * added.element_size;
}

void merge_axes(loop_nest& nest, bool keeps_windows) {
  const int second_group = nest.first_rank;
  int kept = 0;
  nest.first_rank = 1;
  for (int axis = 1; axis < nest.rank; ++axis) {
    const bool parts_taps = keeps_windows && nest.extents[kept] > max_merged_channels;
    const auto continues = [&](const nest_operand& each) {
      return each.strides[axis] == each.strides[kept] * nest.extents[kept] &&
             !(parts_taps && each.steps[axis] != 0);
    };
    if (axis != second_group && std::ranges::all_of(nest.operands, continues)) {
      for (nest_operand& each : nest.operands)
        each.steps[kept] += each.steps[axis] * nest.extents[kept];
      nest.extents[kept] *= nest.extents[axis];
      continue;
    }
    nest.extents[++kept] = nest.extents[axis];
    for (nest_operand& each : nest.operands) {
      each.strides[kept] = each.strides[axis];
      each.steps[kept] = each.steps[axis];
    }
    if (axis < second_group) ++nest.first_rank;
  }
  nest.rank = kept + 1;
}

}  // namespace

axis_list loop_nest::order_of(const nest_operand& array) const {
  axis_list order;
  for (int axis = 0; axis < rank; ++axis) {
    if (array.strides[axis] != 0) order.push_back(axis);
  }
  const auto slowness = [&](int axis) { return std::pair(std::abs(array.strides[axis]), axis); };
  std::ranges::sort(order, {}, slowness);
  return order;
}

axis_list loop_nest::completed(axis_list order) const {
  for (int axis = 0; axis < rank; ++axis) {
    if (!contains(order, axis)) order.push_back(axis);
  }
  return order;
}

void loop_nest::reorder(const int* order) {
  const auto permute = [&](i64* values) {
    i64 before[max_loops];
    std::copy_n(values, rank, before);
    for (int axis = 0; axis < rank; ++axis) values[axis] = before[order[axis]];
  };
  permute(extents);
  for (nest_operand& each : operands) {
    permute(each.strides);
    permute(each.steps);
  }
}

loop_nest make_loop_nest(const job& work, std::span<const tap> taps, bool keeps_windows) {
  loop_nest nest;
  nest.output_count = static_cast<int>(work.outputs.size());
  nest.folds = work.what != job::kind::elementwise;
  loop_list loops;
  if (!nest.folds) {
    add_group(loops, work, ~0U, work.outputs[0]);
    nest.first_rank = loops.size();
  } else {
    add_fold_groups(nest, loops, work);
  }
  nest.rank = loops.size();
  for (int i = 0; i < loops.size(); ++i)
    nest.extents[i] = loops[i].axis < 0 ? 1 : item(work.shape, loops[i].axis);
  nest.operands.reserve(work.outputs.size() + work.inputs.size());
  for (const job_operand& output : work.outputs) add_operand(nest, output, nullptr, loops);
  for (std::size_t i = 0; i < work.inputs.size(); ++i)
    add_operand(nest, work.inputs[i], taps.empty() ? nullptr : &taps[i], loops);
  merge_axes(nest, keeps_windows);
  return nest;
}

}  // namespace ndcuda::detail
