// What follows the operand in a call of a reduction: axes, `ddof` and options.
#pragma once

#include <cstddef>
#include <type_traits>

#include "ndcuda/detail/fold.hpp"

namespace ndcuda::detail {

/// An argument that was not given. Empty braces must not make one.
struct omitted {
  explicit omitted() = default;
};

/// An immediate reduction gives an array, where others give an expression.
template <bool KeepsDims = false, bool IsImmediate = false, class Initial = omitted>
struct reduction_options {
  static constexpr bool keeps_dims = KeepsDims;
  static constexpr bool is_immediate = IsImmediate;
  static constexpr bool has_initial = !is_same<Initial, omitted>;

  Initial initial = Initial();
};

/// `type` is that array. The ports define it, since only they offer the option.
template <class E>
struct immediate_result;

using keep_dims_tag = reduction_options<true>;

template <bool K1, bool M1, class I1, bool K2, bool M2, class I2>
constexpr auto operator|(const reduction_options<K1, M1, I1>& a,
                         const reduction_options<K2, M2, I2>& b) {
  if constexpr (is_same<I2, omitted>) {
    return reduction_options<K1 || K2, M1 || M2, I1>{a.initial};
  } else {
    static_assert(is_same<I1, omitted>, "a reduction has one initial value at most");
    return reduction_options<K1 || K2, M1 || M2, I2>{b.initial};
  }
}

template <class A>
inline constexpr bool is_options = false;
template <bool KeepsDims, bool IsImmediate, class Initial>
inline constexpr bool is_options<reduction_options<KeepsDims, IsImmediate, Initial>> = true;

template <class A>
concept options_or_omitted = is_options<A> || is_same<A, omitted>;

/// Options come last, if at all.
template <class First, class Second, class Third>
auto options_among(const First& first, const Second& second, const Third& third) {
  if constexpr (is_options<Third>) {
    return third;
  } else if constexpr (is_options<Second>) {
    return second;
  } else if constexpr (is_options<First>) {
    return first;
  } else {
    return reduction_options<>();
  }
}

template <class First, std::size_t N>
auto axes_in(const First& first, const extents<N>& shape) {
  if constexpr (integer_range<First>) {
    return to_extents(first);
  } else if constexpr (whole_number<First>) {
    return extents<1>(first);
  } else {
    return every_axis(shape);
  }
}

/// The base of a rule, which says what a reduction accepts, and builds it in `of(e, along)`.
struct reduction_rule {
  static constexpr bool is_reduction = true;  ///< False if the result has the operand's shape.
  static constexpr bool takes_ddof = false;

  /// The kernel type of `f<T>(e)`, if it takes a type.
  template <class T, class Own>
  using type_for = void;

  /// The functor that brings in an initial value, if it takes one.
  template <class Result>
  using merge_for = void;
};

/// Computes in the type that the rule gives for T, and gives that type, or its real one.
template <class T, class Rule, class E, class Axes>
auto reduced_as(const Rule& rule, const E& e, const Axes& along) {
  if constexpr (std::is_void_v<T>) {
    return rule.of(e, along);
  } else {
    using type = typename Rule::template type_for<kernel_t<T>, kernel_t<value_of<E>>>;
    static_assert(!std::is_void_v<type>, "this reduction takes no type: use nd::cast");
    using named = named_as<T, type>;
    const auto result = rule.of(ndcuda::cast<named>(e), along);
    constexpr bool became_real =
        is_complex<type> && !is_complex<kernel_t<value_of<decltype(result)>>>;
    return ndcuda::cast<choose_t<became_real, real_t<type>, named>>(result);
  }
}

template <class Rule, class E, class Initial>
auto with_initial(const E& result, Initial initial) {
  using type = kernel_t<value_of<E>>;
  using merge = typename Rule::template merge_for<type>;
  static_assert(!std::is_void_v<merge>,
                "only sums, products, minima and maxima take an initial value");
  static_assert(!is_integer<type> || is_integer<kernel_t<Initial>>,
                "the result is an integer, so the initial value must be one: or give a type, as "
                "in nd::sum<double>(e, nd::initial(0.5))");
  return ndcuda::cast<value_of<E>>(elementwise<merge>(result, initial));
}

template <class Rule, class First, class Second, class Third>
constexpr void check_reduction_arguments() {
  // A bare number would be an axis to NumPy users and `ddof` to xtensor users.
  static_assert(!Rule::takes_ddof || !whole_number<First>,
                "put the axes in braces, as in nd::variance(e, {axis}, ddof)");
  constexpr bool has_axes = integer_range<First> || whole_number<First>;
  static_assert(has_axes || options_or_omitted<First>,
                "the axes must be an integer, or integers in braces or a range");
  constexpr bool has_ddof = Rule::takes_ddof && has_axes && whole_number<Second>;
  static_assert(has_ddof ? options_or_omitted<Third>
                         : is_same<Third, omitted> &&
                               (has_axes ? options_or_omitted<Second> : is_same<Second, omitted>),
                "only options, joined by |, may follow the axes; put several axes in braces");
}

template <class T, class Rule, class E, class First, class Second, class Third>
auto call_reduction(const char* name, const Rule& rule, const E& e, const First& first,
                    const Second& second, const Third& third, const full_expression& caller) {
  check_reduction_arguments<Rule, First, Second, Third>();
  using options = decltype(options_among(first, second, third));
  const auto axes = axes_in(first, e.shape());
  reduced_axes<length_of<decltype(axes)>, options::keeps_dims> along = {name, axes,
                                                                        options::has_initial};
  if constexpr (whole_number<Second>) along.ddof = integer(second).value;
  auto result = reduced_as<T>(rule, e, along);
  if constexpr (options::has_initial)
    result = with_initial<Rule>(result, options_among(first, second, third).initial);
  if constexpr (options::is_immediate) {
    return typename immediate_result<decltype(result)>::type(result);
  } else {
    if constexpr (Rule::is_reduction) access::watch(result, caller);
    return result;
  }
}

}  // namespace ndcuda::detail
