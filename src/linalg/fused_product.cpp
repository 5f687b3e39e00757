#include "linalg/fused_product.hpp"

#include <algorithm>

#include "base/with_type.hpp"
#include "graph/node.hpp"
#include "ndcuda/detail/fold.hpp"

namespace ndcuda::detail::algebra {
namespace {

bool is_column(int_span right) { return right.size() == 1 || right.back() == 1; }
bool is_row(int_span left) { return left.size() == 1 || left[left.size() - 2] == 1; }

/// A row as a column, or a column as a row.
node_ptr turned(const node_ptr& line) {
  const auto turn = [](const layout& from) {
    return from.rank == 1 ? expanded(from, 1) : with_axes_swapped(from, -2, -1);
  };
  return mapped_node(line, layout_map(turn));
}

node_ptr sum_of_products(node_ptr a, node_ptr b, std::int64_t axis, bool keeps_axis, dtype result) {
  return with_type_among<f16, bf16, f32, f64, c64, c128>(a->type, [&]<class T>(T) {
    using wide = wide_t<T>;
    node_ptr terms = operation_node(operation_for<ops::multiply, wide, wide, wide>,
                                    converted_node<wide, T>(std::move(a)),
                                    converted_node<wide, T>(std::move(b)));
    const node_ptr total = reduction_node("matmul", fold_loops<folds::sum<wide>, wide>::descriptor,
                                          {&axis, 1}, keeps_axis, std::move(terms));
    return result == total->type ? total : converted_node<T, wide>(total);
  });
}

}  // namespace

bool is_one_pass(product_rule rule, int_span a, int_span b, int_span result) {
  if (rule == product_rule::dot && a.size() > 1 && b.size() > 2) return false;
  return (is_row(a) || is_column(b)) &&
         std::max(element_count(a), element_count(b)) / a.back() == element_count(result);
}

node_ptr fused_product(const node_ptr& a, const node_ptr& b, dtype result) {
  if (b->shape().size() == 1) return sum_of_products(a, b, -1, false, result);
  const bool keeps_axis = a->shape().size() > 1;
  if (is_row(a->shape())) return sum_of_products(turned(a), b, -2, keeps_axis, result);
  return sum_of_products(a, turned(b), -1, keeps_axis, result);
}

}  // namespace ndcuda::detail::algebra
