// Builds the typed expression that folds an operand along some axes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "ndcuda/detail/apply.hpp"
#include "ndcuda/detail/fold_loops.hpp"
#include "ndcuda/detail/ops/moments.hpp"
#include "ndcuda/expr.hpp"

namespace ndcuda::detail {

struct keep_dims_tag {};

/// The axes of one reduction, and whether they stay in the result.
template <std::size_t K, bool Keep>
struct reduced_axes {
  const char* operation;
  extents<K> axes;

  /// The number of elements that go into each result.
  std::int64_t count(int_span shape) const { return folded_count(operation, shape, axes); }

  /// Makes the expression from `value`, which is the operand itself or a function of it.
  template <template <class...> class Fold, operand E, class... Position>
  auto fold(const E& value, const Position&... position) const {
    using in = kernel_t<typename E::value_type>;
    using fold_type = Fold<in, kernel_t<typename Position::value_type>...>;
    static_assert(K <= E::rank, "there are more axes in the list than the operand has");
    constexpr std::size_t rank = Keep ? E::rank : E::rank - least(K, E::rank);
    if constexpr (check_domain<fold_type, in>()) {
      using loops = fold_loops<fold_type, in, kernel_t<typename Position::value_type>...>;
      return access::make_expr<
          expr<public_t<typename loops::result>, rank, typename E::space_type>>(
          reduction_node(operation, loops::descriptor, axes, Keep, access::node(value),
                         access::node(position)...));
    } else {
      return access::make_expr<expr<bool, rank, typename E::space_type>>(nullptr);
    }
  }

  /// For the folds that have no answer on an empty axis.
  void require_elements(int_span shape) const { check_has_elements(operation, shape, axes); }
};

template <class... Options>
constexpr bool keeps_dims() {
  static_assert(sizeof...(Options) <= 1 && (is_same<Options, keep_dims_tag> && ...),
                "only nd::keep_dims may follow the axes; put several axes in braces");
  return sizeof...(Options) > 0;
}

/// Rounds a result that was accumulated in float back to the operand's 16-bit type.
template <class Operand, class T, std::size_t N, class Space>
auto narrowed(const expr<T, N, Space>& result) {
  using own = typename Operand::value_type;
  using type = choose_t<is_small_float<own>, own, T>;
  return access::make_expr<expr<type, N, Space>>(node_as<type>(result));
}

template <template <class...> class Fold, operand E, class Axes>
auto locate(const E& value, const Axes& along) {
  along.require_elements(value.shape());
  const node_ptr positions = position_node(along.operation, value.shape(), along.axes);
  const auto with = [&]<class Position>(Position) {
    return along.template fold<Fold>(value, access::make_expr<expr<Position, E::rank, space::any>>(
                                                converted_node<Position, std::int64_t>(positions)));
  };
  // Narrow positions halve the work of carrying them.
  return along.count(value.shape()) < std::numeric_limits<i32>::max() ? with(i32{}) : with(i64{});
}

template <template <class...> class Fold, operand E>
auto scan(const char* operation, const E& value, std::int64_t axis) {
  static_assert(E::rank > 0, "a rank-0 operand has no axis to scan along");
  using in = kernel_t<typename E::value_type>;
  using loops = fold_loops<Fold<in>, in>;
  return narrowed<E>(
      access::make_expr<expr<public_t<typename loops::result>, E::rank, typename E::space_type>>(
          scan_node(operation, loops::descriptor, axis, access::node(value))));
}

}  // namespace ndcuda::detail
