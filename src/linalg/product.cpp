// Runs a matrix product: as a reduction, with one of our own kernels, or with cuBLAS.
#include <algorithm>
#include <complex>
#include <cstddef>
#include <utility>

#include "base/integers.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "graph/node.hpp"
#include "jit/compiler.hpp"
#include "jit/kernel_cache.hpp"
#include "layout/overlap.hpp"
#include "linalg/fused_product.hpp"
#include "linalg/gemm_plan.hpp"
#include "linalg/handles.hpp"
#include "linalg/shapes.hpp"
#include "linalg/small_plan.hpp"
#include "linalg/symmetric_product.hpp"
#include "linalg/thin_plan.hpp"
#include "memory/temporary.hpp"
#include "named/resolved_statement.hpp"
#include "ndcuda/detail/fold.hpp"
#include "ordering/submit.hpp"
#include "plan/tuning.hpp"
#include "profile/trace.hpp"
#include "recording/step_watch.hpp"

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
    note_use(*value);
    return held_array::of(ref_of(*value));
  }
  // A statement would store a reshaped expression, and then copy it.
  const bool is_reshaped = value->what == node::kind::staged && !value->inputs[0]->is_fold();
  const node_ptr& source = is_reshaped ? value->inputs[0] : value;
  held_array result = held_array::temporary(dense_layout(source->shape()), source->type);
  write_value(result.ref(), source);
  if (is_reshaped) {
    note_use(*value);
    result.data = result.at(value->elements.offset);
    result.elements = {value->shape(), value->elements.steps()};
  }
  return result;
}

std::pair<held_array, held_array> both_in_memory(const node_ptr& a, const node_ptr& b) {
  if (b->what == node::kind::array || !is_transpose_of(a, b)) return {in_memory(a), in_memory(b)};
  const held_array second = in_memory(b);
  note_use(*a);
  held_array first = second;
  first.elements = with_axes_swapped(second.elements, -2, -1);
  return {first, second};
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

/// One of this component's own kernels.
template <class Source>
kernel_launch own_kernel(const std::vector<std::uint64_t>& key, const Source& source,
                         std::int64_t blocks, int threads, int shared_bytes = 0) {
  const target* const pretended = current_tuning.pretended;
  const int architecture =
      pretended != nullptr ? as_ptx(pretended->architecture) : architecture_of(current_device());
  return {.kernel = find_kernel(key, architecture, source),
          .blocks = static_cast<unsigned>(blocks),
          .threads = static_cast<unsigned>(threads),
          .shared_bytes = static_cast<unsigned>(shared_bytes),
          .may_start_early = architecture >= 90};
}

template <class T, class Routine>
cublasStatus_t call_syrk(Routine syrk, cublasHandle_t handle, const gemm_plan& plan,
                         const held_array& a, const held_array& result) {
  const T one = 1;
  const T zero = 0;
  return syrk(handle, CUBLAS_FILL_MODE_LOWER, transposition(plan.left), plan.n, plan.k, &one,
              static_cast<const T*>(a.data), plan.left.leading, &zero, static_cast<T*>(result.data),
              plan.result_leading);
}

void run_symmetric(const char* operation, const gemm_plan& plan, const held_array& a,
                   const held_array& c) {
  const std::int64_t tiles = divide_up(plan.n, mirror_tile_side);
  // No other kernel's key is this short.
  const kernel_launch mirror = own_kernel(
      {static_cast<std::uint64_t>(c.type)}, [&] { return mirror_source(c.type); }, tiles * tiles,
      mirror_threads);
  const mirror_arguments matrix = {static_cast<char*>(c.data), plan.n, plan.result_leading};
  const blas_lease blas(operation);
  enqueue(
      [&](cudaStream_t stream) {
        cublasHandle_t handle = blas.on(stream);
        check_queued(c.type == dtype::float64 ? call_syrk<double>(cublasDsyrk, handle, plan, a, c)
                                              : call_syrk<float>(cublasSsyrk, handle, plan, a, c),
                     operation);
        mirror.run(stream, reinterpret_cast<const std::uint64_t*>(&matrix));
      },
      array_use{a.ref(), use::read}, array_use{c.ref(), use::write}, blas.written());
}

void run_plan(const char* operation, const gemm_plan& plan, const held_array& a,
              const held_array& b, const held_array& c, bool allows_tf32) {
  const bool uses_tf32 = allows_tf32 && !is_double_precision(a.type);
  if (a.data == b.data && !uses_tf32 && suits_one_triangle(plan, a.type))
    return run_symmetric(operation, plan, a, c);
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

small_plan small_plan_for(const held_array& a, const held_array& b, const held_array& c) {
  return plan_small_products(
      {{a.elements, b.elements, c.elements}, a.type, c.type, a.data, b.data, c.data});
}

void run_plan(const small_plan& plan, const held_array& a, const held_array& b,
              const held_array& c) {
  const kernel_launch launch = own_kernel(
      kernel_key(plan), [&] { return kernel_source(plan); }, plan.blocks, plan.form.threads,
      plan.shared_bytes);
  enqueue(
      [&](cudaStream_t stream) {
        launch.run(stream, reinterpret_cast<const std::uint64_t*>(&plan.arguments));
      },
      array_use{a.ref(), use::read}, array_use{b.ref(), use::read}, array_use{c.ref(), use::write});
}

void run_plan(thin_plan plan, const held_array& a, const held_array& b, held_array c) {
  const held_array& thin = plan.is_transposed ? b : a;
  const held_array& large = plan.is_transposed ? a : b;
  const std::int64_t shape[] = {plan.slices, plan.arguments.rows, plan.arguments.columns};
  const held_array partial_sums = held_array::temporary(dense_layout(shape), c.type);
  plan.arguments.thin = static_cast<const float*>(thin.data);
  plan.arguments.large = static_cast<const float*>(large.data);
  plan.arguments.partial_sums = static_cast<float*>(partial_sums.data);
  const kernel_launch launch = own_kernel(
      kernel_key(plan), [&] { return kernel_source(plan); }, plan.blocks, thin_threads,
      plan.shared_bytes());
  enqueue(
      [&](cudaStream_t stream) {
        launch.run(stream, reinterpret_cast<const std::uint64_t*>(&plan.arguments));
      },
      array_use{a.ref(), use::read}, array_use{b.ref(), use::read},
      array_use{partial_sums.ref(), use::write});

  if (plan.is_transposed) c.elements = with_axes_swapped(c.elements, -2, -1);
  c.elements = {c.elements.extents().last(2), c.elements.steps().last(2)};
  const std::int64_t slice_axis = 0;
  write_value(c.ref(), reduction_node("matmul", fold_loops<folds::sum<float>, float>::descriptor,
                                      {&slice_axis, 1}, false, array_node(partial_sums.ref())));
}

template <class Run>
void write_through_temporary(const held_array& result, const layout& packed, const Run& run) {
  const held_array temporary = held_array::temporary(packed, result.type);
  run(temporary);
  write_value(result.ref(), array_node(temporary.ref()));
}

/// Among one-pass products. Only a reduction reads expressions. For arrays, cuBLAS is slow on many
/// matrices or short sums, and the kernel for small matrices suits the shortest.
bool prefers_reduction(const node& a, const node& b, int_span result) {
  if (result.empty() || a.what != node::kind::array || b.what != node::kind::array) return true;
  const std::int64_t summed = a.shape().back();
  const std::int64_t matrices =
      std::max(element_count(batch_of(a.shape())), element_count(batch_of(b.shape())));
  return summed > 16 && (matrices >= 64 || (summed <= 1024 && element_count(result) >= 4096));
}

}  // namespace

void multiply(product_rule rule, const array_ref& destination, const node_ptr& a, const node_ptr& b,
              bool allows_tf32) {
  const char* const operation = call_name(rule);
  const trace_range traced(operation);
  traced.describe(destination.shape);
  if (element_count(destination.shape) == 0) return;
  const described_call call(rule, destination, a, b, allows_tf32);
  if (a->shape().back() == 0) {
    const scalar_bits zero{};
    return write_value(destination, scalar_node(destination.type, zero.data(), {}));
  }
  if (prefers_reduction(*a, *b, destination.shape) &&
      is_one_pass(rule, a->shape(), b->shape(), destination.shape))
    return write_value(destination, fused_product(a, b, destination.type));
  check_extents_fit(operation, a->shape());
  check_extents_fit(operation, b->shape());
  common_device shared(operation);
  for (const storage_ptr* memory : {destination.owner, &a->memory, &b->memory}) {
    shared.add(memory->get());
  }
  const device_guard on(shared.value());

  std::pair operands = both_in_memory(a, b);
  held_array& first = operands.first;
  held_array& second = operands.second;
  held_array result = held_array::of(destination);
  const product_layouts matrices =
      as_matrices(rule, first.elements, second.elements, result.elements);
  first.elements = matrices.a;
  second.elements = matrices.b;
  result.elements = matrices.c;
  const bool overlaps_a = may_overlap(result.bytes(), first.bytes());
  const bool overlaps_b = may_overlap(result.bytes(), second.bytes());
  if (has_small_products(matrices, first.type)) {
    const small_plan direct = small_plan_for(first, second, result);
    if ((!overlaps_a || direct.replaces_a) && (!overlaps_b || direct.replaces_b))
      return run_plan(direct, first, second, result);
    return write_through_temporary(
        result, dense_layout(matrices.c.extents()),
        [&](const held_array& c) { run_plan(small_plan_for(first, second, c), first, second, c); });
  }
  if (const auto thin = plan_thin_product(matrices, first.type))
    return run_plan(*thin, first, second, result);
  const gemm_plan plan = plan_gemm(matrices, overlaps_a || overlaps_b);
  if (plan.packed_a) first = packed_copy(first, *plan.packed_a);
  if (plan.packed_b) second = packed_copy(second, *plan.packed_b);
  if (!plan.packed_c) return run_plan(operation, plan, first, second, result, allows_tf32);
  write_through_temporary(result, *plan.packed_c, [&](const held_array& c) {
    run_plan(operation, plan, first, second, c, allows_tf32);
  });
}

}  // namespace ndcuda::detail::algebra
