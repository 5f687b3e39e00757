// Refuses the statements whose outputs collide, and finds the outputs that could change an input.
#include "graph/hazards.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "graph/fusion.hpp"
#include "graph/locators.hpp"
#include "graph/schedule.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "memory/storage.hpp"
#include "ndcuda/assign.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

bool is_in_memory(const array_ref& array) {
  return array.owner != nullptr && element_count(array.shape) != 0;
}

template <class Exempt>
bool may_read(const job& reader, const footprint& written, const Exempt& is_exempt) {
  return may_read_unlisted(reader, written) ||
         std::ranges::any_of(reader.addressed,
                             [&](const auto& each) { return may_touch(written, each); }) ||
         std::ranges::any_of(reader.inputs, [&](const job_operand& input) {
           return !is_exempt(input) && may_touch(written, input, reader.shape);
         });
}

}  // namespace

footprint footprint_of(const job_operand& array, int_span shape) {
  footprint result = {array.address(), size_of(array.type), shape, array.strides};
  if (array.moved) result.moves = moves_of(**array.moved.bytes);
  return result;
}

byte_range bytes_around(const footprint& array) {
  const offset_range reach = reach_of(array.shape, array.strides);
  offset_range bytes = {reach.lowest * array.item_size, (reach.highest + 1) * array.item_size};
  for (const moving_index& move : array.moves)
    (move.step < 0 ? bytes.lowest : bytes.highest) += (move.extent - 1) * move.step;
  const auto first = reinterpret_cast<std::uintptr_t>(array.first);
  return {first + static_cast<std::uintptr_t>(bytes.lowest),
          first + static_cast<std::uintptr_t>(bytes.highest)};
}

bool may_touch(const footprint& written, const job_operand& read, int_span shape) {
  if (read.what != job_operand::kind::array || read.memory == nullptr) return false;
  // Working out a displacement's moves takes far longer than this.
  if (read.moved && !read.memory->range().overlaps(bytes_around(written))) return false;
  return may_overlap(written, footprint_of(read, shape));
}

bool may_touch(const footprint& written, const addressed_operand& source) {
  return !source.is_fault_record() && may_touch(written, source.array, source.shape());
}

bool may_hold_index(const footprint& written, const job& reader) {
  const auto is_written = [&](const node& each) {
    return each.is_array() && may_overlap(written, footprint_of(ref_of(each)));
  };
  bool may_hold = false;
  for_each_displaced(reader, [&](const job_operand& operand, use) {
    const node& bytes = **operand.moved.bytes;
    may_hold = may_hold || (!bytes.reads.is_empty() && find_node(bytes, is_written) != nullptr);
  });
  return may_hold;
}

bool may_read_unlisted(const job& reader, const footprint& written) {
  return may_hold_index(written, reader) ||
         std::ranges::any_of(reader.textures, [&](const node* texture) {
           return may_overlap(written, footprint_of(ref_of(texture->texels())));
         });
}

bool is_in_place(int_span shape, const job_operand& input, const job_operand& output) {
  return input.data == output.data && input.moved == output.moved &&
         size_of(input.type) == size_of(output.type) &&
         same_strides(shape, input.strides, output.strides);
}

// A lone result depends on every element, and only the folds read an input that has several.
bool is_read_first(const job& work, const job_operand& input) {
  return work.what == job::kind::reduction && fastest_axis(work, input) >= 0 &&
         count_along(work.shape, ~work.folded_axes) == 1;
}

bool may_spoil(const job& writer, const job_operand& output, const job& reader) {
  const auto is_exempt = [&](const job_operand& input) {
    return &reader == &writer && is_in_place(writer.shape, input, output);
  };
  return output.memory != nullptr &&
         may_read(reader, footprint_of(output, writer.shape), is_exempt);
}

bool may_scatter_over(const job& writer, const job& reader) {
  return std::ranges::any_of(writer.addressed, [&](const addressed_operand& each) {
    return each.access() == use::write && may_read(reader, footprint_of(each.array, each.shape()),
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

void check_statement(std::span<const assignment> statement) {
  for (const assignment& part : statement) check_assignment(part);
  for (std::size_t second = 1; second < statement.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const array_ref& a = statement[first].destination;
      const array_ref& b = statement[second].destination;
      // Where only the indices can tell, either output's value may stay, as with `put`.
      if (displacement(a.displacement) != displacement(b.displacement)) continue;
      if (is_in_memory(a) && is_in_memory(b) && may_overlap(footprint_of(a), footprint_of(b))) {
        throw shape_error(text("assign: outputs ", first, " and ", second, ", of shapes ", a.shape,
                               " and ", b.shape, ", overlap"));
      }
    }
  }
}

}  // namespace ndcuda::detail
