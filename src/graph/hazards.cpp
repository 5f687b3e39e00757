// Refuses the statements whose outputs collide, and keeps the rest from overwriting their inputs.
#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "graph/schedule.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "ndcuda/assign.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

footprint footprint_of_operand(const job_operand& array, int_span shape) {
  return {array.address(), size_of(array.type), shape, array.strides};
}

bool is_in_memory(const array_ref& array) {
  return array.owner != nullptr && element_count(array.shape) != 0;
}

template <class Exempt>
bool may_read(const job& reader, const footprint& written, const Exempt& is_exempt) {
  for (const node* texture : reader.textures) {
    if (may_overlap(written, footprint_of(ref_of(texture->texels())))) return true;
  }
  for (const addressed_operand& source : reader.addressed) {
    if (source.array.memory != nullptr &&
        may_overlap(written, footprint_of_operand(source.array, source.shape())))
      return true;
  }
  return std::ranges::any_of(reader.inputs, [&](const job_operand& input) {
    return input.what == job_operand::kind::array && !is_exempt(input) &&
           may_overlap(written, footprint_of_operand(input, reader.shape));
  });
}

/// Whether writing `output` in job `writer` could change an input before it is read.
bool is_hazard(const schedule& planned, const job_operand& output, std::size_t writer) {
  for (std::size_t reader = writer; reader < planned.jobs.size(); ++reader) {
    if (may_spoil(planned.jobs[writer], output, planned.jobs[reader])) return true;
  }
  return false;
}

}  // namespace

bool may_spoil(const job& writer, const job_operand& output, const job& reader) {
  const auto is_in_place = [&](const job_operand& input) {
    return &reader == &writer && input.data == output.data &&
           size_of(input.type) == size_of(output.type) &&
           same_strides(writer.shape, input.strides, output.strides);
  };
  return output.memory != nullptr &&
         may_read(reader, footprint_of_operand(output, writer.shape), is_in_place);
}

bool may_scatter_over(const job& writer, const job& reader) {
  return std::ranges::any_of(writer.addressed, [&](const addressed_operand& each) {
    return each.access() == use::write &&
           may_read(reader, footprint_of_operand(each.array, each.shape()),
                    [](const job_operand&) { return false; });
  });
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

void redirect_overlapping_outputs(schedule& planned) {
  list<job> copies(planned.arena());
  for (std::size_t writer = 0; writer < planned.jobs.size(); ++writer) {
    job& work = planned.jobs[writer];
    for (job_operand& output : work.outputs) {
      if (output.memory == nullptr || !is_hazard(planned, output, writer)) continue;
      // A reduction's output does not span the folded axes, so its copy must not either.
      auto* const extents = std::pmr::polymorphic_allocator<>(planned.arena())
                                .allocate_object<std::int64_t>(max_rank);
      const int_span shape(extents, work.shape.size());
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        extents[axis] = output.strides[axis] == 0 ? 1 : work.shape[axis];
      }
      job& copy = copies.emplace_back(planned.arena());
      copy.shape = shape;
      copy.outputs.push_back(output);
      output = planned.add_temporary(temporary::reason::overlap, output.type,
                                     dense_like(shape, output.strides));
      copy.inputs.push_back(output);
      copy.buffer_count = 1;
      copy.program.push_back({instruction::kind::input, output.type, {0, -1, -1}, nullptr});
      copy.results.push_back(0);
    }
  }
  std::ranges::move(copies, std::back_inserter(planned.jobs));
}

}  // namespace ndcuda::detail
