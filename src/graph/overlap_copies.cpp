// Where an output could change inputs before they are read, copies whichever is smaller: those
// inputs before the statement, or the output after it.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "base/bounded_vector.hpp"
#include "graph/hazards.hpp"
#include "graph/schedule.hpp"
#include "layout/strides.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

/// The elements that an operand stands for, each once and with the slowest axis first.
struct copied_elements {
  double bytes() const {
    return static_cast<double>(element_count(shape.extents())) * size_of(array.type);
  }

  bool operator==(const copied_elements& other) const {
    return std::ranges::equal(shape.extents(), other.shape.extents()) &&
           is_in_place(shape.extents(), array, other.array) && array.type == other.array.type;
  }

  job_operand array;  ///< Its strides are over `shape`.
  layout shape;
};

copied_elements elements_of(const job_operand& operand, int_span shape) {
  bounded_vector<int, max_rank> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (operand.strides[axis] != 0) axes.push_back(axis);
  }
  std::ranges::sort(axes, {},
                    [&](int axis) { return std::pair(-std::abs(operand.strides[axis]), axis); });
  copied_elements result = {operand, {}};
  for (const int axis : axes) {
    result.array.strides[result.shape.rank] = operand.strides[axis];
    result.shape.append(item(shape, axis), 0);
  }
  return result;
}

/// The program computes the offsets into a source, so its copy must keep the gaps too.
copied_elements span_of(const addressed_operand& source) {
  const offset_range reach = reach_of(source.shape(), source.array.strides);
  const std::int64_t length = reach.highest - reach.lowest + 1;
  job_operand whole = source.array;
  whole.data += reach.lowest * size_of(whole.type);
  whole.strides[0] = length > 1 ? 1 : 0;
  return elements_of(whole, {&length, 1});
}

/// A packed copy of `elements_of(operand, shape)`, as seen from the operand's job.
job_operand in_place_of(const job_operand& operand, int_span shape, job_operand copy) {
  layout distinct(shape, {operand.strides, shape.size()});
  for (int axis = 0; axis < distinct.rank; ++axis) {
    if (operand.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  broadcast_strides(dense_like(distinct.extents(), operand.strides), shape, copy.strides);
  return copy;
}

void count_buffers(job& work) {
  work.buffer_count = 0;
  for (std::size_t i = 0; i < work.inputs.size(); ++i) {
    if (is_new_buffer(work.shape, std::span(work.inputs).first(i), work.inputs[i]))
      ++work.buffer_count;
  }
}

/// Copies of one shape share a job.
void add_copy(list<job>& jobs, int_span shape, const job_operand& to, const job_operand& from) {
  auto copy = std::ranges::find_if(jobs, [&](const job& each) {
    return std::ranges::equal(each.shape, shape) && std::ssize(each.outputs) < max_outputs;
  });
  if (copy == jobs.end()) {
    std::pmr::polymorphic_allocator<> arena = jobs.get_allocator();
    auto* const extents = arena.allocate_object<std::int64_t>(shape.size());
    std::ranges::copy(shape, extents);
    copy = jobs.emplace(copy, arena.resource());
    copy->shape = {extents, shape.size()};
  }
  const auto number = static_cast<int>(copy->inputs.size());
  copy->inputs.push_back(from);
  copy->outputs.push_back(to);
  copy->program.push_back({instruction::kind::input, to.type, {number, -1, -1}, nullptr});
  copy->results.push_back(number);
  count_buffers(*copy);
}

void check_indices_outlast_copies(std::span<const job> copies) {
  for (; !copies.empty(); copies = copies.subspan(1)) {
    for (const job_operand& output : copies[0].outputs) {
      const footprint written = footprint_of(output, copies[0].shape);
      if (std::ranges::any_of(copies,
                              [&](const job& each) { return may_hold_index(written, each); })) {
        throw shape_error(
            "assign: outputs may overlap each other's indices: pass those through nd::eval");
      }
    }
  }
}

class overlap_remover {
 public:
  explicit overlap_remover(schedule& planned)
      : planned_(planned),
        spoiled_(planned.arena()),
        reads_(planned.arena()),
        before_(planned.arena()),
        after_(planned.arena()),
        last_(planned.arena()) {}

  void run() {
    list<job>& jobs = planned_.jobs;
    for (auto writer = jobs.begin(); writer != jobs.end(); ++writer) {
      for (job_operand& output : writer->outputs) {
        if (output.memory != nullptr) separate(output, {writer, jobs.end()});
      }
    }
    jobs.insert(jobs.begin(), std::make_move_iterator(before_.begin()),
                std::make_move_iterator(before_.end()));
    std::ranges::move(after_, std::back_inserter(jobs));
    check_indices_outlast_copies(last_);
    std::ranges::move(last_, std::back_inserter(jobs));
  }

 private:
  struct spoiled_read {
    job* reader;
    job_operand* operand;
    bool is_by_offset;
    std::int64_t elements;  ///< Their place in `spoiled_`.
  };

  /// The output is the first job's.
  void separate(job_operand& output, std::span<job> jobs) {
    const footprint bytes = footprint_of(output, jobs[0].shape);
    // Copies at the end of the statement may need an index too.
    const auto needs_it = [&](const job& each) { return may_hold_index(bytes, each); };
    const bool holds_index = std::ranges::any_of(planned_.jobs, needs_it) ||
                             std::ranges::any_of(after_, needs_it) ||
                             std::ranges::any_of(last_, needs_it);
    const bool can_copy_reads = !holds_index && find_reads(output, bytes, jobs);
    if (can_copy_reads && reads_.empty()) return;
    double read_bytes = 0;
    for (const copied_elements& each : spoiled_) read_bytes += each.bytes();
    const copied_elements written = elements_of(output, jobs[0].shape);
    if (can_copy_reads && read_bytes < written.bytes()) return copy_reads();
    const job_operand copy = temporary_for(written);
    add_copy(holds_index ? last_ : after_, written.shape.extents(), written.array, copy);
    output = in_place_of(output, jobs[0].shape, copy);
  }

  /// Gives false if copies cannot stand in for all that the output spoils.
  bool find_reads(const job_operand& output, const footprint& written, std::span<job> jobs) {
    spoiled_.clear();
    reads_.clear();
    for (job& reader : jobs) {
      if (may_read_unlisted(reader, written)) return false;
      int buffers = reader.buffer_count;
      for (job_operand& input : reader.inputs) {
        const bool is_safe = &reader == jobs.data() && (is_in_place(reader.shape, input, output) ||
                                                        is_read_first(reader, input));
        if (is_safe) continue;
        if (!may_touch(written, input, reader.shape)) continue;
        if (++buffers > max_buffers) return false;
        reads_.push_back({&reader, &input, false, place_of(elements_of(input, reader.shape))});
      }
      for (addressed_operand& source : reader.addressed) {
        if (may_touch(written, source))
          reads_.push_back({&reader, &source.array, true, place_of(span_of(source))});
      }
    }
    return true;
  }

  std::int64_t place_of(const copied_elements& elements) {
    const auto place = std::ranges::find(spoiled_, elements) - spoiled_.begin();
    if (place == std::ssize(spoiled_)) spoiled_.push_back(elements);
    return place;
  }

  job_operand temporary_for(const copied_elements& elements) {
    return planned_.add_temporary(temporary::reason::overlap, elements.array.type,
                                  dense_layout(elements.shape.extents()));
  }

  void copy_reads() {
    list<job_operand> copies(planned_.arena());
    for (const copied_elements& each : spoiled_) {
      copies.push_back(temporary_for(each));
      add_copy(before_, each.shape.extents(), copies.back(), each.array);
    }
    for (const auto& [reader, operand, is_by_offset, elements] : reads_) {
      job_operand copy = item(copies, elements);
      if (is_by_offset) {
        std::ranges::copy(operand->strides, copy.strides);
        copy.offset = (operand->data - item(spoiled_, elements).array.data) / size_of(copy.type);
        *operand = copy;
      } else {
        *operand = in_place_of(*operand, reader->shape, copy);
        count_buffers(*reader);
      }
    }
  }

  schedule& planned_;
  list<copied_elements> spoiled_;
  list<spoiled_read> reads_;
  list<job> before_;
  list<job> after_;
  list<job> last_;  // the copies to outputs that hold indices
};

}  // namespace

void copy_overlapping_operands(schedule& planned) { overlap_remover(planned).run(); }

}  // namespace ndcuda::detail
