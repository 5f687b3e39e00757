#include "plan/plan.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"
#include "layout/strides.hpp"
#include "ndcuda/error.hpp"
#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

void group_by_strides(plan& chosen) {
  const loop_nest& nest = chosen.nest;
  for (int i = 0; i < nest.operands.size(); ++i) {
    const std::int64_t* const strides = nest.operands[i].strides;
    const int* const known = std::ranges::find_if(chosen.classes, [&](int first) {
      return std::equal(strides, strides + nest.rank, nest.operands[first].strides);
    });
    operand_form& added = chosen.operands.extend();
    added.stride_class = static_cast<int>(known - chosen.classes.begin());
    added.is_read_before = i >= nest.output_count;
    if (known == chosen.classes.end()) chosen.classes.push_back(i);
  }
}

void mark_phases(plan& chosen, const job& work) {
  const list<phases> needs = phases_of(work);
  for (int value = 0; value < std::ssize(work.program); ++value) {
    const instruction& step = item(work.program, value);
    if (step.what != instruction::kind::input) continue;
    operand_form& input = chosen.operands[chosen.nest.output_count + step.arguments[0]];
    input.is_read_before = item(needs, value).before;
    input.is_read_after = item(needs, value).after;
  }
}

bool needs_wide_index(const plan& chosen, const tuning& tuned) {
  const loop_nest& nest = chosen.nest;
  // Ragged rows add items, but never as many again as there are elements.
  if (nest.size() >= tuned.narrow_index_limit / (nest.rank == 1 ? 1 : 2)) return true;
  return std::ranges::any_of(chosen.classes, [&](int operand) {
    const offset_range reach =
        reach_of({nest.extents, nest.extents + nest.rank}, nest.operands[operand].strides);
    return std::max(reach.highest, -reach.lowest) >= tuned.narrow_index_limit;
  });
}

bool sums_windows(const job& work) {
  return std::ranges::any_of(work.program, [](const instruction& step) {
    return step.op != nullptr && step.op->custom == nullptr &&
           std::string_view(step.op->header) == "windows";
  });
}

void plan_elementwise(plan& chosen, const job& work, tuning tuned) {
  if (!work.addressed.empty()) {
    // Each lane makes its own accesses, which coalesce only if threads take neighbouring elements.
    tuned.max_lanes = writes_by_offset(work) || sums_windows(work) ? 1 : tuned.indexed_lanes;
    tuned.bytes_in_flight = tuned.indexed_bytes_in_flight;
  }
  if (!plan_tiled(chosen, work.operation_count, tuned)) {
    plan_strided(chosen, work.operation_count, tuned);
  }
}

/// What every family starts from.
plan unshaped_plan(const job& work, const tuning& tuned) {
  plan chosen(work);
  group_by_strides(chosen);
  chosen.form.threads = tuned.threads;
  chosen.form.has_wide_index = needs_wide_index(chosen, tuned);
  chosen.form.what = work.what;
  if (work.what != job::kind::elementwise) mark_phases(chosen, work);
  return chosen;
}

void consider_bricks(plan& chosen, const job& work, const tuning& tuned) {
  if (work.what == job::kind::resident) return;
  if (!tuned.forces_bricks &&
      (!work.addressed.empty() || !would_gain_from_bricks(chosen, work, tuned)))
    return;
  const std::optional<plan> bricks = plan_bricks(unshaped_plan(work, tuned), work, tuned);
  if (bricks &&
      (tuned.forces_bricks || bricks->blocks >= fewest_useful_bricks(chosen, work, tuned)))
    chosen = *bricks;
}

}  // namespace

family plan::kernel_family() const {
  if (form.is_bricks) return family::bricks;
  if (form.what == job::kind::reduction) return family::reduction;
  if (form.what == job::kind::scan) return family::scan;
  if (form.what == job::kind::resident) return family::resident;
  if (form.is_tiled) return family::tiled;
  const bool is_contiguous =
      nest.rank == 1 && std::ranges::all_of(nest.operands, [](const nest_operand& each) {
        return each.is_index || each.strides[0] == 0 || each.strides[0] == 1;
      });
  return is_contiguous ? family::contiguous : family::strided;
}

plan make_plan(const job& work, const tuning& tuned) {
  plan chosen = unshaped_plan(work, tuned);
  if (work.what == job::kind::elementwise) {
    plan_elementwise(chosen, work, tuned);
  } else {
    plan_teams(chosen, work, tuned);
  }
  consider_bricks(chosen, work, tuned);
  if (chosen.blocks > std::numeric_limits<std::int32_t>::max()) {
    throw shape_error(text("assign: shape ", work.shape, " is too large for one launch"));
  }
  return chosen;
}

std::string describe(const plan& chosen) {
  static constexpr std::array families = {"contiguous", "strided",  "tiled", "reduction",
                                          "scan",       "resident", "bricks"};
  static constexpr std::array reaches = {"one element for all lanes",
                                         "aligned vectors",
                                         "shifted vectors",
                                         "reversed vectors",
                                         "neighbouring elements",
                                         "strided elements",
                                         "gathered elements",
                                         "tile, filled by rows of vectors",
                                         "tile, filled as one block",
                                         "tile, filled by elements",
                                         "brick"};
  const loop_nest& nest = chosen.nest;
  const kernel_form& form = chosen.form;
  const auto axes = [&](const std::int64_t* values) {
    return int_span(values, values + nest.rank);
  };

  std::string out =
      text(families.at(static_cast<std::size_t>(chosen.kernel_family())),
           " kernel: ", chosen.reason, "\n  loops, innermost first: ", axes(nest.extents), "\n  ",
           chosen.blocks, " blocks of ", form.threads, " threads; ", form.unroll, " x ", form.lanes,
           " elements at a time; ", form.has_wide_index ? 64 : 32, "-bit indices");
  if (form.is_tiled) {
    out += text("\n  tiles of ", chosen.tiles.x_step, " x ", chosen.tiles.y_step.value,
                form.interleaved ? ", interleaved" : "", ", in ", chosen.shared_bytes,
                " bytes of shared memory");
  }
  if (form.is_bricks) {
    std::int64_t sizes[max_loops];
    std::ranges::transform(chosen.bricks.axes, sizes,
                           [](const auto& axis) { return axis.size.value; });
    out += text("\n  bricks of ", axes(sizes), ", in ", chosen.shared_bytes,
                " bytes of shared memory; ", chosen.bricks.walk.seats, " lines along loop ",
                form.line_axis);
  } else if (form.what != job::kind::elementwise) {
    out += text("\n  teams of ", chosen.teams.along.value << chosen.teams.warp_shift,
                " threads on the ", form.lanes_kept ? "outer" : "inner",
                " loops; blocks for each result: ", chosen.teams.splits.value);
  }
  for (int i = 0; i < nest.operands.size(); ++i) {
    const nest_operand& each = nest.operands[i];
    out += text("\n  ", i < nest.output_count ? "output" : "input", " with strides ",
                axes(each.strides), ": ",
                each.is_index ? "computed from the index"
                              : reaches.at(static_cast<std::size_t>(chosen.operands[i].how)));
  }
  return out;
}

}  // namespace ndcuda::detail
