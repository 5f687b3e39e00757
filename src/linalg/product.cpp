// Runs a matrix product: evaluates or packs what cuBLAS cannot read, and makes the planned calls.
#include <complex>
#include <cstddef>
#include <utility>

#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/trace.hpp"
#include "graph/node.hpp"
#include "layout/overlap.hpp"
#include "linalg/gemm_plan.hpp"
#include "linalg/handles.hpp"
#include "linalg/shapes.hpp"
#include "memory/submit.hpp"
#include "memory/temporary.hpp"

namespace ndcuda::detail::algebra {
namespace {

/// An array with its type erased, which owns its handle and layout.
struct held_array {
  storage_ptr owner;
  void* data;
  dtype type;
  layout elements;

  static held_array of(const array_ref& array) {
    return {*array.owner, array.data, array.type, {array.shape, array.strides}};
  }

  static held_array temporary(const layout& elements, dtype type) {
    auto [owner, data] = allocate_temporary(memory_kind::device, elements, type);
    return {std::move(owner), data, type, elements};
  }

  array_ref ref() const { return {&owner, data, type, elements.extents(), elements.steps()}; }
  footprint bytes() const { return {data, size_of(type), elements.extents(), elements.strides}; }
  void* at(std::int64_t offset) const {
    return static_cast<std::byte*>(data) + offset * size_of(type);
  }
};

void write_value(const array_ref& destination, node_ptr value) {
  const assignment statement = {destination, std::move(value)};
  execute({&statement, 1}, memory_kind::device);
}

held_array in_memory(const node_ptr& value) {
  if (value->what == node::kind::array) {
    check_fresh(*value);
    return held_array::of(ref_of(*value));
  }
  held_array result = held_array::temporary(dense_layout(value->shape()), value->type);
  write_value(result.ref(), value);
  return result;
}

held_array packed_copy(held_array source, const layout& packed) {
  source.elements = without_repeats(source.elements);
  held_array copy = held_array::temporary(without_repeats(packed), source.type);
  write_value(copy.ref(), array_node(source.ref()));
  return copy;
}

bool is_double_precision(dtype type) { return type == dtype::float64 || type == dtype::complex128; }

cublasComputeType_t compute_type(dtype operands, bool allows_tf32) {
  if (is_double_precision(operands)) return CUBLAS_COMPUTE_64F;
  return allows_tf32 && size_of(operands) > 2 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasOperation_t transposition(const gemm_matrix& matrix) {
  return matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

cublasStatus_t call_gemm(cublasHandle_t handle, const gemm_plan& plan, const held_array& left,
                         const held_array& right, const held_array& result, gemm_offsets at,
                         cublasComputeType_t compute) {
  // A real call reads only the first part of each.
  alignas(16) static constexpr std::complex<float> float_one = 1;
  alignas(16) static constexpr std::complex<double> double_one = 1;
  alignas(16) static constexpr std::complex<double> zero = 0;
  const void* one = &float_one;
  if (is_double_precision(left.type)) one = &double_one;
  const cudaDataType type = cuda_type(left.type);
  if (plan.batch.extent == 1) {
    return cublasGemmEx(handle, transposition(plan.left), transposition(plan.right), plan.m, plan.n,
                        plan.k, one, left.at(at.left), type, plan.left.leading, right.at(at.right),
                        type, plan.right.leading, &zero, result.at(at.result),
                        cuda_type(result.type), plan.result_leading, compute, CUBLAS_GEMM_DEFAULT);
  }
  const auto& [count, step] = plan.batch;
  return cublasGemmStridedBatchedEx(
      handle, transposition(plan.left), transposition(plan.right), plan.m, plan.n, plan.k, one,
      left.at(at.left), type, plan.left.leading, step.left, right.at(at.right), type,
      plan.right.leading, step.right, &zero, result.at(at.result), cuda_type(result.type),
      plan.result_leading, step.result, static_cast<int>(count), compute, CUBLAS_GEMM_DEFAULT);
}

void run_plan(const char* operation, const gemm_plan& plan, const held_array& a,
              const held_array& b, const held_array& c, bool allows_tf32) {
  const blas_lease blas(operation);
  enqueue(
      [&](cudaStream_t stream) {
        cublasHandle_t handle = blas.on(stream);
        for_each_gemm(plan, [&](gemm_offsets at) {
          check_queued(
              call_gemm(handle, plan, plan.swaps_operands ? b : a, plan.swaps_operands ? a : b, c,
                        at, compute_type(a.type, allows_tf32)),
              operation);
        });
        if (checks_each_launch() && !is_capturing()) {
          check_cuda(cudaStreamSynchronize(stream), operation);
        }
      },
      array_use{a.ref(), use::read}, array_use{b.ref(), use::read}, array_use{c.ref(), use::write},
      blas.written());
}

}  // namespace

void multiply(product_rule rule, const array_ref& destination, const node_ptr& a, const node_ptr& b,
              bool allows_tf32) {
  const char* const operation = call_name(rule);
  const trace_range traced(operation);
  if (element_count(destination.shape) == 0) return;
  if (a->shape().back() == 0) {
    const scalar_bits zero{};
    return write_value(destination, scalar_node(destination.type, zero.data(), {}));
  }
  check_extents_fit(operation, a->shape());
  check_extents_fit(operation, b->shape());
  common_device shared(operation);
  for (const storage_ptr* memory : {destination.owner, &a->memory, &b->memory}) {
    shared.add(memory->get());
  }
  const device_guard on(shared.value());

  held_array first = in_memory(a);
  held_array second = in_memory(b);
  held_array result = held_array::of(destination);
  const product_layouts matrices =
      as_matrices(rule, first.elements, second.elements, result.elements);
  first.elements = matrices.a;
  second.elements = matrices.b;
  result.elements = matrices.c;
  const gemm_plan plan = plan_gemm(matrices, may_overlap(result.bytes(), first.bytes()) ||
                                                 may_overlap(result.bytes(), second.bytes()));
  if (plan.packed_a) first = packed_copy(first, *plan.packed_a);
  if (plan.packed_b) second = packed_copy(second, *plan.packed_b);
  if (!plan.packed_c) return run_plan(operation, plan, first, second, result, allows_tf32);
  const held_array staged = held_array::temporary(*plan.packed_c, result.type);
  run_plan(operation, plan, first, second, staged, allows_tf32);
  write_value(result.ref(), array_node(staged.ref()));
}

}  // namespace ndcuda::detail::algebra
