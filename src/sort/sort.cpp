// Turns each public function into jobs on dense rows.
#include <array>
#include <limits>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/trace.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/reductions.hpp"
#include "sort/rows.hpp"

namespace ndcuda::detail {
namespace {

std::int64_t length_along(const char* operation, int_span shape, sort_axis axis) {
  return axis ? shape.begin()[checked_axis(operation, *axis, shape)] : element_count(shape);
}

/// Radix sort takes the same time for each element whatever the length, but has launches of its own
/// for each row. Merging takes a pass for each doubling, over only the elements that are kept.
bool prefers_radix(const sort_job& job) {
  constexpr std::int64_t one_long_row = std::int64_t{1} << 16;
  constexpr std::int64_t many_long_rows = std::int64_t{1} << 21;
  if (job.indices != nullptr && job.length > std::numeric_limits<std::uint32_t>::max())
    return false;
  return job.length >= (job.rows == 1 ? one_long_row : many_long_rows) &&
         job.kept > job.length / 1024;
}

void sort_on_gpu(const char* operation, const sort_job& job, const array_ref& input,
                 const array_ref& values, const array_ref& indices) {
  const auto queue = prefers_radix(job) ? queue_radix_sort : queue_merge_sort;
  scratch_parts measured;
  queue(job, measured, nullptr);
  any_array block;
  if (measured.bytes() > 0) {
    block = temporary_array(memory_kind::device, std::array{measured.bytes()}, dtype::uint8);
  }
  run_ordered(operation, memory_kind::device, {input}, {values, indices, block.ref()},
              [&](cudaStream_t on) {
                scratch_parts scratch = scratch_parts::within(block.data);
                queue(job, scratch, on);
              });
}

template <class Job>
void run_job(const sort_operand& input, const Job& job, std::initializer_list<array_ref> reads,
             const array_ref& written) {
  run_ordered(input.operation, input.where, reads, {written}, [&](cudaStream_t on) {
    if (runs_on_gpu(input.where)) return queue_gpu_job(job, on);
    run_cpu_job(job);
  });
}

/// Replaces counts by their running sums, and waits for the last.
template <class Space>
std::int64_t accumulate_counts(const any_array& counts) {
  const auto each = access::make_view<ndview<std::int64_t, 1, Space>>(
      counts.owner, static_cast<std::int64_t*>(counts.data), counts.elements);
  each = cumsum(each, 0);
  return view(each, -1).item();
}

}  // namespace

void sort_into(const sort_operand& input, sort_axis axis, bool is_descending,
               const array_ref& values, const array_ref& indices) {
  const trace_range traced(input.operation);
  const int_span result = (values.owner != nullptr ? values : indices).shape;
  if (element_count(result) == 0) return;
  const any_array rows = rows_of(input, axis);
  const row_output sorted(values, axis, input.where);
  const row_output positions(indices, axis, input.where);
  const std::int64_t kept = length_along(input.operation, result, axis);
  const sort_job job = {.format = format_of(rows.type, is_descending),
                        .rows = element_count(result) / kept,
                        .length = length_along(input.operation, input.elements.shape, axis),
                        .kept = kept,
                        .input = rows.data,
                        .values = sorted.data(),
                        .indices = static_cast<std::int64_t*>(positions.data())};
  if (runs_on_gpu(input.where)) {
    sort_on_gpu(input.operation, job, rows.ref(), sorted.ref(), positions.ref());
  } else {
    run_ordered(input.operation, input.where, {rows.ref()}, {sorted.ref(), positions.ref()},
                [&](cudaStream_t) { run_cpu_job(job); });
  }
  sorted.finish();
  positions.finish();
}

int check_topk(int_span shape, std::int64_t k, std::int64_t axis) {
  const int along = checked_axis("topk", axis, shape);
  if (k < 0 || k > shape.begin()[along]) {
    throw index_error(text("topk: k is ", k, ", but must be from 0 to ", shape.begin()[along],
                           " along axis ", axis, " of shape ", shape));
  }
  return along;
}

void find_unique(const sort_operand& input,
                 const std::function<array_ref(std::int64_t)>& make_result) {
  const bool is_on_gpu = runs_on_gpu(input.where);
  if (is_on_gpu) refuse_in_capture("unique", "waits for the GPU to learn the result's length");
  const std::int64_t length = element_count(input.elements.shape);
  if (length == 0) {
    make_result(0);
    return;
  }
  const any_array sorted = temporary_array(input.where, std::array{length}, input.elements.type);
  sort_into(input, std::nullopt, false, sorted.ref(), {});

  const any_array counts = temporary_array(
      input.where, std::array{divide_up(length, distinct_job::chunk)}, dtype::int64);
  distinct_job job = {format_of(sorted.type), length, sorted.data,
                      static_cast<std::int64_t*>(counts.data), nullptr};
  run_job(input, job, {sorted.ref()}, counts.ref());
  const array_ref result = make_result(is_on_gpu ? accumulate_counts<space::device>(counts)
                                                 : accumulate_counts<space::host>(counts));
  job.output = result.data;
  run_job(input, job, {sorted.ref(), counts.ref()}, result);
}

void check_searchsorted(int_span sorted, int_span values, std::int64_t axis) {
  const auto along = static_cast<std::size_t>(checked_axis("searchsorted", axis, sorted));
  for (std::size_t other = 0; other < sorted.size(); ++other) {
    if (other == along || sorted[other] == values[other]) continue;
    throw shape_error(text("searchsorted: the sorted shape ", sorted, " and the values' shape ",
                           values, " may differ only along axis ", axis));
  }
}

void search_into(const sort_operand& sorted, const sort_operand& values, sort_axis axis,
                 bool is_right, const array_ref& positions) {
  const trace_range traced(sorted.operation);
  if (element_count(positions.shape) == 0) return;
  const any_array rows = rows_of(sorted, axis);
  const any_array sought = rows_of(values, axis);
  const row_output found(positions, axis, sorted.where);
  const std::int64_t count = length_along(sorted.operation, positions.shape, axis);
  const search_job job = {.format = format_of(rows.type),
                          .rows = element_count(positions.shape) / count,
                          .length = length_along(sorted.operation, sorted.elements.shape, axis),
                          .count = count,
                          .is_right = is_right,
                          .sorted = rows.data,
                          .values = sought.data,
                          .positions = static_cast<std::int64_t*>(found.data())};
  run_job(sorted, job, {rows.ref(), sought.ref()}, found.ref());
  found.finish();
}

}  // namespace ndcuda::detail
