#include "linalg/gemm_plan.hpp"

#include <algorithm>
#include <utility>

#include "linalg/shapes.hpp"

namespace ndcuda::detail::algebra {
namespace {

using batch_axes = bounded_vector<batch_axis, max_rank>;

struct strided_matrix {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_step;
  std::int64_t column_step;

  strided_matrix flipped() const { return {columns, rows, column_step, row_step}; }

  /// The leading dimension, if it is column-major. Strides of extent-1 axes mean nothing.
  std::optional<int> leading() const {
    const std::int64_t step = columns == 1 ? rows : column_step;
    if ((rows > 1 && row_step != 1) || step < rows || step > max_blas_extent) return std::nullopt;
    return static_cast<int>(step);
  }

  std::optional<gemm_matrix> for_gemm() const {
    const std::optional<int> plain = leading();
    const std::optional<int> turned = flipped().leading();
    // A vector may be either. As one column it has a unit stride, which is quicker.
    if (plain && (rows > 1 || !turned)) return gemm_matrix{false, *plain};
    if (turned) return gemm_matrix{true, *turned};
    return std::nullopt;
  }
};

strided_matrix last_two_axes(const layout& matrices) {
  const int row = matrices.rank - 2;
  return {matrices.shape[row], matrices.shape[row + 1], matrices.strides[row],
          matrices.strides[row + 1]};
}

bool suits_gemm(const layout& matrices) {
  for (int axis = 0; axis < matrices.rank - 2; ++axis) {
    if (matrices.shape[axis] > 1 && matrices.strides[axis] < 0) return false;
  }
  return last_two_axes(matrices).for_gemm().has_value();
}

/// Row-major, with each repeated matrix stored once.
layout packed_matrices(const layout& matrices) {
  return broadcast_to(dense_layout(without_repeats(matrices).extents()), matrices.extents());
}

struct batched_product {
  strided_matrix left;
  strided_matrix right;
  strided_matrix result;
  batch_axes axes;  // the result's fastest first
  bool is_swapped = false;

  batched_product(const layout& a, const layout& b, const layout& c)
      : left(last_two_axes(a)), right(last_two_axes(b)), result(last_two_axes(c)) {
    for (int axis = 0; axis < c.rank - 2; ++axis) {
      if (c.shape[axis] == 1) continue;
      const batch_axis added = {c.shape[axis], {a.strides[axis], b.strides[axis], c.strides[axis]}};
      batch_axis* const place = std::ranges::find_if(
          axes, [&](const batch_axis& known) { return known.step.result > added.step.result; });
      axes.push_back(added);
      std::rotate(place, axes.end() - 1, axes.end());
    }
  }

  void swap_operands() {
    left = std::exchange(right, left.flipped()).flipped();
    result = result.flipped();
    for (batch_axis& axis : axes) std::swap(axis.step.left, axis.step.right);
    is_swapped = !is_swapped;
  }

  /// Matrices that lie one below another and share `right` are one taller matrix, which is quicker.
  void stack_rows() {
    batch_axes rest;
    for (const batch_axis& axis : axes) {
      const auto taller_left = stacked(left, axis.extent, axis.step.left);
      const auto taller_result = stacked(result, axis.extent, axis.step.result);
      if (axis.step.right == 0 && taller_left && taller_result) {
        left = *taller_left;
        result = *taller_result;
      } else {
        rest.push_back(axis);
      }
    }
    axes = rest;
  }

  static std::optional<strided_matrix> stacked(strided_matrix matrix, std::int64_t count,
                                               std::int64_t step) {
    if (matrix.rows == 1) matrix.row_step = step;
    if (step != matrix.rows * matrix.row_step) return std::nullopt;
    matrix.rows *= count;
    if (matrix.rows > max_blas_extent || !matrix.for_gemm()) return std::nullopt;
    return matrix;
  }
};

bool continues(const batch_axis& inner, const batch_axis& outer) {
  const auto& [extent, step] = inner;
  return extent * outer.extent <= max_blas_extent &&
         outer.step == gemm_offsets{extent * step.left, extent * step.right, extent * step.result};
}

batch_axes merged(const batch_axes& axes) {
  batch_axes result;
  for (const batch_axis& axis : axes) {
    if (!result.empty() && continues(result.back(), axis)) {
      result.back().extent *= axis.extent;
    } else {
      result.push_back(axis);
    }
  }
  return result;
}

layout with_batch_of(const layout& result, const layout& operand) {
  layout wanted = result;
  std::copy_n(operand.shape + operand.rank - 2, 2, wanted.shape + wanted.rank - 2);
  return broadcast_to(operand, wanted.extents());
}

}  // namespace

product_layouts as_matrices(product_rule rule, layout a, layout b, layout c) {
  if (rule == product_rule::dot && a.rank > 1) {
    // Every matrix of a meets every matrix of b.
    if (b.rank > 2) c = with_axis_moved(c, a.rank - 2, c.rank - 2);
    for (int added = 2; added < b.rank; ++added) a = expanded(a, a.rank - 2);
  }
  if (b.rank == 1) {
    b = expanded(b, 1);
    c = expanded(c, c.rank);
  }
  if (a.rank == 1) {
    a = expanded(a, 0);
    c = expanded(c, c.rank - 1);
  }
  return {with_batch_of(c, a), with_batch_of(c, b), c};
}

layout without_repeats(layout matrices) {
  for (int axis = 0; axis < matrices.rank - 2; ++axis) {
    if (matrices.strides[axis] == 0) matrices.shape[axis] = 1;
  }
  return matrices;
}

gemm_plan plan_gemm(const product_layouts& given, bool c_overlaps_an_operand) {
  gemm_plan plan;
  if (!suits_gemm(given.a)) plan.packed_a = packed_matrices(given.a);
  if (!suits_gemm(given.b)) plan.packed_b = packed_matrices(given.b);
  if (!suits_gemm(given.c) || c_overlaps_an_operand) plan.packed_c = packed_matrices(given.c);

  batched_product product(plan.packed_a.value_or(given.a), plan.packed_b.value_or(given.b),
                          plan.packed_c.value_or(given.c));
  product.stack_rows();
  product.swap_operands();
  product.stack_rows();
  // gemm cannot transpose its result.
  if (product.result.for_gemm()->is_transposed) product.swap_operands();

  plan.swaps_operands = product.is_swapped;
  plan.m = static_cast<int>(product.result.rows);
  plan.n = static_cast<int>(product.result.columns);
  plan.k = static_cast<int>(product.left.columns);
  plan.left = *product.left.for_gemm();
  plan.right = *product.right.for_gemm();
  plan.result_leading = *product.result.leading();
  for (batch_axis axis : merged(product.axes)) {
    if (axis.extent > plan.batch.extent) std::swap(axis, plan.batch);
    if (axis.extent > 1) plan.loops.push_back(axis);
  }
  return plan;
}

}  // namespace ndcuda::detail::algebra
