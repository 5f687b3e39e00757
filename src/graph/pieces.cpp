#include "graph/pieces.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "graph/index_math.hpp"
#include "layout/strides.hpp"
#include "ndcuda/detail/ops/windows.hpp"

namespace ndcuda::detail {
namespace {

// These bound the search. What is left keeps its general program.
constexpr int max_pieces = 24;
constexpr int max_cuts = 32;

/// The same job over other positions. `move` rewrites the layout of each operand in the same way.
template <class Move>
job remapped(const job& work, const Move& move) {
  std::pmr::polymorphic_allocator<> arena = work.program.get_allocator();
  job result(arena.resource());
  result = work;
  layout elements;
  for (list<job_operand>* const operands : {&result.inputs, &result.outputs}) {
    for (job_operand& each : *operands) {
      elements = layout(work.shape, {each.strides, work.shape.size()});
      move(elements);
      broadcast_strides(elements, elements.extents(), each.strides);
      each.offset += elements.offset;
      if (each.what != job_operand::kind::array || each.data == nullptr) continue;
      each.data = each.address();
      each.offset = 0;
    }
  }
  auto* const extents = arena.allocate_object<std::int64_t>(elements.extents().size());
  std::ranges::copy(elements.extents(), extents);
  result.shape = {extents, elements.extents().size()};
  return result;
}

job narrowed(const job& work, int axis, std::int64_t first, std::int64_t count) {
  return remapped(work, [&](layout& each) {
    each.offset += first * each.strides[axis];
    each.shape[axis] = count;
  });
}

/// Takes `count` runs along an axis, `step` apart. A new axis before it goes from one to the next.
job in_runs(const job& work, int axis, std::int64_t length, std::int64_t count, std::int64_t step) {
  return remapped(work, [&](layout& each) {
    const std::int64_t stride = each.strides[axis];
    each.shape[axis] = length;
    each = expanded(each, axis);
    each.shape[axis] = count;
    each.strides[axis] = step * stride;
  });
}

/// Orders the axes as the first output does, and merges those that every operand allows to be.
job with_fewest_axes(const job& work) {
  list<int> axes(work.program.get_allocator());
  for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
    if (item(work.shape, axis) > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::greater{},
                    [&](int axis) { return std::abs(work.outputs[0].strides[axis]); });
  const auto continues = [&](int outer, int inner) {
    const auto does = [&](const job_operand& each) {
      return each.strides[outer] == each.strides[inner] * item(work.shape, inner);
    };
    return std::ranges::all_of(work.inputs, does) && std::ranges::all_of(work.outputs, does);
  };
  return remapped(work, [&](layout& each) {
    layout merged;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const bool joins = i > 0 && continues(axes[i - 1], axes[i]);
      const std::int64_t outer = joins ? merged.shape[--merged.rank] : 1;
      merged.append(outer * each.shape[axes[i]], each.strides[axes[i]]);
    }
    each = merged;
  });
}

double size_of_job(const job& work) { return static_cast<double>(element_count(work.shape)); }

/// The elements that an operand has under a shape, not counting those that are broadcast.
double distinct_bytes(const job_operand& array, int_span shape) {
  double bytes = array.what == job_operand::kind::index ? 0 : size_of(array.type);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    bytes *= array.strides[axis] == 0 ? 1 : static_cast<double>(shape[axis]);
  return bytes;
}

/// What a job must move to and from memory. Views of one array count once.
double traffic_of(const job& work) {
  list<std::pair<const job_operand*, double>> reads(work.program.get_allocator());
  const auto read = [&](const job_operand& array, double bytes) {
    const auto known = std::ranges::find_if(reads, [&](const auto& each) {
      return each.first->memory == array.memory && each.first->temporary == array.temporary;
    });
    double& most = (known == reads.end() ? reads.emplace_back(&array, 0) : *known).second;
    most = std::max(most, std::min(bytes, size_of_job(work) * size_of(array.type)));
  };
  for (const job_operand& input : work.inputs) read(input, distinct_bytes(input, work.shape));
  for (const addressed_operand& each : work.addressed) {
    if (!each.is_fault_record()) read(each.array, distinct_bytes(each.array, each.shape()));
  }
  double total = 0;
  for (const auto& each : reads) total += each.second;
  for (const job_operand& output : work.outputs) total += distinct_bytes(output, work.shape);
  return total;
}

/// The unbroken runs in which a job stores its first output, if the last axes are its fastest.
double runs_of(const job& work) {
  std::int64_t length = 1;
  for (auto axis = std::ssize(work.shape) - 1; axis >= 0; --axis) {
    if (std::abs(work.outputs[0].strides[axis]) == length) length *= item(work.shape, axis);
  }
  return size_of_job(work) / static_cast<double>(length);
}

/// Whether lanes along the last axis would take a sector each, where another axis is contiguous.
bool is_crossed(const job_operand& input, int_span shape) {
  const auto is_close = [&](std::int64_t stride) {
    return std::abs(stride) * size_of(input.type) < 32;
  };
  const int_span strides(input.strides, shape.size());
  return input.what != job_operand::kind::index && !strides.empty() && !is_close(strides.back()) &&
         std::ranges::any_of(strides, [&](auto stride) { return stride != 0 && is_close(stride); });
}

class cutter {
 public:
  cutter(const job& whole, const piece_tuning& tuned)
      : whole_(whole), tuned_(tuned), pieces_(whole.program.get_allocator()) {}

  /// Empty unless they are quicker than the whole.
  list<job> run() && {
    if (!is_worth_cutting(whole_, tuned_.crossed_load)) return std::move(pieces_);
    const job sorted = with_fewest_axes(whole_);
    add(sorted);
    if (!tuned_.forces && !is_quicker_than(sorted)) pieces_.clear();
    return std::move(pieces_);
  }

 private:
  /// The time that its reads by offset take.
  double lookup_cost(const job& work, double load) const {
    double each = 0;
    for (const instruction& step : work.program) {
      if (calls(step, ops::load_at::name)) each += load;
      if (window_of(step) == nullptr) continue;
      const u64 size = item(work.scalars, item(work.program, step.arguments[6]).arguments[0])[0];
      each += tuned_.tap * ops::low_of(size) * ops::high_of(size);
    }
    return each == 0 ? 0 : (tuned_.index_math + each) * size_of_job(work);
  }

  bool is_worth_cutting(const job& work, double load) const {
    return lookup_cost(work, load) > 3 * tuned_.launch;
  }

  bool is_quicker_than(const job& general) const {
    const auto crossings = [](const job& work) {
      return std::ranges::count_if(work.inputs,
                                   [&](const auto& each) { return is_crossed(each, work.shape); });
    };
    const bool crosses = std::ranges::any_of(
        pieces_, [&](const job& piece) { return crossings(piece) > crossings(general); });
    const double traffic = traffic_of(general) / size_of_job(general);
    const auto cost = [&](const job& work) {
      return tuned_.launch +
             std::max(traffic * size_of_job(work),
                      lookup_cost(work, crosses ? tuned_.crossed_load : tuned_.load));
    };
    double total = -tuned_.run * runs_of(general);
    for (const job& piece : pieces_) total += cost(piece) + tuned_.run * runs_of(piece);
    return total < 0.95 * cost(general);
  }

  void add(const job& work) {
    std::array<std::int64_t, max_rank> first{};  // of the core
    job core = remapped(work, [](layout&) {});
    std::optional<bend> next = index_math(core).first_bend();
    for (int cuts = 0; next && !next->repeats && cuts < max_cuts; ++cuts) {
      const std::int64_t after = item(core.shape, next->axis) - next->position;
      const std::int64_t skipped = after > next->position ? next->position : 0;
      core = narrowed(core, next->axis, skipped, std::max(after, next->position));
      item(first, next->axis) += skipped;
      next = index_math(core).first_bend();
    }
    const bool repeats = next && next->repeats && std::ssize(core.shape) < max_rank;
    core = without_borders(work, first, core.shape, repeats ? next->axis : -1);
    if (repeats) {
      add(in_runs(core, next->axis, next->position, item(core.shape, next->axis) / next->position,
                  next->position));
      return;
    }
    job simple = index_math(core).simplified();
    pieces_.push_back(std::move(is_within_limits(simple) ? simple : core));
  }

  /// Adds what lies round a box, and gives the box. That may shrink, but not along `exact_axis`.
  job without_borders(const job& work, int_span first, int_span extents, int exact_axis) {
    job rest = remapped(work, [](layout&) {});
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      const std::int64_t whole = item(work.shape, axis);
      std::int64_t before = item(first, axis);
      std::int64_t after = whole - before - item(extents, axis);
      const std::int64_t wider = std::max(before, after);
      if (before > 0 && after > 0 && 4 * wider < whole && axis != exact_axis &&
          std::ssize(extents) < max_rank &&
          !is_worth_cutting(narrowed(rest, axis, 0, wider), tuned_.load)) {
        before = after = wider;  // so that one launch does both
        pieces_.push_back(in_runs(rest, axis, wider, 2, whole - wider));
      } else {
        if (before > 0) add_border(narrowed(rest, axis, 0, before));
        if (after > 0) add_border(narrowed(rest, axis, whole - after, after));
      }
      rest = narrowed(rest, axis, before, whole - before - after);
    }
    return rest;
  }

  void add_border(job&& border) {
    if (++borders_ < max_pieces && is_worth_cutting(border, tuned_.load)) {
      add(border);
    } else {
      pieces_.push_back(std::move(border));
    }
  }

  const job& whole_;
  const piece_tuning& tuned_;
  list<job> pieces_;
  int borders_ = 0;
};

bool may_be_cut(const job& work) {
  return !work.addressed.empty() && work.what == job::kind::elementwise &&
         !writes_by_offset(work) && work.outputs[0].what != job_operand::kind::index;
}

}  // namespace

void cut_into_pieces(schedule& planned, bool on_gpu) {
  if (!on_gpu && !current_piece_tuning.forces) return;
  for (auto place = std::ssize(planned.jobs) - 1; place >= 0; --place) {
    if (!may_be_cut(item(planned.jobs, place))) continue;
    list<job> pieces = cutter(item(planned.jobs, place), current_piece_tuning).run();
    if (pieces.empty()) continue;
    planned.jobs.insert(planned.jobs.erase(planned.jobs.begin() + place),
                        std::make_move_iterator(pieces.begin()),
                        std::make_move_iterator(pieces.end()));
  }
}

}  // namespace ndcuda::detail
