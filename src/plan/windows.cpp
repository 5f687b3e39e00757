// Proposes the window family. kernels/windows.cuh and kernels/window_boxes.cuh explain the terms.
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

struct patch_shape {
  const char* name;
  int across;  ///< The threads side by side in a staged box, or 0.
  int lanes;   ///< Of 4 bytes.
  int repeats;
  int rows;
  int planes;
  int threads;
};

constexpr patch_shape patch_shapes[] = {
    {"4 rows", 0, 1, 1, 4, 1, 256},     {"16 rows", 0, 1, 1, 16, 1, 128},
    {"4 x 4 rows", 0, 1, 1, 4, 4, 128}, {"box", 128, 1, 1, 16, 1, 256},
    {"wide box", 32, 4, 1, 8, 1, 128},  {"line", 256, 4, 4, 1, 1, 256},
};

// The limit on a thread's elements times the operations on each.
constexpr int window_code_budget = 4096;

struct window {
  i64 halo(int axis) const { return high[axis] - low[axis]; }

  int first;  ///< Its first operand.
  counted_vector<int> taps{};
  box low{};
  box high{};
};

/// The windows of several taps that lie along the first three axes, and whose rows are dense.
counted_vector<window> windows_in(const loop_nest& nest) {
  counted_vector<window> windows;
  for (int i = nest.output_count; i < nest.operands.size(); ++i) {
    const nest_operand& array = nest.operands[i];
    const bool is_apart = std::any_of(array.steps + 3, array.steps + nest.rank, std::identity());
    if (array.strides[0] != 1 || is_apart) continue;
    auto own = std::ranges::find(windows, array.window, &window::first);
    if (own == windows.end()) own = windows.insert(own, {array.window});
    own->taps.push_back(i);
    for (int axis = 0; axis < 3; ++axis) {
      own->low[axis] = std::min(own->low[axis], array.steps[axis]);
      own->high[axis] = std::max(own->high[axis], array.steps[axis]);
    }
  }
  std::erase_if(windows, [](const window& each) { return each.taps.size() < 2; });
  return windows;
}

/// The axes along which taps lie come right after the innermost. There are at least three.
loop_nest window_nest(const request& asked) {
  loop_nest nest = make_loop_nest(asked.work, asked.taps, true);
  axis_list order;
  for (int axis = 0; axis < nest.rank; ++axis) {
    const auto is_shifted = [axis](const nest_operand& each) { return each.steps[axis] != 0; };
    if (axis == 0 || std::ranges::any_of(nest.operands, is_shifted)) order.push_back(axis);
  }
  nest.reorder(nest.completed(order).begin());
  for (; nest.rank < 3; nest.first_rank = ++nest.rank) {
    nest.extents[nest.rank] = 1;
    for (nest_operand& each : nest.operands) each.strides[nest.rank] = each.steps[nest.rank] = 0;
  }
  return nest;
}

/// The distinct loads of a patch, and the distinct rows that they are in.
std::pair<double, double> loads_of(const plan& made, const window& read, const patch_shape& shape) {
  std::vector<std::array<i64, 3>> loads;
  for (const int tap : read.taps) {
    const i64* const steps = made.nest.operands[tap].steps;
    for (int i = 0; i < 2 * shape.rows * shape.planes; ++i) {
      loads.push_back({steps[2] + i / 2 / shape.rows, steps[1] + i / 2 % shape.rows,
                       (steps[0] - read.low[0] + i64{i % 2} * (made.lanes - 1)) / made.lanes});
    }
  }
  std::ranges::sort(loads);
  loads.erase(std::ranges::unique(loads).begin(), loads.end());
  const double count = real(std::ssize(loads) * shape.repeats);
  const auto row_of = [](const auto& at) { return std::pair(at[0], at[1]); };
  return {count, real(std::ranges::unique(loads, {}, row_of).begin() - loads.begin())};
}

/// Gives the registers that its loads take.
int add_window(plan& made, const window& read, const patch_shape& shape, const box& part) {
  for (const int tap : read.taps) {
    made.operands[tap].how = reach::tap;
    made.compile_in("window", read.first, tap);
    const i64* const steps = made.nest.operands[tap].steps;
    made.compile_in("x", steps[0] - read.low[0], tap);
    made.compile_in("y", steps[1] - read.low[1], tap);
    made.compile_in("z", steps[2] - read.low[2], tap);
  }
  const int size = made.nest.operands[read.first].element_size;
  const double warps = made.warps();
  const double words = std::max(size * made.lanes / 4, 1);
  const auto [loads, rows] = loads_of(made, read, shape);
  const i64 copied = round_up(part[0] + read.halo(0), made.lanes) * (part[1] + read.halo(1));
  const bool is_staged = shape.across > 0;
  const double copies = is_staged ? real(made.blocks * copied) / warp_size : 0;
  demands& demand = made.demand;
  demand[work_kind::accesses] += warps * loads + copies;
  demand[work_kind::global_passes] += (is_staged ? copies : warps * loads) * (1 + size / 4.0);
  demand[work_kind::sectors_read] += (is_staged ? copies : warps * rows) * size;
  if (is_staged) {
    made.compile_in("base", made.shared_bytes, read.first);
    made.compile_in("x_halo", read.halo(0), read.first);
    made.compile_in("y_halo", read.halo(1), read.first);
    made.add_shared(round_up(copied * size, vector_bytes));
    demand[work_kind::shared_passes] += warps * loads * words + copies;
    if (size < 4) demand[work_kind::exchanges] += copies;  // these have no asynchronous copy
  }
  return static_cast<int>(std::min(loads * words, 3 * words * made.unroll));
}

/// Sets the reaches, and passes where the weights are: the single elements of one array.
void add_weights(plan& made, bool is_staged) {
  const loop_nest& nest = made.nest;
  const nest_operand* first = nullptr;
  int weights = 0;
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& each = nest.operands[i];
    const i64 stride = each.strides[0];
    made.operands[i].how = stride == 1 ? reach::unit : stride == 0 ? reach::splat : reach::strided;
    if (each.is_index || !each.stays_along(0, nest.rank)) continue;
    made.operands[i].roles |= role::uniform;
    if (first == nullptr) first = &each;
    if (!is_staged || each.buffer != first->buffer) continue;
    made.operands[i].span = 0;
    made.compile_in("weight", weights++, i);
    made.pass_distance(static_cast<int>(first - &nest.operands[0]), i);
  }
  made.pass(i64{0});  // the array may not be empty
  made.compile_in("weights", weights);
  made.compile_in("weights_base", made.shared_bytes);
  if (weights > 0) made.add_shared(round_up(i64{weights} * first->element_size, vector_bytes));
}

plan plan_patches(const request& asked, plan made, const counted_vector<window>& windows,
                  const patch_shape& shape) {
  const loop_nest& nest = made.nest;
  const bool is_staged = shape.across > 0;
  made.variant = shape.name;
  made.reason = "inputs are shifted views of one array, so neighbouring results share their loads";
  made.kernel = is_staged ? "window_boxes" : "windows";
  made.style = program_style::arrays;
  made.threads = made.most_threads = shape.threads;
  made.lanes = shape.lanes;
  for (const nest_operand& each : nest.operands)
    made.lanes = std::min(made.lanes, each.is_index ? 4 : vector_bytes / each.element_size);
  made.unroll = shape.repeats * shape.rows * shape.planes;
  const int width = is_staged ? shape.across * made.lanes * shape.repeats : 1;
  const int height = (is_staged ? made.threads / shape.across : 1) * shape.rows;
  const box part = {{width, height, shape.planes}};
  i64 parts = nest.length(3, nest.rank);
  for (int axis = 0; axis < 3; ++axis) {
    const i64 count = divide_up(nest.extents[axis], part[axis]);
    made.pass(make_divisor(count, made.has_wide_index));
    parts *= count;
  }
  made.pass(parts);
  made.blocks = is_staged ? parts : divide_up(parts, made.threads);
  made.shared_bytes = made.lanes > 1 ? made.threads * vector_bytes : 0;
  made.compile_in("across", shape.across);
  made.compile_in("repeats", shape.repeats);
  made.compile_in("rows", shape.rows);
  made.compile_in("planes", shape.planes);
  add_weights(made, is_staged);

  traversal path = {.items = real(made.unroll)};
  for (const window& read : windows) path.registers += add_window(made, read, shape, part);
  path.warp = spread(path.warp, nest, 0, 1, i64{warp_size} * made.lanes);
  for (int axis = 0; axis < 3; ++axis) {
    const i64 wanted = axis == 0 && !is_staged ? made.threads : part[axis];
    path.block[axis] = std::min(wanted, nest.extents[axis]);
  }
  // Results are traded so that a warp's stores are whole, as if they were vectors.
  for (int i = 0; i < nest.output_count && made.lanes > 1; ++i)
    made.operands[i].how = reach::aligned;
  add_demand(made, asked.work, asked.gpu, path);
  return made;
}

}  // namespace

void propose_windows(const request& asked, std::vector<plan>& candidates) {
  const auto follows = [&](const tap& each) { return each.window != &each - asked.taps.data(); };
  if (asked.blank.nest.folds || std::ranges::none_of(asked.taps, follows)) return;
  const plan blank = blank_plan(asked.work, window_nest(asked));
  const loop_nest& nest = blank.nest;
  const counted_vector<window> windows = windows_in(nest);
  if (windows.empty()) return;
  bool has_y_halo = false;
  bool has_z_halo = false;
  bool may_stage = true;
  for (const window& read : windows) {
    has_y_halo |= read.halo(1) > 0;
    has_z_halo |= read.halo(2) > 0;
    may_stage &= item(asked.taps, read.first - nest.output_count).has_readable_corners;
  }
  for (int i = 0; i < nest.output_count; ++i) may_stage &= nest.operands[i].strides[0] == 1;
  for (const patch_shape& shape : patch_shapes) {
    const int elements = shape.lanes * shape.repeats * shape.rows * shape.planes;
    const bool fits_code = elements * instructions_in(asked.work) <= window_code_budget;
    const bool suits_y = shape.rows > 1 ? shape.rows <= nest.extents[1] : !has_y_halo;
    const bool suits_z = (shape.planes > 1) == has_z_halo && shape.planes <= nest.extents[2];
    if (fits_code && suits_y && suits_z && (shape.across == 0 || may_stage))
      candidates.push_back(plan_patches(asked, blank, windows, shape));
  }
}

}  // namespace ndcuda::detail
