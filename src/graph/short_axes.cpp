#include "graph/short_axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

#include "graph/fold_steps.hpp"
#include "graph/fusion.hpp"
#include "graph/unrolling.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// Rewriting a smaller job takes longer than it saves, unless it saves a GPU a launch.
constexpr std::int64_t min_unrolled_elements = 1 << 15;

// With more, the work is seldom worth repeating, and a long chain would take long to try.
constexpr std::size_t max_readers = 4;

// A thread's loads spread over too many cache lines if its own elements take more than this.
constexpr std::int64_t max_own_bytes = 64;

// Words that lie together in shorter runs than this load quicker through a reduction's bricks.
constexpr std::int64_t min_run_bytes = 128;

// Beyond this, a thread's inputs no longer stay in registers, unless they are a window's.
constexpr std::size_t max_separate_inputs = 48;

// Costs are in instructions: of a byte's way to or from a GPU's memory, at least, and of a function
// from <cmath> or from a user.
constexpr double byte_cost = 4;
constexpr double function_cost = 24;

std::int64_t folded_count_of(const job& work) { return count_along(work.shape, work.folded_axes); }

/// Whether neighbouring results read some of the same elements.
bool slides(const job& work) {
  return std::ranges::any_of(work.inputs, [&](const job_operand& input) {
    std::int64_t moving[max_rank];
    bool moves_in_fold = false;
    for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
      moving[axis] = input.strides[axis] == 0 ? 1 : item(work.shape, axis);
      moves_in_fold = moves_in_fold || (moving[axis] > 1 && has_axis(work.folded_axes, axis));
    }
    return moves_in_fold && input.what != job_operand::kind::index &&
           may_overlap_itself({nullptr, 1, {moving, work.shape.size()}, input.strides});
  });
}

/// Whether it has one result for each of its rows, and those are short enough to unroll.
bool is_short_reduction(const job& work, bool on_gpu) {
  if (work.what != job::kind::reduction && work.what != job::kind::resident) return false;
  const std::int64_t count = folded_count_of(work);
  const unrolling_limits& most = current_unrolling_limits;
  if (count > (on_gpu ? most.on_gpu : most.on_cpu) &&
      !(on_gpu && count <= most.in_gpu_window && slides(work))) {
    return false;
  }
  const auto is_per_row = [&](const job_operand& output) {
    return distinct_elements(work, output) * count == element_count(work.shape);
  };
  return std::ranges::all_of(work.outputs, is_per_row) &&
         std::ranges::all_of(work.program, [&](const instruction& step) {
           return step.what != instruction::kind::fold || has_steps(*step.op, count, on_gpu);
         });
}

/// Whether unrolled loads would follow a reduction's largest input through memory. Where they do
/// not, the reduction's own kernels are quicker, by measurements on Hopper.
bool streams_when_unrolled(const job& work) {
  const job_operand& guide = guide_of(work);
  if (!is_full_size(work, guide) || slides(work)) return true;
  const int kept = fastest_axis(work, guide, ~work.folded_axes);
  const int folded = fastest_axis(work, guide, work.folded_axes);
  if (kept < 0 || folded < 0) return true;
  if (kept != fastest_axis(work, work.outputs[0])) return false;
  const std::int64_t size = size_of(guide.type);
  const std::int64_t kept_step = std::abs(guide.strides[kept]) * size;
  const std::int64_t folded_step = std::abs(guide.strides[folded]) * size;
  return folded_step < kept_step ? item(work.shape, folded) * folded_step <= max_own_bytes
                                 : size < 4 || folded_step >= min_run_bytes;
}

/// Counts the elements that shifted views share only once.
double bytes_moved(const job& work, std::span<const job_operand> operands) {
  double total = 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const job_operand& first = operands[i];
    if (!is_new_buffer(work.shape, operands.first(i), first)) continue;
    const std::int64_t size = size_of(first.type);
    offset_range starts;
    std::int64_t views = 0;
    for (const job_operand& each : operands.subspan(i)) {
      if (!are_shifted_views(work.shape, first, each)) continue;
      const std::int64_t start = (each.data - first.data) / size + each.offset - first.offset;
      starts = {std::min(starts.lowest, start), std::max(starts.highest, start)};
      ++views;
    }
    const offset_range reach = reach_of(work.shape, first.strides);
    const std::int64_t span = reach.highest - reach.lowest + starts.highest - starts.lowest + 1;
    total +=
        static_cast<double>(size) *
        std::min(static_cast<double>(span),
                 static_cast<double>(views) * static_cast<double>(distinct_elements(work, first)));
  }
  return total;
}

double cost_of_step(const instruction& step) {
  if (step.op == nullptr) return step.what == instruction::kind::input ? 1 : 0;
  if (step.op->custom != nullptr || std::string_view(step.op->name).ends_with("_of"))
    return function_cost;
  return std::max(step.op->arity - 1, 1);
}

double instructions_run(const job& work) {
  const auto elements = static_cast<double>(element_count(work.shape));
  const double results = work.what == job::kind::reduction
                             ? elements / static_cast<double>(folded_count_of(work))
                             : elements;
  const list<phases> needs = phases_of(work);
  double total = 0;
  for (std::size_t value = 0; value < needs.size(); ++value) {
    const instruction& step = work.program[value];
    const bool is_early = needs[value].before || step.what == instruction::kind::fold;
    total += cost_of_step(step) * (is_early ? elements : results);
  }
  return total;
}

/// The kept axes along which a reduction reads the same results of a producer again, if they are
/// short.
std::uint32_t short_repeating_axes(const job& reader, const job& producer) {
  std::uint32_t axes = 0;
  for (int axis = 0; axis < std::ssize(reader.shape); ++axis) {
    const auto repeats = [&](const job_operand& input) {
      return input.strides[axis] == 0 && output_behind(producer, input) >= 0;
    };
    if (!has_axis(reader.folded_axes, axis) && item(reader.shape, axis) > 1 &&
        count_along(reader.shape, axes | 1U << axis) <= current_unrolling_limits.on_gpu &&
        std::ranges::any_of(reader.inputs, repeats)) {
      axes |= 1U << axis;
    }
  }
  return reader.what == job::kind::reduction ? axes : 0;
}

class short_axis_pass {
 public:
  short_axis_pass(schedule& planned, bool on_gpu)
      : planned_(planned),
        jobs_(planned.jobs),
        on_gpu_(on_gpu),
        last_reader_(planned.temporaries.size(), 0, planned.arena()) {}

  void run() {
    for (std::size_t i = 0; i < jobs_.size() && !last_reader_.empty(); ++i) note_reads(i);
    bool has_merged = false;
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      job& work = jobs_[i];
      const bool is_large = element_count(work.shape) >= min_unrolled_elements;
      if ((!is_large && !on_gpu_) || !is_short_reduction(work, on_gpu_)) continue;
      const list<std::size_t> readers = readers_to_join(i);
      const bool pays_alone = is_large && work.what == job::kind::reduction &&
                              (!on_gpu_ || streams_when_unrolled(work));
      if (readers.empty() && !pays_alone) continue;
      std::optional<job> unrolled = with_folds_unrolled(work);
      if (!unrolled) continue;
      if (!readers.empty() && try_merge(*unrolled, i, readers)) {
        work.outputs.clear();
        has_merged = true;
      } else if (pays_alone && (unrolled->inputs.size() <= max_separate_inputs || slides(work))) {
        work = std::move(*unrolled);
      }
    }
    if (has_merged) remove_merged();
  }

 private:
  void note_reads(std::size_t reader) {
    const auto note = [&](const job_operand& read) {
      if (read.what != job_operand::kind::temporary) return;
      item(last_reader_, read.temporary) = std::max(item(last_reader_, read.temporary), reader);
    };
    for (const job_operand& input : jobs_[reader].inputs) note(input);
    for (const addressed_operand& each : jobs_[reader].addressed) note(each.array);
  }

  /// The jobs that read a job's results, if all of them could compute those instead.
  list<std::size_t> readers_to_join(std::size_t number) const {
    const job& work = jobs_[number];
    list<std::size_t> none(planned_.arena());
    std::size_t last = number;
    for (const job_operand& output : work.outputs) {
      if (output.what != job_operand::kind::temporary ||
          distinct_elements(work, output) !=
              element_count(item(planned_.temporaries, output.temporary).elements.extents())) {
        return none;
      }
      last = std::max(last, item(last_reader_, output.temporary));
    }
    const auto is_result = [&](const job_operand& read) { return output_behind(work, read) >= 0; };
    list<std::size_t> readers(planned_.arena());
    for (std::size_t i = number + 1; i <= last; ++i) {
      const job& later = jobs_[i];
      if (std::ranges::any_of(later.addressed, is_result, &addressed_operand::array)) return none;
      if (std::ranges::none_of(later.inputs, is_result)) continue;
      if (readers.size() == max_readers || !can_join(work, later)) return none;
      readers.push_back(i);
    }
    return readers;
  }

  bool can_join(const job& work, const job& reader) const {
    // The CPU runs these in narrow blocks, or on one thread.
    if (!on_gpu_ && (reader.what == job::kind::scan || writes_by_offset(reader))) return false;
    if (may_scatter_over(reader, work)) return false;
    // Only elementwise kernels share the elements of a large window between its neighbours.
    if (folded_count_of(work) > current_unrolling_limits.on_gpu &&
        reader.what != job::kind::elementwise)
      return false;
    const bool streams = is_full_size(work, guide_of(work));
    const int along = fastest_axis(reader, guide_of(reader));
    return std::ranges::all_of(reader.inputs, [&](const job_operand& read) {
      const int output = output_behind(work, read);
      if (output < 0) return true;
      // It is quicker to transpose the results than all the elements.
      if (streams && along >= 0 && read.strides[along] != 0 && fastest_axis(reader, read) != along)
        return false;
      // A bad index must be found even in a result that is left out.
      return !checks_indices(work) || (distinct_elements(reader, read) ==
                                           distinct_elements(work, item(work.outputs, output)) &&
                                       !slides(reader));
    });
  }

  /// A CPU has no time to spare while it waits for memory, so it never computes anything twice.
  double cost_of(const job& work) const {
    if (!on_gpu_) return instructions_run(work);
    return instructions_run(work) +
           byte_cost * (bytes_moved(work, work.inputs) + bytes_moved(work, work.outputs));
  }

  /// Of the copies that outputs would need, if the jobs in [first, last] came to overwrite what a
  /// producer reads.
  double cost_of_overlap(const job& producer, std::size_t first, std::size_t last) const {
    double bytes = 0;
    for (const job& writer : std::span(jobs_).subspan(first, last + 1 - first)) {
      for (const job_operand& output : writer.outputs) {
        if (may_spoil(writer, output, producer)) bytes += 2 * bytes_moved(writer, {&output, 1});
      }
    }
    return byte_cost * bytes;
  }

  std::optional<job> merged(const job& reader, const job& producer) const {
    if (const std::uint32_t axes = short_repeating_axes(reader, producer); axes != 0) {
      if (const std::optional<job> widened = with_outputs_unrolled(reader, axes)) {
        if (std::optional<job> both = with_producer_merged(*widened, producer)) return both;
      }
    }
    std::optional<job> both = with_producer_merged(reader, producer);
    if (both && both->what == job::kind::resident && !inputs_fit_on_chip(*both)) both.reset();
    return both;
  }

  bool try_merge(const job& producer, std::size_t number, const list<std::size_t>& readers) {
    double gain = cost_of(producer) - cost_of_overlap(producer, number + 1, readers.back());
    list<job> replacements(planned_.arena());
    for (const std::size_t reader : readers) {
      std::optional<job> both = merged(jobs_[reader], producer);
      if (!both) return false;
      gain += cost_of(jobs_[reader]) - cost_of(*both);
      replacements.push_back(std::move(*both));
    }
    if (gain < 0) return false;
    for (std::size_t i = 0; i < readers.size(); ++i) {
      jobs_[readers[i]] = std::move(replacements[i]);
      note_reads(readers[i]);
    }
    for (const job_operand& output : producer.outputs)
      item(last_reader_, output.temporary) = unread;
    return true;
  }

  /// Removes the jobs that have no output left, and their temporaries.
  void remove_merged() {
    std::erase_if(jobs_, [](const job& each) { return each.outputs.empty(); });
    list<int> numbers(planned_.arena());
    int kept = 0;
    for (std::size_t old = 0; old < last_reader_.size(); ++old) {
      numbers.push_back(kept);
      if (last_reader_[old] != unread)
        item(planned_.temporaries, kept++) = planned_.temporaries[old];
    }
    planned_.temporaries.erase(planned_.temporaries.begin() + kept, planned_.temporaries.end());
    const auto renumber = [&](job_operand& operand) {
      if (operand.what == job_operand::kind::temporary)
        operand.temporary = item(numbers, operand.temporary);
    };
    for (job& work : jobs_) {
      std::ranges::for_each(work.inputs, renumber);
      std::ranges::for_each(work.outputs, renumber);
      std::ranges::for_each(work.addressed, renumber, &addressed_operand::array);
    }
  }

  static constexpr std::size_t unread = ~std::size_t{0};

  schedule& planned_;
  list<job>& jobs_;
  bool on_gpu_;
  list<std::size_t> last_reader_;  // of each temporary
};

}  // namespace

void unroll_short_axes(schedule& planned, bool on_gpu) { short_axis_pass(planned, on_gpu).run(); }

}  // namespace ndcuda::detail
