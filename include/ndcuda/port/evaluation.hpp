// How xtensor programs control and name evaluation. Little of it has anything to do here.
#pragma once

#include <type_traits>
#include <utility>

#include "ndcuda/port/container.hpp"
#include "ndcuda/reductions.hpp"
#include "ndcuda/slicing.hpp"

namespace ndcuda::port {

/// What `noalias` gives. Statements find overlap by themselves, so it only passes them on.
template <class A>
class noalias_target {
 public:
  explicit noalias_target(A& target) : target_(target) {}

  template <class E>
  A& operator=(const E& value) {  // NOLINT(misc-unconventional-assign-operator)
    if constexpr (detail::is_array<std::remove_const_t<A>>) {
      target_ = value;
    } else {
      std::move(target_) = value;  // so that a view takes another of its type
    }
    return target_;
  }

  // clang-format off
  template <class E> A& operator+=(const E& e) { target_ += e; return target_; }
  template <class E> A& operator-=(const E& e) { target_ -= e; return target_; }
  template <class E> A& operator*=(const E& e) { target_ *= e; return target_; }
  template <class E> A& operator/=(const E& e) { target_ /= e; return target_; }
  template <class E> A& operator%=(const E& e) { target_ %= e; return target_; }
  template <class E> A& operator&=(const E& e) { target_ &= e; return target_; }
  template <class E> A& operator|=(const E& e) { target_ |= e; return target_; }
  template <class E> A& operator^=(const E& e) { target_ ^= e; return target_; }
  // clang-format on

 private:
  A& target_;
};

}  // namespace ndcuda::port

namespace ndcuda::detail {

template <class E>
constexpr layout_type static_layout_of() {
  if constexpr (requires { E::static_layout; }) {
    return E::static_layout;
  } else {
    return layout_type::dynamic;
  }
}

template <class E>
inline constexpr std::size_t container_rank = dynamic_rank;
template <class E>
  requires(is_array<E> || requires { E::static_layout; })
inline constexpr std::size_t container_rank<E> = E::rank;

/// A new container for the values of E, in the order of `Model` if that has one.
template <class E, class Model = E>
using temporary_for = container_for<E, static_layout_of<Model>() == layout_type::column_major
                                           ? layout_type::column_major
                                           : layout_type::row_major>;

/// As `at_once`, in the order of `Model`.
template <class Model, operand E>
temporary_for<E, Model> at_once_like(E&& value) {
  return std::forward<E>(value);
}

/// An lvalue itself, or a temporary's value, which outlives the call.
template <class E>
using passed_on = std::conditional_t<std::is_lvalue_reference_v<E>, E, std::remove_cvref_t<E>>;

}  // namespace ndcuda::detail

namespace ndcuda::port::common {

/// The base of every operand. `derived_cast()` gives the array, view or expression.
template <class E>
using xexpression = detail::bases::operand_base<E>;
template <class E>
using is_xexpression = std::bool_constant<operand<E>>;
template <class E>
concept xexpression_concept = operand<E>;
template <class E, class R = void>
using enable_xexpression = std::enable_if_t<operand<E>, R>;
template <class E, class R = void>
using disable_xexpression = std::enable_if_t<!operand<E>, R>;

template <class E>
using has_data_interface = std::bool_constant<detail::stored<E>>;
/// As in xtensor, so that a program picks the same overloads, only containers have a fixed rank.
template <class E>
using get_rank = std::integral_constant<std::size_t, detail::container_rank<std::decay_t<E>>>;
template <class E>
using has_fixed_rank_t = std::bool_constant<get_rank<E>::value != dynamic_rank>;
template <class E, std::size_t N>
using has_rank_t = std::bool_constant<get_rank<E>::value == N>;
template <class E>
using temporary_type_t = detail::temporary_for<std::remove_cvref_t<E>>;

/// An array itself. Anything else is computed into a new one.
template <operand E>
decltype(auto) eval(E&& value) {
  if constexpr (detail::is_array<std::remove_cvref_t<E>>) {
    return static_cast<detail::passed_on<E>>(std::forward<E>(value));
  } else {
    return temporary_type_t<E>(value);
  }
}

/// An array or view itself, if its type has that layout. Otherwise a new array that has.
template <layout_type L = layout_type::any, operand E>
decltype(auto) as_strided(E&& value) {
  constexpr layout_type own = detail::static_layout_of<std::remove_cvref_t<E>>();
  if constexpr (detail::stored<E> && (L == layout_type::any || L == own)) {
    return static_cast<detail::passed_on<E>>(std::forward<E>(value));
  } else {
    return detail::container_for<E, L == layout_type::any ? layout_type::row_major : L>(value);
  }
}

template <class A>
auto noalias(A&& target) {
  return noalias_target<std::remove_reference_t<A>>(target);
}

/// Views and expressions are shared handles already, and keep their arrays' storage alive.
template <operand E>
auto share(E&& value) {
  return ndcuda::view(value);
}
template <operand E>
auto make_xshared(E value) {
  return ndcuda::view(value);
}

/// As a reduction's option, `immediate` gives an array.
namespace evaluation_strategy {
using immediate_type = detail::reduction_options<false, true>;
using lazy_type = detail::reduction_options<>;
inline constexpr immediate_type immediate{};
inline constexpr lazy_type lazy{};
}  // namespace evaluation_strategy

}  // namespace ndcuda::port::common
