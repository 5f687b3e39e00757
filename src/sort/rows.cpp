#include "sort/rows.hpp"

#include <utility>
#include <vector>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "graph/node.hpp"
#include "host/placement.hpp"
#include "memory/temporary.hpp"
#include "named/writes.hpp"
#include "ndcuda/error.hpp"
#include "ordering/submit.hpp"

namespace ndcuda::detail {
namespace {

bool is_in_rows(const array_ref& array, sort_axis axis) {
  const layout elements(array.shape, array.strides);
  return is_contiguous(axis ? with_axis_moved(elements, *axis, -1) : elements, order::row_major);
}

/// A temporary of this shape for which `is_in_rows` holds.
any_array temporary_rows(memory_kind where, int_span shape, dtype type, sort_axis axis) {
  if (!axis) return temporary_array(where, shape, type);
  any_array rows =
      temporary_array(where, with_axis_moved(dense_layout(shape), *axis, -1).extents(), type);
  rows.elements = with_axis_moved(rows.elements, -1, *axis);
  return rows;
}

std::uint64_t infinity_of(dtype type) {
  switch (type) {
    case dtype::float16:
      return 0x7c00;
    case dtype::bfloat16:
      return 0x7f80;
    case dtype::float32:
      return 0x7f80'0000;
    case dtype::float64:
      return 0x7ff0'0000'0000'0000;
    default:
      return 0;
  }
}

}  // namespace

key_format format_of(dtype type, bool is_descending) {
  const std::uint64_t top = std::uint64_t{1} << (8 * size_of(type) - 1);
  const bool is_unsigned = type == dtype::boolean || type == dtype::uint8 ||
                           type == dtype::uint16 || type == dtype::uint32 || type == dtype::uint64;
  return {.bytes = size_of(type),
          .sign = is_unsigned ? 0 : top,
          .infinity = infinity_of(type),
          .flip = is_descending ? top | (top - 1) : 0};
}

std::int64_t length_along(const char* operation, int_span shape, sort_axis axis) {
  return axis ? shape.begin()[checked_axis(operation, *axis, shape)] : element_count(shape);
}

void refuse_gpu_arrays(const char* operation) {
  throw cuda_error(text(operation,
                        ": ndcuda::sort was built without nvcc, so it takes only host and pinned "
                        "arrays; rebuild it with the CUDA Toolkit, or use nd::to_host"),
                   cudaErrorNotSupported);
}

sort_operand placed(sort_operand input) {
  if (input.where != memory_kind::managed) return input;
  // No longer managed, so that no later step can choose otherwise.
  const bool is_for_gpu = runs_on_gpu(place_value(*input.value, input.where));
  input.where = is_for_gpu ? memory_kind::device : memory_kind::host;
  return input;
}

any_array temporary_array(memory_kind where, int_span shape, dtype type) {
  const memory_kind kind = runs_on_gpu(where) ? memory_kind::device : memory_kind::host;
  const layout elements = dense_layout(shape);
  auto [owner, data] = allocate_temporary(kind, elements, type);
  return {std::move(owner), data, elements, type, kind};
}

any_array rows_of(const sort_operand& input, sort_axis axis) {
  if (runs_on_gpu(input.where) && !can_sort_on_gpu()) refuse_gpu_arrays(input.operation);
  const array_ref& own = input.elements;
  if (own.owner != nullptr && input.value->what == node::kind::array && is_in_rows(own, axis)) {
    return {*own.owner, own.data, {own.shape, own.strides}, own.type, input.where};
  }
  any_array rows = temporary_rows(input.where, own.shape, own.type, axis);
  const assignment packing = {rows.ref(), input.value};
  execute({&packing, 1}, input.where);
  return rows;
}

row_output::row_output(const array_ref& destination, sort_axis axis, memory_kind where)
    : destination_(destination), where_(where) {
  if (destination.owner != nullptr && !is_in_rows(destination, axis)) {
    staged_ = temporary_rows(where, destination.shape, destination.type, axis);
  }
}

void row_output::finish() const {
  if (!staged_.owner) return;
  const assignment unpacking = {destination_, array_node(staged_.ref())};
  execute({&unpacking, 1}, where_);
}

void run_ordered(const char* operation, memory_kind where, std::initializer_list<array_ref> reads,
                 std::initializer_list<array_ref> writes,
                 const std::function<void(cudaStream_t)>& work) {
  std::vector<storage_use> uses;
  for (const auto& [arrays, what] : {std::pair(reads, use::read), std::pair(writes, use::write)}) {
    for (const array_ref& array : arrays) {
      if (array.owner != nullptr && *array.owner) uses.push_back(use_of(array, what));
    }
  }
  for (const array_ref& array : writes) before_writing(array);
  if (runs_on_gpu(where)) {
    common_device shared(operation);
    for (const storage_use& each : uses) shared.add(each.memory);
    const device_guard on(shared.value());
    timeline& line = current_timeline(shared.value());
    submit(line, uses, [&] { work(line.handle()); });
    if (checks_each_launch() && !is_capturing()) {
      check_cuda(cudaStreamSynchronize(line.handle()), operation);
    }
  } else {
    run_now(uses, operation, [&] { work(nullptr); });
    counters.launches.add();
  }
}

}  // namespace ndcuda::detail
