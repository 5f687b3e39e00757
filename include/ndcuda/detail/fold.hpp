// Builds the typed expression that folds an operand along some axes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/apply.hpp"
#include "ndcuda/detail/fold_loops.hpp"
#include "ndcuda/detail/ops/missing.hpp"
#include "ndcuda/masked.hpp"

namespace ndcuda::detail {

/// A masked view's values, with a scalar of their type in place of those that are not chosen.
template <class Values>
auto filled(const masked<Values>& chosen, node_ptr other) {
  return elementwise<ops::where>(
      masking::mask_of(chosen), chosen.values(),
      access::make_expr<expr<value_of<Values>, 0, space::any>>(std::move(other)));
}

template <template <class...> class Fold, class T>
node_ptr neutral_node() {
  using loops = fold_loops<Fold<kernel_t<T>>, kernel_t<T>>;
  return converted_node<T, public_t<typename loops::result>>(result_of_nothing(loops::descriptor));
}

/// An operand on which a fold gives what it would on the chosen elements alone.
template <template <class...> class Fold, term E>
decltype(auto) neutralised(const E& value) {
  using in = kernel_t<value_of<E>>;
  if constexpr (!is_masked<E>) {
    return (value);
  } else if constexpr (is_integer<in> && !is_integer<typename state_loops<Fold<in>>::result>) {
    return neutralised<Fold>(cast<double>(value));  // the neutral value may be -inf or NaN
  } else {
    return filled(value, neutral_node<Fold, value_of<E>>());
  }
}

/// The operand of a fold in ops/missing.hpp.
template <class Values>
auto with_missing(const masked<Values>& chosen) {
  const auto numbers = elementwise<ops::present>(chosen);
  using type = value_of<decltype(numbers)>;
  using real = real_t<kernel_t<type>>;
  const std::array<unsigned_t<real>, 2> bits = {missing_bits<real>, 0};
  return filled(numbers, scalar_node(dtype_of<type>, bits.data(), {}));
}

/// The axes of one reduction, and whether they stay in the result.
template <std::size_t K, bool Keep>
struct reduced_axes {
  static constexpr bool keeps_dims = Keep;

  const char* operation;
  extents<K> axes;
  bool has_initial = false;
  std::int64_t ddof = 0;

  template <class E>
  static constexpr std::size_t result_rank() {
    static_assert(rank_may_fit(K, E::rank), "there are more axes in the list than the operand has");
    return Keep ? E::rank : rank_minus(E::rank, K);
  }

  reduced_axes<K, true> keeping_dims() const { return {operation, axes}; }

  /// The number of elements that go into each result.
  std::int64_t count(int_span shape) const { return folded_count(operation, shape, axes); }

  /// Makes the expression from `value`, which is the operand itself or a function of it.
  template <template <class...> class Fold, term E, class... Position>
  auto fold(const E& value, const Position&... position) const {
    using in = kernel_t<typename E::value_type>;
    using fold_type = Fold<in, kernel_t<typename Position::value_type>...>;
    constexpr std::size_t rank = result_rank<E>();
    if constexpr (!check_domain<fold_type, in>()) {
      return access::make_expr<expr<bool, rank, typename E::space_type>>(nullptr);
    } else if constexpr (is_masked<E>) {
      return fold<Fold>(neutralised<Fold>(value));
    } else {
      using loops = fold_loops<fold_type, in, kernel_t<typename Position::value_type>...>;
      return access::make_expr<
          expr<result_from<typename loops::result, value_of<E>>, rank, typename E::space_type>>(
          reduction_node(operation, loops::descriptor, axes, Keep, access::node(value),
                         access::node(position)...));
    }
  }

  /// For the folds that divide by the number of elements, and so have a twin for masked views.
  template <template <class...> class Fold, template <class...> class MaskedFold, term E>
  auto count_and_fold(const E& value) const {
    if constexpr (is_masked<E>) {
      return fold<MaskedFold>(with_missing(value));
    } else {
      return fold<Fold>(value);
    }
  }

  /// For the folds that have no answer on an empty axis. With a mask or an initial value, they
  /// have one.
  template <term E>
  void require_elements(const E& value) const {
    if (!is_masked<E> && !has_initial) check_has_elements(operation, value.shape(), axes);
  }
};

/// The public type for kernel type K. It is T if that is one, since `long` and `long long` share
/// one.
template <class T, class K>
using named_as = choose_t<is_same<kernel_t<T>, K>, T, public_t<K>>;

/// Rounds a result that was accumulated in float back to the operand's 16-bit type.
template <class Operand, class T, std::size_t N, class Space>
auto narrowed(const expr<T, N, Space>& result) {
  using own = typename Operand::value_type;
  using type = choose_t<is_small_float<own>, own, T>;
  return access::make_expr<expr<type, N, Space>>(node_as<type>(result));
}

/// The value that fills in for the others could win only where every chosen element equals it. The
/// first of those is then the answer, or with none, the position past the last.
template <template <class...> class Fold, template <class...> class Extreme, class Values,
          class Positions, class Axes>
auto locate_chosen(const masked<Values>& chosen, const Positions& positions, const Axes& along) {
  using type = value_of<Values>;
  using position = value_of<Positions>;
  const node_ptr worst = neutral_node<Extreme, type>();
  const auto values = filled(chosen, worst);
  const auto end = static_cast<position>(along.count(chosen.shape()));
  const auto first = along.template fold<folds::amin>(elementwise<ops::where>(
      elementwise<ops::not_equal>(values, access::make_expr<expr<type, 0, space::any>>(worst)),
      position{-1}, elementwise<ops::where>(masking::mask_of(chosen), positions, end)));
  return elementwise<ops::where>(elementwise<ops::less>(first, 0),
                                 along.template fold<Fold>(values, positions),
                                 elementwise<ops::minimum>(first, end));
}

/// `Extreme` is the fold that gives the value whose position `Fold` gives.
template <template <class...> class Fold, template <class...> class Extreme, term E, class Axes>
auto locate(const E& value, const Axes& along) {
  along.require_elements(value);
  const node_ptr wide = position_node(along.operation, value.shape(), along.axes);
  const auto with = [&]<class Position>(Position) {
    const auto positions = access::make_expr<expr<Position, E::rank, space::any>>(
        converted_node<Position, std::int64_t>(wide));
    if constexpr (is_masked<E> && !is_complex<kernel_t<value_of<E>>>) {
      return locate_chosen<Fold, Extreme>(value, positions, along);
    } else {
      return along.template fold<Fold>(value, positions);
    }
  };
  // Narrow positions halve the work of carrying them.
  return along.count(value.shape()) < std::numeric_limits<i32>::max() ? with(i32{}) : with(i64{});
}

/// T is the type that the caller gave, or void.
template <template <class...> class Fold, class T, term E>
  requires std::is_void_v<T>
auto scan(const char* operation, const E& value, std::int64_t axis) {
  static_assert(E::rank > 0, "a rank-0 operand has no axis to scan along");
  using in = kernel_t<typename E::value_type>;
  using loops = fold_loops<Fold<in>, in>;
  using result =
      expr<result_from<typename loops::result, value_of<E>>, E::rank, typename E::space_type>;
  const node_ptr elements = access::node(neutralised<Fold>(value));
  return masked_like(narrowed<E>(access::make_expr<result>(
                         scan_node(operation, loops::descriptor, axis, elements))),
                     value);
}

template <template <class...> class Fold, element T, term E>
auto scan(const char* operation, const E& value, std::int64_t axis) {
  using type = named_as<T, promote_t<kernel_t<T>, kernel_t<value_of<E>>>>;
  return ndcuda::cast<type>(scan<Fold, void>(operation, ndcuda::cast<type>(value), axis));
}

template <template <class...> class Fold, class T, term E>
auto scan_all(const char* operation, const E& value) {
  const auto running = scan<Fold, T>(operation, flatten(expr(neutralised<Fold>(value))), 0);
  if constexpr (is_masked<E>) {
    return masked_like(reshape_view(running, value.shape()), value);
  } else {
    return running;
  }
}

}  // namespace ndcuda::detail
