#include "linalg/shapes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "layout/overlap.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail::algebra {
namespace {

/// The axis that a right-hand operand is summed or solved along.
std::int64_t inner_extent(int_span right) { return right[batch_of(right).size()]; }

extents<> joint_batch(const char* operation, int_span a, int_span b) {
  extents<> joint(std::max(batch_of(a).size(), batch_of(b).size()), 1);
  for (const int_span batch : {batch_of(a), batch_of(b)}) {
    std::int64_t* extent = joint.end() - batch.size();
    for (const std::int64_t own : batch) {
      if (*extent == 1) *extent = own;
      if (own != 1 && own != *extent) {
        throw shape_error(text(operation, ": the batch axes of shapes ", a, " and ", b,
                               " do not broadcast together"));
      }
      ++extent;
    }
  }
  return joint;
}

extents<> matmul_shape(const char* operation, int_span a, int_span b) {
  extents<> result = joint_batch(operation, a, b);
  if (a.size() > 1) result.push_back(a[a.size() - 2]);
  if (b.size() > 1) result.push_back(b.back());
  return result;
}

extents<> dot_shape(int_span a, int_span b) {
  if (std::ssize(a) + std::ssize(b) - 2 > max_rank) {
    throw shape_error(
        text("dot: shapes ", a, " and ", b, " would give more than ", max_rank, " axes"));
  }
  extents<> result = a.first(a.size() - 1);
  for (const std::int64_t extent : batch_of(b)) result.push_back(extent);
  if (b.size() > 1) result.push_back(b.back());
  return result;
}

}  // namespace

extents<> product_shape(product_rule rule, int_span a, int_span b) {
  check_least_rank(call_name(rule), a, 1);
  check_least_rank(call_name(rule), b, 1);
  if (a.back() != inner_extent(b)) {
    throw shape_error(text(call_name(rule), ": shapes ", a, " and ", b,
                           " do not match: the summed axes have extents ", a.back(), " and ",
                           inner_extent(b)));
  }
  const extents<> result =
      rule == product_rule::dot ? dot_shape(a, b) : matmul_shape("matmul", a, b);
  check_shape(call_name(rule), result);
  return result;
}

extents<> solution_shape(int_span a, int_span b) {
  check_least_rank("solve", b, 1);
  check_square("solve", a);
  if (a.back() != inner_extent(b)) {
    throw shape_error(text("solve: a matrix of shape ", a, " needs a right-hand side with ",
                           a.back(), " rows, but shape ", b, " has ", inner_extent(b)));
  }
  const extents<> result = matmul_shape("solve", a, b);
  check_shape("solve", result);
  return result;
}

void check_square(const char* operation, int_span shape) {
  if (shape.back() == shape[shape.size() - 2]) return;
  throw shape_error(text(operation, ": shape ", shape, " is not square in its last two axes"));
}

void check_product_destination(const array_ref& destination, int_span wanted) {
  check_has_storage("matmul", *destination.owner);
  if (!std::ranges::equal(destination.shape, wanted)) {
    throw shape_error(text("matmul: the product has shape ", wanted,
                           ", but the destination has shape ", destination.shape));
  }
  if (element_count(wanted) != 0 && may_overlap_itself({destination.data, size_of(destination.type),
                                                        wanted, destination.strides.data()})) {
    throw shape_error(text("matmul: the destination, of shape ", wanted, " and strides ",
                           destination.strides, ", overlaps itself"));
  }
}

void check_extents_fit(const char* operation, int_span shape) {
  if (std::ranges::max(shape) <= max_blas_extent) return;
  throw shape_error(text(operation, ": shape ", shape, " has an extent above ", max_blas_extent,
                         ", the most that cuBLAS and cuSOLVER take; work on slices of it"));
}

void check_matrix_size_fits(const char* operation, std::int64_t rows, std::int64_t columns) {
  if (columns == 0 || rows <= max_blas_extent / columns) return;
  throw shape_error(text(operation, ": a matrix of shape (", rows, ", ", columns,
                         ") has more than ", max_blas_extent,
                         " elements, the most that cuSOLVER takes for it"));
}

}  // namespace ndcuda::detail::algebra
