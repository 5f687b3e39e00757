// Proposes the window family. kernels/windows.cuh explains the terms.
#include <cstdlib>

#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

/// How a block and its threads cover the three window axes.
struct patch_shape {
  const char* name;
  bool is_staged;
  int across;  ///< Threads side by side along x, or 0 if they run on from row to row.
  bool has_lanes;
  int repeats;
  int rows;
  int planes;
};

constexpr patch_shape patch_shapes[] = {
    {"4 rows", false, 0, false, 1, 4, 1},       {"8 rows", false, 0, false, 1, 8, 1},
    {"16 rows", false, 0, false, 1, 16, 1},     {"4 x 2 rows", false, 0, false, 1, 4, 2},
    {"4 x 4 rows", false, 0, false, 1, 4, 4},   {"2 x 2 rows", false, 0, false, 1, 2, 2},
    {"2 x 4 rows", false, 0, false, 1, 2, 4},   {"4 x 2 block", false, 64, false, 1, 4, 2},
    {"2 x 8 block", false, 64, false, 1, 2, 8}, {"8 rows block", false, 64, false, 1, 8, 1},
    {"box", true, 64, false, 1, 16, 1},         {"low box", true, 64, false, 1, 8, 1},
    {"broad box", true, 128, false, 1, 16, 1},  {"wide box", true, 32, true, 1, 4, 1},
    {"cube", true, 64, false, 1, 4, 4},         {"low cube", true, 64, false, 1, 2, 8},
    {"line", true, 256, true, 2, 1, 1},         {"long line", true, 256, true, 4, 1, 1},
};

// The limit on a thread's elements times the operations on each.
constexpr int window_code_budget = 2048;

constexpr std::array tap_names = {"x", "y", "z"};
constexpr std::array halo_names = {"x_halo", "y_halo", "z_halo"};

using window_steps = std::array<std::int64_t, 3>;

struct window {
  int first;  ///< Its first operand.
  counted_vector<int> taps{};
  window_steps low{};
  window_steps high{};

  std::int64_t halo(int axis) const { return item(high, axis) - item(low, axis); }
};

/// The windows of several taps that lie along the first three axes, and whose rows are dense.
counted_vector<window> windows_in(const loop_nest& nest) {
  counted_vector<window> windows;
  for (int i = nest.output_count; i < nest.operands.size(); ++i) {
    const nest_operand& array = nest.operands[i];
    if (array.strides[0] != 1 ||
        std::any_of(array.steps + 3, array.steps + std::max(nest.rank, 3), std::identity()))
      continue;
    auto own = std::ranges::find(windows, array.window, &window::first);
    if (own == windows.end()) own = windows.insert(own, {array.window});
    own->taps.push_back(i);
    for (int axis = 0; axis < std::min(nest.rank, 3); ++axis) {
      item(own->low, axis) = std::min(item(own->low, axis), array.steps[axis]);
      item(own->high, axis) = std::max(item(own->high, axis), array.steps[axis]);
    }
  }
  std::erase_if(windows, [](const window& each) { return each.taps.size() < 2; });
  return windows;
}

/// The axes along which taps lie come right after the innermost. There are at least three.
loop_nest window_nest(const request& asked) {
  loop_nest nest = make_loop_nest(asked.work, asked.taps, true);
  axis_list order;
  order.push_back(0);
  for (int axis = 1; axis < nest.rank; ++axis) {
    const auto is_shifted = [axis](const nest_operand& each) { return each.steps[axis] != 0; };
    if (std::ranges::any_of(nest.operands, is_shifted)) order.push_back(axis);
  }
  for (int axis = 1; axis < nest.rank; ++axis) add_if_new(order, axis);
  nest.reorder(order.begin());
  for (; nest.rank < 3; nest.first_rank = ++nest.rank) {
    nest.extents[nest.rank] = 1;
    for (nest_operand& each : nest.operands) each.strides[nest.rank] = each.steps[nest.rank] = 0;
  }
  return nest;
}

/// The distinct loads of a patch, and the distinct rows that they are in.
std::pair<double, double> loads_of(const loop_nest& nest, const window& read,
                                   const patch_shape& shape, int lanes) {
  std::vector<window_steps> loads;
  for (const int tap : read.taps) {
    const std::int64_t* const steps = nest.operands[tap].steps;
    for (int i = 0; i < shape.rows * shape.planes; ++i) {
      for (const int lane : {0, lanes - 1})
        loads.push_back({steps[2] + i / shape.rows, steps[1] + i % shape.rows,
                         (steps[0] - read.low[0] + lane) / lanes});
    }
  }
  std::ranges::sort(loads);
  loads.erase(std::ranges::unique(loads).begin(), loads.end());
  const double count = real(std::ssize(loads));
  const auto row_of = [](const window_steps& at) { return std::pair(at[0], at[1]); };
  return {count, real(std::ranges::unique(loads, {}, row_of).begin() - loads.begin())};
}

plan plan_patches(const request& asked, plan made, const counted_vector<window>& windows,
                  const patch_shape& shape) {
  const loop_nest& nest = made.nest;
  made.variant = shape.name;
  made.reason = "inputs are shifted views of one array, so neighbouring results share their loads";
  made.style = program_style::arrays;
  int widest = 4;
  for (const nest_operand& each : nest.operands)
    widest = std::max(widest, each.is_index ? 0 : each.item_size);
  made.lanes = shape.has_lanes ? vector_bytes / widest : 1;
  made.unroll = shape.repeats * shape.rows * shape.planes;
  const window_steps part = {
      std::max(shape.across, 1) * made.lanes * shape.repeats,
      shape.across == 0 ? shape.rows : made.threads / shape.across * shape.rows, shape.planes};
  std::int64_t parts = nest.length(3, nest.rank);
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t count = divide_up(nest.extents[axis], item(part, axis));
    made.pass(make_divisor(count, made.has_wide_index));
    parts *= count;
  }
  made.pass(parts);
  made.blocks = shape.across == 0 ? divide_up(parts, made.threads) : parts;
  made.shared_bytes = made.lanes > 1 ? made.threads * vector_bytes : 0;
  made.compile_in("is_staged", shape.is_staged);
  made.compile_in("across", shape.across);
  made.compile_in("repeats", shape.repeats);
  made.compile_in("rows", shape.rows);
  made.compile_in("planes", shape.planes);
  for (int i = 0; i < nest.operands.size(); ++i) {
    const std::int64_t* const strides = nest.operands[i].strides;
    made.operands[i].how = strides[0] == 1   ? reach::unit
                           : strides[0] == 0 ? reach::splat
                                             : reach::strided;
    if (std::count(strides, strides + nest.rank, 0) == nest.rank)
      made.operands[i].roles |= role::uniform;
  }

  const double warps = real(made.blocks * made.threads / warp_size);
  demands& demand = made.demand;
  traversal path = {.items = real(made.unroll)};
  for (const window& read : windows) {
    const int size = nest.operands[read.first].item_size;
    const window_steps copy = {round_up(part[0] + read.halo(0), made.lanes), part[1] + read.halo(1),
                               part[2] + read.halo(2)};
    for (const int tap : read.taps) {
      made.operands[tap].how = reach::tap;
      made.compile_in("window", read.taps[0], tap);
      for (int axis = 0; axis < 3; ++axis) {
        made.compile_in(item(tap_names, axis),
                        nest.operands[tap].steps[axis] - item(read.low, axis), tap);
      }
    }
    const auto [loads, rows] = loads_of(nest, read, shape, made.lanes);
    const double words = std::max(size * made.lanes / 4, 1);
    path.registers += static_cast<int>(std::min(loads * words, 3 * words * made.unroll));
    demand[work_kind::accesses] += warps * loads * shape.repeats;
    if (!shape.is_staged) {
      demand[work_kind::global_passes] += warps * loads * (1 + size / 4.0);
      demand[work_kind::sectors_read] += warps * rows * size;
      continue;
    }
    made.compile_in("base", made.shared_bytes, read.taps[0]);
    for (int axis = 0; axis < 3; ++axis)
      made.compile_in(item(halo_names, axis), read.halo(axis), read.taps[0]);
    const std::int64_t bytes = round_up(copy[0] * copy[1] * copy[2] * size, vector_bytes);
    made.shared_bytes =
        static_cast<int>(std::min<std::int64_t>(made.shared_bytes + bytes, 1 << 30));
    const double copies = real(made.blocks * divide_up(copy[0], warp_size) * copy[1] * copy[2]);
    demand[work_kind::accesses] += copies;
    if (size < 4) demand[work_kind::exchanges] += copies;
    demand[work_kind::global_passes] += copies * (1 + size / 4.0);
    demand[work_kind::shared_passes] += warps * loads * shape.repeats * words + copies;
    demand[work_kind::sectors_read] += real(made.blocks * bytes) / sector_bytes;
  }
  path.warp = spread(path.warp, nest, 0, 1, std::int64_t{warp_size} * made.lanes);
  path.block = spread(path.block, nest, 0, 1, shape.across == 0 ? made.threads : part[0]);
  for (int axis = 1; axis < 3; ++axis)
    item(path.block, axis) = std::min(item(part, axis), nest.extents[axis]);
  add_demand(made, asked.work, asked.gpu, path);
  return made;
}

}  // namespace

void propose_windows(const request& asked, std::vector<plan>& candidates) {
  const auto follows = [&](const tap& each) { return each.window != &each - asked.taps.data(); };
  if (asked.blank.nest.folds || std::ranges::none_of(asked.taps, follows)) return;
  const plan blank = blank_plan(asked.work, asked.taps, window_nest(asked));
  const loop_nest& nest = blank.nest;
  const counted_vector<window> windows = windows_in(nest);
  const auto has_halo = [&](int axis) {
    return std::ranges::any_of(windows, [axis](const window& each) { return each.halo(axis) > 0; });
  };
  const bool may_stage = std::ranges::all_of(
      windows, [&](const window& each) { return blank.operands[each.first].has_readable_corners; });
  for (const patch_shape& shape : patch_shapes) {
    const int elements = shape.repeats * shape.rows * shape.planes * (shape.has_lanes ? 4 : 1);
    const bool suits_axes = (shape.planes > 1) == has_halo(2) &&
                            (shape.rows > 1 ? shape.rows <= nest.extents[1] : !has_halo(1)) &&
                            shape.planes <= nest.extents[2];
    if (windows.empty() || !suits_axes || (shape.is_staged && !may_stage) ||
        elements * asked.work.operation_count > window_code_budget) {
      continue;
    }
    candidates.push_back(plan_patches(asked, blank, windows, shape));
  }
}

}  // namespace ndcuda::detail
