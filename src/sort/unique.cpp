// Distinct elements, and distinct slices along an axis.
#include <array>
#include <limits>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/operators.hpp"
#include "ndcuda/reductions.hpp"
#include "profile/trace.hpp"
#include "sort/rows.hpp"

namespace ndcuda::detail {
namespace {

using result_maker = std::function<array_ref(std::int64_t)>;

/// It borrows from the array.
sort_operand operand_for(const any_array& array) {
  return {"unique", array.space, array_node(array.ref()), array.ref()};
}

template <std::size_t N, class Space>
auto integers_of(const any_array& array) {
  return access::make_view<ndview<std::int64_t, N, Space>>(
      array.owner, static_cast<std::int64_t*>(array.data), array.elements);
}

template <class Space>
void distinct_elements(const sort_operand& input, const result_maker& make_result) {
  const std::int64_t length = element_count(input.elements.shape);
  const any_array sorted = temporary_array(input.where, std::array{length}, input.elements.type);
  sort_into(input, std::nullopt, false, sorted.ref(), {});

  const any_array counts = temporary_array(
      input.where, std::array{divide_up(length, distinct_job::chunk)}, dtype::int64);
  distinct_job job = {format_of(sorted.type), length, sorted.data,
                      static_cast<std::int64_t*>(counts.data), nullptr};
  run_job(input, job, {sorted.ref()}, counts.ref());
  const auto sums = integers_of<1, Space>(counts);
  sums = cumsum(sums, 0);
  const array_ref result = make_result(view(sums, -1).item());
  job.output = result.data;
  run_job(input, job, {sorted.ref(), counts.ref()}, result);
}

/// Gives each column of a matrix one key that orders it among the others. Each round replaces the
/// elements by their ranks within their rows, and joins each two rows of ranks into one.
template <class Space>
any_array column_keys(any_array keys) {
  const std::int64_t columns = keys.elements.shape[1];
  for (std::int64_t rows = keys.elements.shape[0]; rows > 1; rows = divide_up(rows, 2)) {
    const any_array sorted = temporary_array(keys.space, keys.elements.extents(), keys.type);
    const any_array ranks = temporary_array(keys.space, keys.elements.extents(), dtype::int64);
    sort_into(operand_for(keys), 1, false, sorted.ref(), {});
    search_into(operand_for(sorted), operand_for(keys), 1, false, ranks.ref());

    keys = temporary_array(keys.space, std::array{divide_up(rows, 2), columns}, dtype::uint64);
    const auto from = integers_of<2, Space>(ranks);
    const auto to = integers_of<2, Space>(keys);
    view(to, range(0, rows / 2)) =
        view(from, range(0, rows - 1, 2)) * columns + view(from, range(1, rows, 2));
    if (rows % 2 == 1) view(to, -1) = view(from, -1);
  }
  return keys;
}

/// Picks the columns at `indices` from dense rows of `length` elements.
void gather_columns(const any_array& rows, std::int64_t length, const any_array& indices,
                    const array_ref& output) {
  const gather_job job = {.format = format_of(rows.type),
                          .rows = element_count(rows.elements.extents()) / length,
                          .length = length,
                          .count = element_count(indices.elements.extents()),
                          .input = rows.data,
                          .indices = static_cast<const std::int64_t*>(indices.data),
                          .output = output.data};
  run_job(operand_for(rows), job, {rows.ref(), indices.ref()}, output);
}

template <class Space>
void distinct_slices(const sort_operand& input, std::int64_t axis, std::int64_t length,
                     const result_maker& make_result) {
  any_array rows = rows_of(input, axis);
  rows.elements = dense_layout(std::array{element_count(input.elements.shape) / length, length});
  const any_array keys = column_keys<Space>(rows);
  const any_array sorted = temporary_array(input.where, std::array{length}, keys.type);
  const any_array order = temporary_array(input.where, std::array{length}, dtype::int64);
  sort_into(operand_for(keys), std::nullopt, false, sorted.ref(), order.ref());

  any_array distinct;
  distinct_elements<Space>(operand_for(sorted), [&](std::int64_t count) {
    distinct = temporary_array(input.where, std::array{count}, keys.type);
    return distinct.ref();
  });
  const any_array starts = temporary_array(input.where, distinct.elements.extents(), dtype::int64);
  const any_array firsts = temporary_array(input.where, distinct.elements.extents(), dtype::int64);
  search_into(operand_for(sorted), operand_for(distinct), std::nullopt, false, starts.ref());
  gather_columns(order, length, starts, firsts.ref());

  const row_output result(make_result(distinct.elements.shape[0]), axis, input.where);
  gather_columns(rows, length, firsts, result.ref());
  result.finish();
}

}  // namespace

void find_unique(const sort_operand& given, sort_axis axis, const result_maker& make_result) {
  const sort_operand input = placed(given);
  const trace_range traced(input.operation);
  traced.describe(input.elements.shape);
  const bool is_on_gpu = runs_on_gpu(input.where);
  if (is_on_gpu) refuse_in_capture("unique", "waits for the GPU to learn the result's length");
  const int_span shape = input.elements.shape;
  const std::int64_t length = length_along("unique", shape, axis);
  if (element_count(shape) == 0) {
    make_result(length == 0 ? 0 : 1);  // empty slices are all equal
  } else if (!axis) {
    (is_on_gpu ? distinct_elements<space::device> : distinct_elements<space::host>)(input,
                                                                                    make_result);
  } else if (length > std::numeric_limits<std::uint32_t>::max() && element_count(shape) > length) {
    throw shape_error(
        text("unique: axis ", *axis, " of shape ", shape, " has 2^32 slices or more"));
  } else {
    (is_on_gpu ? distinct_slices<space::device>
               : distinct_slices<space::host>)(input, *axis, length, make_result);
  }
}

}  // namespace ndcuda::detail
