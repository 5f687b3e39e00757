// Builds the typed expression that applies a functor to arguments.
#pragma once

#include <type_traits>

#include "ndcuda/detail/handles.hpp"
#include "ndcuda/detail/masks.hpp"

namespace ndcuda::detail {

/// Arguments for an operator or function of ours: at least one is an operand.
template <class... A>
concept arguments = (argument<A> && ...) && (operand<A> || ...);

template <class K, class... More>
auto promote_all() {
  if constexpr (sizeof...(More) == 0) {
    return K{};
  } else {
    return promote_t<K, decltype(promote_all<More...>())>{};
  }
}

/// The real type to which the operands among `A...` promote. Scalars have no say.
template <class... A>
using precision_of =
    real_t<decltype(promote_all<choose_t<operand<A>, kernel_t<value_of<A>>, bool>...>())>;

/// The kernel type as which `A` enters an operation: a scalar takes a floating array's precision.
/// An integer is not rounded to 16 bits, where a count such as `a.size()` would become infinite.
template <class A, class Precision>
auto entering_value() {
  using own = kernel_t<value_of<A>>;
  if constexpr (operand<A> || is_integer<Precision> ||
                (is_integer<own> && is_small_float<Precision>)) {
    return own{};
  } else {
    return choose_t<is_complex<own>, promote_t<c64, Precision>, Precision>{};
  }
}
template <class A, class Precision>
using entering_t = decltype(entering_value<A, Precision>());

/// `node_as`, except that a negative number is refused where it would become a uint64.
template <class To, class A>
node_ptr node_keeping_sign([[maybe_unused]] sign_checker call, const A& value) {
  if constexpr (is_same<kernel_t<To>, u64> && is_signed_integer<kernel_t<value_of<A>>>) {
    return unsigned_node(call, node_as<std::int64_t>(value));
  } else {
    return node_as<To>(value);
  }
}

/// An argument whose value must survive beside an `Other`. No type holds both a uint64 and a
/// negative number, so it takes the other's signedness, and what does not fit is refused. The
/// unsigned one gives way only if it is a scalar beside an operand.
template <class Other, class A>
decltype(auto) beside([[maybe_unused]] sign_checker call, const A& value) {
  using own = kernel_t<value_of<A>>;
  using other = kernel_t<value_of<Other>>;
  if constexpr (is_same<own, u64> && scalar<A> && is_signed_integer<other> && operand<Other>) {
    return checked_signed(call, value);
  } else if constexpr (!is_signed_integer<own> || !is_same<other, u64> ||
                       (operand<A> && scalar<Other>)) {
    return value;
  } else if constexpr (scalar<A>) {
    return checked_unsigned(call, value);
  } else {
    return access::make_expr<expr<std::uint64_t, rank_of<A>, space_of<A>>>(
        node_keeping_sign<std::uint64_t>(call, value));
  }
}

template <class Functor, class... K>
constexpr bool check_domain() {
  constexpr bool needs_integers = Functor::accepts == domain::integers && !(is_integer<K> && ...);
  constexpr bool needs_reals = Functor::accepts == domain::reals && (is_complex<K> || ...);
  static_assert(!needs_integers,
                "this operation needs integer operands: use nd::cast, or nd::fmod in place of %");
  static_assert(!needs_reals,
                "this operation is not defined for complex operands: use nd::real or nd::abs");
  return !needs_integers && !needs_reals;
}

/// The public type of a result. As in C++, it is `long long` and not `long` if an operand was.
template <class K, class... T>
using result_from = choose_t<is_same<K, i64> && is_one_of<long long, T...>, long long,
                             choose_t<is_same<K, u64> && is_one_of<unsigned long long, T...>,
                                      unsigned long long, public_t<K>>>;

template <class Functor, class Precision, class... A>
using applied_t = decltype(Functor{}(entering_t<A, Precision>{}...));

template <class Functor, class Precision, class... A>
node_ptr applied_node(const A&... values) {
  using result = applied_t<Functor, Precision, A...>;
  node_ptr made =
      operation_node(in_current_mode(operation_for<Functor, result, entering_t<A, Precision>...>),
                     node_as<public_t<entering_t<A, Precision>>, slicing::deferred>(values)...);
  if constexpr (is_one_of<Functor, ops::where, ops::logical_and, ops::logical_or>) {
    made = with_guarded_indices(made);
  }
  return made;
}

template <class Functor, class Precision, class... A>
auto apply_at(const A&... values) {
  check_same_processor<space_of<A>...>();
  using space = joint_space<space_of<A>...>;
  constexpr std::size_t rank = greatest(rank_of<A>...);
  if constexpr (check_domain<Functor, entering_t<A, Precision>...>()) {
    using type = result_from<applied_t<Functor, Precision, A...>,
                             choose_t<operand<A>, value_of<A>, void>...>;
    return access::make_expr<expr<type, rank, space>>(applied_node<Functor, Precision>(values...));
  } else {
    return access::make_expr<expr<bool, rank, space>>(nullptr);  // only quietens further errors
  }
}

template <class Functor, class... A>
auto elementwise(const A&... values) {
  if constexpr (masked_terms<A...>) {
    return masked_like(elementwise<Functor>(unmasked(values)...), values...);
  } else {
    return apply_at<Functor, precision_of<A...>>(values...);
  }
}

}  // namespace ndcuda::detail
