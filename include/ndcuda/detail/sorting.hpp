// The boundary between sort.hpp and the compiled ndcuda::sort library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>

#include "ndcuda/detail/apply.hpp"

namespace ndcuda::detail {

/// An operand with its type erased. For an expression, `elements` has only a type and a shape.
struct sort_operand {
  const char* operation;
  memory_kind where;
  node_ptr value;
  array_ref elements;
};

/// No axis stands for all the elements, in row-major order.
using sort_axis = std::optional<std::int64_t>;

/// Sorts along an axis, and writes as many of the first results as the outputs have room for.
/// They are new row-major arrays, and one that is not wanted has no owner.
void sort_into(const sort_operand& given, sort_axis axis, bool is_descending,
               const array_ref& values, const array_ref& indices);

/// Returns the axis, counted from the start, or throws unless it has `k` elements.
int check_topk(int_span shape, std::int64_t k, std::int64_t axis);

/// `make_result` is given the number of distinct elements, or of distinct slices along the axis,
/// and returns a new row-major array for them.
void find_unique(const sort_operand& given, sort_axis axis,
                 const std::function<array_ref(std::int64_t)>& make_result);

/// No axis for a sorted vector. Otherwise it throws unless the shapes agree on all the others.
sort_axis searched_axis(int_span sorted, int_span values, std::int64_t axis);

/// The operands have one type. With no axis, `sorted` is one row for all the values.
void search_into(const sort_operand& sorted, const sort_operand& values, sort_axis axis,
                 bool is_right, const array_ref& positions);

/// Whether nvcc built the library's kernels.
bool can_sort_on_gpu() noexcept;

template <class... A>
constexpr void check_sortable() {
  static_assert(!(is_complex<kernel_t<value_of<A>>> || ...),
                "complex numbers have no order: sort by nd::real, nd::imag or nd::abs");
}

template <class Space, operand E>
sort_operand erased(const char* operation, const E& value) {
  check_sortable<E>();
  if constexpr (stored<E>) {
    check_has_storage(operation, access::owner(value));
    if (has_strides(value))
      return {operation, kind_of<Space>, access::node(value), access::ref(value)};
  }
  const array_ref described = {nullptr, nullptr, dtype_of<value_of<E>>, value.shape(), {}};
  return {operation, kind_of<Space>, access::node(value), described};
}

/// An operand of element type T, which is the argument itself if it is one already.
template <class T, argument A>
decltype(auto) as_operand_of(const A& value) {
  if constexpr (operand_of<A, T>) {
    return value;
  } else {
    return access::make_expr<expr<T, rank_of<A>, space_of<A>>>(node_as<T>(value));
  }
}

/// The type in which `searchsorted` compares sorted elements of type T with the argument V.
template <class T, class V>
auto search_value() {
  using own = kernel_t<T>;
  using other = entering_t<V, own>;
  if constexpr (is_same<own, other> || (is_integer<own> && is_integer<other>)) {
    return T{};
  } else if constexpr (is_integer<own> || is_integer<other>) {
    return double{};
  } else {
    return public_t<promote_t<own, other>>{};
  }
}

}  // namespace ndcuda::detail
