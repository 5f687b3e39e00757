// Takes operands of any layout to dense rows and back, and runs jobs on those rows in order.
#pragma once

#include <functional>
#include <initializer_list>

#include "ndcuda/detail/any_array.hpp"
#include "ndcuda/detail/sorting.hpp"
#include "sort/jobs.hpp"

namespace ndcuda::detail {

key_format format_of(dtype type, bool is_descending = false);

/// The extent of an axis, or with none the number of elements.
std::int64_t length_along(const char* operation, int_span shape, sort_axis axis);

/// Throws the `cuda_error` of a library that was built without nvcc.
[[noreturn]] void refuse_gpu_arrays(const char* operation);

/// An uninitialised array for the processor that `where` belongs to.
any_array temporary_array(memory_kind where, int_span shape, dtype type);

/// The operand's elements with `axis` contiguous and the other axes in order. That is the operand
/// itself if its layout allows, and otherwise one statement computes them into a temporary.
any_array rows_of(const sort_operand& input, sort_axis axis);

/// Where to write a result as rows along `axis`. `finish` then puts them in place.
class row_output {
 public:
  /// A destination with no owner is not wanted, and has null `data`.
  row_output(const array_ref& destination, sort_axis axis, memory_kind where);

  array_ref ref() const { return staged_.owner ? staged_.ref() : destination_; }
  void* data() const { return ref().data; }
  void finish() const;

 private:
  array_ref destination_;
  memory_kind where_;
  any_array staged_;
};

/// The operand with the processor that a statement on it would get.
sort_operand placed(sort_operand input);

/// Calls `work` as a statement with these reads and writes: now on the CPU, with a null stream, or
/// to queue kernels on the current stream. Arrays with no owner are ignored.
void run_ordered(const char* operation, memory_kind where, std::initializer_list<array_ref> reads,
                 std::initializer_list<array_ref> writes,
                 const std::function<void(cudaStream_t)>& work);

/// Runs a job that needs no scratch memory, on the processor that `input` belongs to.
template <class Job>
void run_job(const sort_operand& input, const Job& job, std::initializer_list<array_ref> reads,
             const array_ref& written) {
  run_ordered(input.operation, input.where, reads, {written}, [&](cudaStream_t on) {
    if (runs_on_gpu(input.where)) return queue_gpu_job(job, on);
    run_cpu_job(job);
  });
}

}  // namespace ndcuda::detail
