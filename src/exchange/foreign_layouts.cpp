#include "ndcuda/detail/foreign_layouts.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

[[noreturn]] void refuse(const char* operation, const char* expected, const layout& elements) {
  throw interop_error(text(operation, ": expected ", expected, ", but got shape ",
                           elements.extents(), " with strides ", elements.steps(),
                           "; nd::eval makes a row-major copy"));
}

}  // namespace

// JAX ranks axes by stride, and PyTorch refuses a negative one even where it is never taken.
layout with_canonical_strides(const layout& elements) {
  for (const order kind : {order::row_major, order::column_major}) {
    if (is_contiguous(elements, kind)) return dense_layout(elements.extents(), kind);
  }
  layout result = elements;
  std::int64_t inner_span = 1;
  for (int axis = result.rank - 1; axis >= 0; --axis) {
    if (result.shape[axis] == 1) result.strides[axis] = inner_span;
    inner_span = std::abs(result.strides[axis]) * result.shape[axis];
  }
  return result;
}

void check_packed(const char* operation, const layout& elements, order kind) {
  if (is_contiguous(elements, kind)) return;
  refuse(operation,
         kind == order::column_major ? "packed column-major elements" : "packed row-major elements",
         elements);
}

void check_positive_strides(const char* operation, const layout& elements) {
  if (std::ranges::all_of(elements.steps(), [](std::int64_t stride) { return stride > 0; })) return;
  refuse(operation, "positive strides", elements);
}

}  // namespace ndcuda::detail
