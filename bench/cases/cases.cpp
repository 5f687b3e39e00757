#include "cases/cases.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>
#include <stdexcept>

#include "cases/catalogue.hpp"

namespace bench {
namespace {

constexpr double ragged_allowance = 0.05;

std::vector<catalogue::entry> layout_entries() {
  catalogue cases;
  add_contiguous_cases(cases);
  add_strided_cases(cases);
  add_transposed_cases(cases);
  add_folded_cases(cases);
  return cases.entries;
}

std::vector<catalogue::entry> real_work_entries() {
  catalogue cases;
  add_window_cases(cases);
  add_short_axis_cases(cases);
  add_crossed_fold_cases(cases);
  add_statistics_cases(cases);
  add_learning_cases(cases);
  add_simulation_cases(cases);
  return cases.entries;
}

bool is_wide(index extent) { return extent != narrow; }

/// About as many elements, with odd extents, so that rows start unaligned.
shape_list ragged(shape_list shape, index narrow_extent, std::mt19937_64& generator) {
  const auto first_wide = std::ranges::find_if(shape, is_wide);
  *first_wide = *first_wide * narrow / narrow_extent;
  for (index& extent : shape) {
    const index spread = std::max<index>(2, extent / 32);
    const auto step = static_cast<index>(generator() % (2 * spread));
    extent = is_wide(extent) ? (extent - spread + step) | 1 : narrow_extent;
  }
  return shape;
}

std::vector<shape_list> ragged_shapes(const catalogue::entry& entry) {
  // Seeding by name keeps a case's shapes the same when others are added.
  std::seed_seq seed(entry.name.begin(), entry.name.end());
  std::mt19937_64 generator(seed);
  const bool all_wide = std::ranges::all_of(entry.round_shape, is_wide);
  std::vector<shape_list> shapes;
  for (const index extent : all_wide ? shape_list{narrow, narrow} : shape_list{2, 5, 7}) {
    shapes.push_back(ragged(entry.round_shape, extent, generator));
  }
  return shapes;
}

/// Odd extents stay odd.
shape_list shrunk(shape_list shape) {
  const auto wide_axes = static_cast<double>(std::ranges::count_if(shape, is_wide));
  const double factor = std::pow(host_shrink, 1 / wide_axes);
  for (index& extent : shape) {
    if (is_wide(extent)) extent = std::lround(static_cast<double>(extent) / factor) | (extent & 1);
  }
  return shape;
}

layout_case make_case(const catalogue::entry& entry, const std::string& variant,
                      const shape_list& shape, double target, bool on_gpu) {
  return {entry.name, variant, shape, target,
          [set_up = entry.set_up, shape, on_gpu] { return set_up(shape, on_gpu); }};
}

std::vector<layout_case> on_every_shape(const std::vector<catalogue::entry>& entries,
                                        double allowance) {
  std::vector<layout_case> cases;
  for (const catalogue::entry& entry : entries) {
    const std::string variant = entry.is_point ? to_text(entry.round_shape) : "round";
    cases.push_back(make_case(entry, variant, entry.round_shape, entry.target, true));
    if (entry.is_point) continue;
    int number = 0;
    for (const shape_list& shape : ragged_shapes(entry)) {
      cases.push_back(make_case(entry, "ragged" + std::to_string(++number), shape,
                                entry.target - allowance, true));
    }
  }
  return cases;
}

std::vector<layout_case> on_the_host(const std::vector<catalogue::entry>& entries) {
  std::vector<layout_case> cases;
  for (const catalogue::entry& entry : entries) {
    if (!entry.runs_on_host) continue;
    cases.push_back(make_case(entry, "round", shrunk(entry.round_shape), 0, false));
  }
  return cases;
}

}  // namespace

std::vector<layout_case> gpu_cases() { return on_every_shape(layout_entries(), ragged_allowance); }

std::vector<layout_case> borrowed_cases() {
  std::vector<layout_case> cases = gpu_cases();
  // Its narrow axis is 5, so every extent is odd.
  std::erase_if(cases, [](const layout_case& each) { return each.variant != "ragged2"; });
  return cases;
}

std::vector<layout_case> real_work_cases() { return on_every_shape(real_work_entries(), 0); }

std::vector<layout_case> host_cases() { return on_the_host(layout_entries()); }

std::vector<layout_case> host_work_cases() { return on_the_host(real_work_entries()); }

std::string to_text(const shape_list& shape) {
  std::string text;
  for (const index extent : shape) {
    if (!text.empty()) text += 'x';
    text += std::to_string(extent);
  }
  return text;
}

void throw_wrong_element(const shape_list& position, double found, double expected) {
  std::ostringstream message;
  message << "element (";
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    message << (axis == 0 ? "" : ", ") << position[axis];
  }
  message << ") is " << found << ", and should be " << expected;
  throw std::runtime_error(message.str());
}

}  // namespace bench
