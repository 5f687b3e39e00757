#include "graph/schedule.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "graph/lowering.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "ndcuda/assign.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

footprint footprint_of(const array_ref& array) {
  return {array.data, size_of(array.type), array.shape, array.strides.data()};
}

footprint footprint_of(const job_operand& array, int_span shape) {
  return {array.address(), size_of(array.type), shape, array.strides};
}

bool is_in_memory(const array_ref& array) {
  return array.owner != nullptr && element_count(array.shape) != 0;
}

void check_outputs_are_apart(std::span<const assignment> statement) {
  for (std::size_t second = 1; second < statement.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const array_ref& a = statement[first].destination;
      const array_ref& b = statement[second].destination;
      if (is_in_memory(a) && is_in_memory(b) && may_overlap(footprint_of(a), footprint_of(b))) {
        throw shape_error(text("assign: outputs ", first, " and ", second, ", of shapes ", a.shape,
                               " and ", b.shape, ", overlap"));
      }
    }
  }
}

job_operand operand_for(const array_ref& array) {
  job_operand result;
  result.type = array.type;
  result.memory = array.owner == nullptr ? nullptr : array.owner->get();
  result.data = static_cast<std::byte*>(array.data);
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    result.strides[axis] = array.shape[axis] == 1 ? 0 : array.strides[axis];
  }
  return result;
}

class scheduler final : stager {
 public:
  explicit scheduler(schedule& result)
      : result_(result), staged_(result.arena()), waiting_(result.arena()) {}

  void run(std::span<const assignment> statement) {
    for (std::size_t i = 0; i < statement.size(); ++i) {
      const auto has_same_shape = [&](const assignment& other) {
        return std::ranges::equal(other.destination.shape, statement[i].destination.shape);
      };
      if (std::ranges::any_of(statement.first(i), has_same_shape)) continue;
      lowering group(statement[i].destination.shape, *this, result_.arena());
      for (const assignment& part : statement.subspan(i)) {
        if (!has_same_shape(part)) continue;
        group.result().results.push_back(group.add(part.value));
        group.result().outputs.push_back(operand_for(part.destination));
      }
      add_within_limits(result_, std::move(group.result()));
    }
    if (!waiting_.empty()) schedule_staged_sources();
    std::erase_if(result_.jobs, [](const job& each) { return element_count(each.shape) == 0; });
    redirect_overlapping_outputs();
  }

 private:
  struct staged_source {
    const node_ptr* source;
    job_operand destination;

    bool operator<(const staged_source& other) const {
      return (*source)->depth < (*other.source)->depth;
    }
  };

  int stage(const node_ptr& source) override {
    const auto [entry, is_new] = staged_.try_emplace(source.get());
    if (is_new) {
      const job_operand destination = result_.add_temporary(
          temporary::reason::reshape, source->type, dense_layout(source->shape()));
      entry->second = destination.temporary;
      waiting_.push({&source, destination});
    }
    return entry->second;
  }

  // Sources are lowered deepest first and run in the opposite order, so each precedes its users.
  void schedule_staged_sources() {
    list<job>& jobs = result_.jobs;
    std::ranges::reverse(jobs);
    while (!waiting_.empty()) {
      const staged_source next = waiting_.top();
      waiting_.pop();
      lowering source((*next.source)->shape(), *this, result_.arena());
      source.result().results.push_back(source.add(*next.source));
      source.result().outputs.push_back(next.destination);
      const auto first = std::ssize(jobs);
      add_within_limits(result_, std::move(source.result()));
      std::reverse(jobs.begin() + first, jobs.end());
    }
    std::ranges::reverse(jobs);
  }

  /// Whether writing `output` in job `writer` could change an input before it is read.
  bool is_hazard(const job_operand& output, std::size_t writer) const {
    const int_span shape = result_.jobs[writer].shape;
    for (std::size_t reader = writer; reader < result_.jobs.size(); ++reader) {
      for (const job_operand& input : result_.jobs[reader].inputs) {
        if (input.what != job_operand::kind::array) continue;
        const bool is_in_place = reader == writer && input.data == output.data &&
                                 size_of(input.type) == size_of(output.type) &&
                                 same_strides(shape, input.strides, output.strides);
        if (!is_in_place && may_overlap(footprint_of(output, shape),
                                        footprint_of(input, result_.jobs[reader].shape))) {
          return true;
        }
      }
    }
    return false;
  }

  void redirect_overlapping_outputs() {
    list<job> copies(result_.arena());
    for (std::size_t writer = 0; writer < result_.jobs.size(); ++writer) {
      const int_span shape = result_.jobs[writer].shape;
      for (job_operand& output : result_.jobs[writer].outputs) {
        if (output.memory == nullptr || !is_hazard(output, writer)) continue;
        job& copy = copies.emplace_back(result_.arena());
        copy.shape = shape;
        copy.outputs.push_back(output);
        output = result_.add_temporary(temporary::reason::overlap, output.type,
                                       dense_like(shape, output.strides));
        copy.inputs.push_back(output);
        copy.program.push_back({instruction::kind::input, output.type, {0, -1, -1}, nullptr});
        copy.results.push_back(0);
      }
    }
    std::ranges::move(copies, std::back_inserter(result_.jobs));
  }

  schedule& result_;
  std::pmr::unordered_map<const node*, int> staged_;
  std::priority_queue<staged_source, list<staged_source>> waiting_;
};

}  // namespace

job_operand schedule::add_temporary(temporary::reason why, dtype type, const layout& elements) {
  job_operand result;
  result.what = job_operand::kind::temporary;
  result.type = type;
  result.temporary = static_cast<int>(temporaries.size());
  broadcast_strides(elements, elements.extents(), result.strides);
  temporaries.push_back({why, type, elements});
  return result;
}

void check_assignment(const assignment& part) {
  const array_ref& destination = part.destination;
  if (destination.owner != nullptr && destination.shape.empty()) {
    check_has_storage("assign", *destination.owner);
  }
  if (!broadcasts_to(part.value->shape(), destination.shape)) {
    throw shape_error(text("assign: a value of shape ", part.value->shape(),
                           " does not broadcast to a destination of shape ", destination.shape));
  }
  if (is_in_memory(destination) && may_overlap_itself(footprint_of(destination))) {
    throw shape_error(text("assign: the destination, of shape ", destination.shape, " and strides ",
                           destination.strides, ", overlaps itself"));
  }
}

void check_distinct_outputs(std::span<const void* const> handles) {
  for (std::size_t second = 1; second < handles.size(); ++second) {
    const auto first = std::ranges::find(handles, handles[second]) - handles.begin();
    if (std::cmp_less(first, second)) {
      throw shape_error(
          text("assign: outputs ", first, " and ", second, " overlap: they are the same array"));
    }
  }
}

schedule make_schedule(std::span<const assignment> statement, std::pmr::memory_resource* arena) {
  for (const assignment& part : statement) check_assignment(part);
  check_outputs_are_apart(statement);
  schedule result(arena);
  scheduler(result).run(statement);
  return result;
}

}  // namespace ndcuda::detail
