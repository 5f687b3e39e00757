// Turns sorts and searches into jobs on dense rows.
#include <array>

#include "base/text.hpp"
#include "ndcuda/error.hpp"
#include "profile/trace.hpp"
#include "recording/step_watch.hpp"
#include "sort/rows.hpp"

namespace ndcuda::detail {
namespace {

void sort_on_gpu(const char* operation, const sort_job& job, const array_ref& input,
                 const array_ref& values, const array_ref& indices) {
  scratch_parts measured;
  queue_sort(job, measured, nullptr);
  any_array block;
  if (measured.bytes() > 0) {
    block = temporary_array(memory_kind::device, std::array{measured.bytes()}, dtype::uint8);
  }
  run_ordered(operation, memory_kind::device, {input}, {values, indices, block.ref()},
              [&](cudaStream_t on) {
                scratch_parts scratch = scratch_parts::within(block.data);
                queue_sort(job, scratch, on);
              });
}

}  // namespace

void sort_into(const sort_operand& given, sort_axis axis, bool is_descending,
               const array_ref& values, const array_ref& indices) {
  const sort_operand input = placed(given);
  const trace_range traced(input.operation);
  traced.describe(input.elements.shape);
  const int_span result = (values.owner != nullptr ? values : indices).shape;
  if (element_count(result) == 0) return;
  const described_call call(input.value, axis.has_value(), axis.value_or(0), is_descending, values,
                            indices);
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

sort_axis searched_axis(int_span sorted, int_span values, std::int64_t axis) {
  const auto along = static_cast<std::size_t>(checked_axis("searchsorted", axis, sorted));
  if (sorted.size() == 1) return std::nullopt;
  if (sorted.size() != values.size()) {
    throw shape_error(text("searchsorted: the sorted shape ", sorted,
                           " must be a vector's, or have the rank of the values' shape ", values));
  }
  for (std::size_t other = 0; other < sorted.size(); ++other) {
    if (other == along || sorted[other] == values[other]) continue;
    throw shape_error(text("searchsorted: the sorted shape ", sorted, " and the values' shape ",
                           values, " may differ only along axis ", axis));
  }
  return axis;
}

void search_into(const sort_operand& sorted, const sort_operand& values, sort_axis axis,
                 bool is_right, const array_ref& positions) {
  const trace_range traced(sorted.operation);
  traced.describe(positions.shape);
  if (element_count(positions.shape) == 0) return;
  const described_call call(sorted.value, values.value, axis.has_value(), axis.value_or(0),
                            is_right, positions);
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
