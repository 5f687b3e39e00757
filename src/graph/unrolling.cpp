#include "graph/unrolling.hpp"

#include <algorithm>
#include <utility>

#include "base/bounded_vector.hpp"
#include "graph/fold_steps.hpp"
#include "graph/job_builder.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

std::pmr::memory_resource* arena_of(const job& work) {
  return work.program.get_allocator().resource();
}

std::optional<job> if_within_limits(job_builder& built) {
  if (!is_within_limits(built.result())) return std::nullopt;
  return std::move(built.result());
}

/// Adds a value of `source`, and what it needs. `copies` has those that are there already, or -1,
/// and `read` adds what stands for an input.
template <class Read>
int copy_value(job_builder& into, const job& source, int value, std::span<int> copies,
               const Read& read) {
  int& copy = item(copies, value);
  if (copy >= 0) return copy;
  const instruction& step = item(source.program, value);
  if (step.what == instruction::kind::input)
    return copy = read(item(source.inputs, step.arguments[0]));
  if (step.what == instruction::kind::scalar) {
    const int address = step.arguments[1];
    return copy = into.add_scalar(*item(source.scalar_leaves, step.arguments[0]),
                                  address < 0 ? nullptr : &item(source.addressed, address).array);
  }
  // The source's order keeps few values alive.
  const auto by_copy = [&](int used) { return item(copies, used) < 0 ? used : value; };
  for (int next; (next = by_copy(std::ranges::min(step.used(), {}, by_copy))) != value;)
    copy_value(into, source, next, copies, read);
  argument_list arguments = step.arguments;
  std::ranges::transform(step.used(), arguments.begin(),
                         [&](int used) { return item(copies, used); });
  return copy = into.add_step(*step.op, arguments);
}

// An array's offset is kept in its address, so that equal views compare equal.
void shift(job_operand& operand, std::int64_t elements) {
  if (operand.data == nullptr) {
    operand.offset += elements;
  } else {
    operand.data += elements * size_of(operand.type);
  }
}

/// Copies a job's values at each row-major position along some axes.
class axis_unroller {
 public:
  axis_unroller(const job& source, std::uint32_t axes, job::kind what)
      : source_(source),
        axes_(axes),
        count_(static_cast<int>(count_along(source.shape, axes))),
        into_(what, remaining_shape(source, axes), source.folded_axes & ~axes, arena_of(source)),
        copies_(source.program.size() * static_cast<std::size_t>(count_), -1, arena_of(source)) {}

  std::optional<job> unroll_folds() {
    for (int value = 0; value < std::ssize(source_.program); ++value) {
      const instruction& step = item(source_.program, value);
      if (step.what != instruction::kind::fold) continue;
      const int result = add_fold_steps(into_, source_, step, count_, [&](int position) {
        // Once it is too large, any value will do.
        return is_within_limits(into_.result()) ? copy_at(position, step.arguments[0]) : 0;
      });
      for (int position = 0; position < count_; ++position)
        copies_at(position)[static_cast<std::size_t>(value)] = result;
    }
    add_outputs_at(0);
    return if_within_limits(into_);
  }

  std::optional<job> unroll_outputs() {
    for (int position = 0; position < count_; ++position) add_outputs_at(position);
    return if_within_limits(into_);
  }

 private:
  static int_span remaining_shape(const job& source, std::uint32_t axes) {
    auto* const extents = std::pmr::polymorphic_allocator<>(arena_of(source))
                              .allocate_object<std::int64_t>(source.shape.size());
    for (int axis = 0; axis < std::ssize(source.shape); ++axis)
      extents[axis] = has_axis(axes, axis) ? 1 : item(source.shape, axis);
    return {extents, source.shape.size()};
  }

  std::span<int> copies_at(int position) {
    const std::size_t length = source_.program.size();
    return std::span(copies_).subspan(static_cast<std::size_t>(position) * length, length);
  }

  job_operand view_at(std::int64_t position, job_operand operand) const {
    for (int axis = static_cast<int>(source_.shape.size()) - 1; axis >= 0; --axis) {
      if (!has_axis(axes_, axis)) continue;
      shift(operand,
            position % item(source_.shape, axis) * std::exchange(operand.strides[axis], 0));
      position /= item(source_.shape, axis);
    }
    return operand;
  }

  int copy_at(int position, int value) {
    return copy_value(into_, source_, value, copies_at(position), [&](const job_operand& input) {
      return into_.add_input(view_at(position, input));
    });
  }

  void add_outputs_at(int position) {
    for (std::size_t i = 0; i < source_.outputs.size(); ++i)
      into_.add_output(copy_at(position, source_.results[i]),
                       view_at(position, source_.outputs[i]));
  }

  const job& source_;
  std::uint32_t axes_;
  int count_;
  job_builder into_;
  list<int> copies_;
};

/// Follows a read of a temporary back to the operands of the job that fills it.
class read_tracer {
 public:
  read_tracer(const job& reader, const job_operand& read, const job& producer,
              const job_operand& written)
      : shape_(reader.shape), read_(read) {
    for (int axis = static_cast<int>(producer.shape.size()) - 1; axis >= 0; --axis) {
      const std::int64_t extent = item(producer.shape, axis);
      if (extent == 1) continue;
      const auto continues = [&](const job_operand& each) {
        return each.strides[axis] == each.strides[runs_.back().axis] * runs_.back().extent;
      };
      if (!runs_.empty() && continues(written) && std::ranges::all_of(producer.inputs, continues)) {
        runs_.back().extent *= extent;
      } else {
        runs_.push_back({axis, extent, written.strides[axis]});
      }
    }
  }

  /// Whether no step of the reader's carries from one of the producer's axes into another.
  bool is_affine() const {
    return std::ranges::all_of(runs_, [this](const run& along) {
      std::int64_t steps[max_rank];
      for (int axis = 0; axis < std::ssize(shape_); ++axis) steps[axis] = step_of(along, axis);
      const offset_range reach = reach_of(shape_, steps);
      const std::int64_t start = along.index_at(read_.offset);
      return start + reach.lowest >= 0 && start + reach.highest < along.extent;
    });
  }

  job_operand over_reader(const job_operand& input) const {
    job_operand moved = input;
    std::fill_n(moved.strides, shape_.size(), 0);
    for (const run& along : runs_) {
      const std::int64_t stride = input.strides[along.axis];
      shift(moved, along.index_at(read_.offset) * stride);
      for (int axis = 0; axis < std::ssize(shape_); ++axis)
        moved.strides[axis] += step_of(along, axis) * stride;
    }
    return moved;
  }

 private:
  /// An axis of the producer, with the slower ones that every operand walks as part of it.
  struct run {
    int axis;
    std::int64_t extent;
    std::int64_t stride;  // in the temporary

    std::int64_t index_at(std::int64_t offset) const { return offset / stride % extent; }
  };

  std::int64_t step_of(const run& along, int axis) const {
    return along.index_at(read_.offset + read_.strides[axis]) - along.index_at(read_.offset);
  }

  int_span shape_;
  const job_operand& read_;
  bounded_vector<run, max_rank> runs_;
};

}  // namespace

std::optional<job> with_folds_unrolled(const job& reduction) {
  return axis_unroller(reduction, reduction.folded_axes, job::kind::elementwise).unroll_folds();
}

std::optional<job> with_outputs_unrolled(const job& work, std::uint32_t axes) {
  return axis_unroller(work, axes, work.what).unroll_outputs();
}

int output_behind(const job& producer, const job_operand& read) {
  if (read.what != job_operand::kind::temporary) return -1;
  const auto found = std::ranges::find(producer.outputs, read.temporary, &job_operand::temporary);
  return found == producer.outputs.end() ? -1 : static_cast<int>(found - producer.outputs.begin());
}

std::optional<job> with_producer_merged(const job& reader, const job& producer) {
  job_builder into(reader.what, reader.shape, reader.folded_axes, arena_of(reader));
  list<int> copies(reader.program.size(), -1, arena_of(reader));
  list<int> produced(arena_of(reader));
  bool is_possible = true;
  const auto read = [&](const job_operand& input) {
    const int output = output_behind(producer, input);
    if (output < 0) return into.add_input(input);
    const read_tracer tracer(reader, input, producer, item(producer.outputs, output));
    is_possible = is_possible && tracer.is_affine() && is_within_limits(into.result());
    if (!is_possible) return into.add_input(input);
    produced.assign(producer.program.size(), -1);
    return copy_value(
        into, producer, item(producer.results, output), produced,
        [&](const job_operand& own) { return into.add_input(tracer.over_reader(own)); });
  };
  for (std::size_t i = 0; i < reader.outputs.size(); ++i)
    into.add_output(copy_value(into, reader, reader.results[i], copies, read), reader.outputs[i]);
  return is_possible ? if_within_limits(into) : std::nullopt;
}

}  // namespace ndcuda::detail
