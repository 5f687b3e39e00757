#include "graph/pieces.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "graph/index_math.hpp"
#include "graph/piece_costs.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// These bound the search. What is left keeps its general program.
constexpr int max_pieces = 24;
constexpr int max_cuts = 32;

/// In the same arena.
job copy_of(const job& work) {
  job result(work.program.get_allocator().resource());
  result = work;
  return result;
}

job simplified(job&& work) {
  job simple = index_math(work).simplified();
  return std::move(is_within_limits(simple) ? simple : work);
}

/// The same job over other positions. `move` rewrites the layout of each operand in the same way.
template <class Move>
job remapped(const job& work, const Move& move) {
  std::pmr::polymorphic_allocator<> arena = work.program.get_allocator();
  job result = copy_of(work);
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

class cutter {
 public:
  /// It cuts and splits only the first `axes`, and what those are split into.
  cutter(const job& whole, int axes)
      : kept_axes_(static_cast<int>(whole.shape.size()) - axes),
        pieces_(whole.program.get_allocator()) {
    add(whole);
  }

  list<job>& pieces() { return pieces_; }

 private:
  static bool is_worth_cutting(const job& work) {
    return plain_cost(work) > 3 * current_piece_tuning.launch;
  }

  std::optional<bend> first_bend(const job& work) const {
    return index_math(work).first_bend(static_cast<int>(work.shape.size()) - kept_axes_);
  }

  void add(const job& work) {
    std::array<std::int64_t, max_rank> first{};  // of the core
    job core = copy_of(work);
    std::optional<bend> next = first_bend(core);
    for (int cuts = 0; next && !next->repeats && cuts < max_cuts; ++cuts) {
      const std::int64_t after = item(core.shape, next->axis) - next->position;
      const std::int64_t skipped = after > next->position ? next->position : 0;
      core = narrowed(core, next->axis, skipped, std::max(after, next->position));
      item(first, next->axis) += skipped;
      next = first_bend(core);
    }
    const bool repeats = next && next->repeats && std::ssize(core.shape) < max_rank;
    core = without_borders(work, first, core.shape, repeats ? next->axis : -1);
    if (repeats) {
      add(in_runs(core, next->axis, next->position, item(core.shape, next->axis) / next->position,
                  next->position));
      return;
    }
    pieces_.push_back(simplified(std::move(core)));
  }

  /// Adds what lies round a box, and gives the box. That may shrink, but not along `exact_axis`.
  job without_borders(const job& work, int_span first, int_span extents, int exact_axis) {
    job rest = copy_of(work);
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      const std::int64_t whole = item(work.shape, axis);
      std::int64_t before = item(first, axis);
      std::int64_t after = whole - before - item(extents, axis);
      const std::int64_t wider = std::max(before, after);
      if (before > 0 && after > 0 && 4 * wider < whole && axis != exact_axis &&
          std::ssize(extents) < max_rank && !is_worth_cutting(narrowed(rest, axis, 0, wider))) {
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
    if (++borders_ < max_pieces && is_worth_cutting(border)) {
      add(border);
    } else {
      pieces_.push_back(std::move(border));
    }
  }

  int kept_axes_;
  list<job> pieces_;
  int borders_ = 0;
};

/// Empty unless they are quicker than the whole. Short rows are best left uncut.
list<job> best_pieces(const job& whole) {
  const int rank = static_cast<int>(whole.shape.size());
  list<job> best = std::move(cutter(whole, rank).pieces());
  if (current_piece_tuning.forces) return best;
  double saving = saving_of(best, whole);
  if (rank > 1 && whole.shape.back() * size_of(whole.outputs[0].type) <= max_gathered_row) {
    list<job> rows = std::move(cutter(whole, 1).pieces());
    if (const double own = saving_of(rows, whole); own > saving) {
      saving = own;
      best = std::move(rows);
    }
  }
  if (saving < 0) best.clear();
  return best;
}

/// Gives a crossed load a job of its own, which runs along the source and fills a temporary. The
/// rest of the job reads that as it would any transposed array.
void add_uncrossed(schedule& planned, list<job>& jobs, job&& work) {
  const std::optional<lookup> load = load_worth_staging(work);
  if (load && work.buffer_count < max_buffers && std::ssize(work.inputs) < max_inputs) {
    instruction& step = item(work.program, load->value);
    const job_operand staged = planned.add_temporary(temporary::reason::crossing, step.type,
                                                     dense_like(work.shape, load->paces.data()));
    job reader = copy_of(work);
    reader.results.assign(1, load->value);
    reader.outputs.assign(1, staged);
    jobs.push_back(simplified(std::move(reader)));
    const auto number = static_cast<int>(work.inputs.size());
    step = {instruction::kind::input, step.type, {number, -1, -1}, nullptr};
    work.inputs.push_back(staged);
    ++work.buffer_count;
    --work.operation_count;
    work = simplified(std::move(work));
  }
  jobs.push_back(std::move(work));
}

bool may_be_cut(const job& work) {
  return !work.addressed.empty() && work.what == job::kind::elementwise &&
         !writes_by_offset(work) && work.outputs[0].what != job_operand::kind::index &&
         (current_piece_tuning.forces || may_be_slow(work));
}

}  // namespace

void cut_into_pieces(schedule& planned, bool on_gpu) {
  const piece_tuning& tuned = current_piece_tuning;
  if (!on_gpu && !tuned.forces) return;
  for (auto place = std::ssize(planned.jobs) - 1; place >= 0; --place) {
    if (!may_be_cut(item(planned.jobs, place))) continue;
    job whole = with_fewest_axes(item(planned.jobs, place));
    if (!tuned.forces && !is_worth_trying(whole)) continue;
    list<job> pieces = best_pieces(whole);
    if (pieces.empty()) pieces.push_back(std::move(whole));
    list<job> jobs(planned.arena());
    for (job& piece : pieces) add_uncrossed(planned, jobs, std::move(piece));
    planned.jobs.insert(planned.jobs.erase(planned.jobs.begin() + place),
                        std::make_move_iterator(jobs.begin()), std::make_move_iterator(jobs.end()));
  }
}

}  // namespace ndcuda::detail
