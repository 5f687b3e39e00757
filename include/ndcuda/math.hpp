// Elementwise functions, under xtensor's names. As in <cmath>, most turn integers into double.
#pragma once

#include <cstddef>
#include <type_traits>

#include "ndcuda/math_scope.hpp"
#include "ndcuda/operators.hpp"

namespace ndcuda {

#define NDCUDA_UNARY(function, functor)                  \
  template <detail::term A>                              \
  auto function(const A& a) {                            \
    return detail::elementwise<detail::ops::functor>(a); \
  }

#define NDCUDA_BINARY(function, functor)                    \
  template <class A, class B>                               \
    requires detail::terms<A, B>                            \
  auto function(const A& a, const B& b) {                   \
    return detail::elementwise<detail::ops::functor>(a, b); \
  }

#define NDCUDA_FROM_CMATH(function, accepted) NDCUDA_UNARY(function, function##_of)
/// As in <cmath>: exp, exp2, expm1, log, log2, log10, log1p, sqrt, and sin, cos and tan with their
/// inverse and hyperbolic forms, which all take complex operands too; and cbrt, erf, erfc, tgamma,
/// ceil, floor, trunc, round, nearbyint, rint and fabs.
NDCUDA_UNARY_MATH(NDCUDA_FROM_CMATH)
#undef NDCUDA_FROM_CMATH
#define NDCUDA_FROM_CMATH(function, accepted) NDCUDA_BINARY(function, function##_of)
/// As in <cmath>: atan2, hypot, fmod, remainder, fmax, fmin, fdim and copysign.
NDCUDA_BINARY_MATH(NDCUDA_FROM_CMATH)
#undef NDCUDA_FROM_CMATH

/// A real or complex power. That of two integers is a `double`, and exact if it is whole and below
/// 2^50.
NDCUDA_BINARY(pow, pow_of)
/// The logarithm of the gamma function's magnitude.
NDCUDA_UNARY(lgamma, lgamma_of)
/// The magnitude. Integers stay integers, and complex values become real.
NDCUDA_UNARY(abs, abs)
/// -1, 0 or 1 in the operand's type, and NaN for NaN.
NDCUDA_UNARY(sign, sign)
/// `a * a` and `a * a * a`.
NDCUDA_UNARY(square, square)
NDCUDA_UNARY(cube, cube)
/// Degrees to radians, under two names.
NDCUDA_UNARY(deg2rad, deg2rad)
NDCUDA_UNARY(radians, deg2rad)
/// Radians to degrees, under two names.
NDCUDA_UNARY(rad2deg, rad2deg)
NDCUDA_UNARY(degrees, rad2deg)
/// These give `bool`. A complex value is NaN or infinite if either part is.
NDCUDA_UNARY(isnan, is_not_a_number)
NDCUDA_UNARY(isinf, is_infinite)
NDCUDA_UNARY(isfinite, is_finite)
/// Turns NaN into 0, and an infinity into the finite value nearest to it.
NDCUDA_UNARY(nan_to_num, nan_to_num)
/// The complex conjugate.
NDCUDA_UNARY(conj, conj)
/// The phase, from -pi to pi.
NDCUDA_UNARY(arg, arg)
/// The squared magnitude, as `std::norm` gives it.
NDCUDA_UNARY(norm, norm)

/// These give NaN if either argument is NaN; `fmin` and `fmax` skip it.
NDCUDA_BINARY(minimum, minimum)
NDCUDA_BINARY(maximum, maximum)

/// NumPy's `//` and `%`, which round down where C++ truncates.
NDCUDA_BINARY(floor_mod, floor_mod)
template <class A, class B>
  requires detail::arguments<A, B>
auto floor_divide(const A& a, const B& b) {
  using namespace detail;
  if constexpr (is_same<kernel_t<value_of<A>>, u64>) {
    constexpr auto call = sign_checker::floor_divide;
    return elementwise<ops::floor_divide>(beside<B>(call, a), beside<A>(call, b));
  } else {
    return elementwise<ops::floor_divide>(a, b);
  }
}

#undef NDCUDA_UNARY
#undef NDCUDA_BINARY

/// Converts each element. Floats saturate on their way to integers, and NaN becomes 0.
template <class T, operand A>
auto cast(const A& a) {
  return detail::access::make_expr<expr<T, A::rank, typename A::space_type>>(detail::node_as<T>(a));
}

/// `a * b + c` with one rounding. Nothing else is contracted, except in a fast `math_scope`.
template <class A, class B, class C>
  requires detail::terms<A, B, C>
auto fma(const A& a, const B& b, const C& c) {
  return detail::elementwise<detail::ops::fma>(a, b, c);
}

/// `minimum(maximum(a, low), high)`.
template <class A, class Low, class High>
  requires detail::terms<A, Low, High>
auto clip(const A& a, const Low& low, const High& high) {
  return detail::elementwise<detail::ops::clip>(a, low, high);
}

/// `a` where the condition is non-zero, and `b` elsewhere. Both are computed, but an index that is
/// out of range is an error only where its element is chosen.
template <class Condition, class A, class B>
  requires detail::arguments<Condition, A, B>
auto where(const Condition& condition, const A& a, const B& b) {
  using precision = detail::precision_of<A, B>;
  const auto& first = detail::beside<B>(detail::sign_checker::where, a);
  const auto& second = detail::beside<A>(detail::sign_checker::where, b);
  if constexpr (operand<Condition>) {
    return detail::apply_at<detail::ops::where, precision>(condition, first, second);
  } else {
    return detail::apply_at<detail::ops::where, precision>(condition != Condition{}, first, second);
  }
}

/// A fixed power, by repeated multiplication, so integers stay integers.
template <std::size_t Power, detail::term A>
  requires(Power > 0)
auto pow(const A& a) {
  if constexpr (Power == 1) {
    return +a;
  } else if constexpr (Power % 2 == 0) {
    return square(pow<Power / 2>(a));
  } else {
    return pow<Power - 1>(a) * a;
  }
}

/// `arg(a)`, in degrees if asked.
template <detail::term A>
auto angle(const A& a, bool in_degrees = false) {
  return in_degrees ? rad2deg(arg(a)) : arg(a);
}

/// xtensor's test: the difference is within `atol`, or within `rtol` of the larger magnitude.
template <class A, class B>
  requires detail::arguments<A, B>
auto isclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8,
             bool equal_nan = false) {
  // Integers and 16-bit floats would overflow in the difference, or lose the tolerances.
  using joint = detail::kernel_t<detail::value_of<decltype(a - b)>>;
  using wide = detail::public_t<detail::wide_t<detail::floating_t<joint>>>;
  const auto widened = []<class E>(const E& value) {
    return detail::access::make_expr<expr<wide, detail::rank_of<E>, detail::space_of<E>>>(
        detail::node_as<wide>(value));
  };
  const auto x = widened(a);
  const auto y = widened(b);
  const auto gap = abs(x - y);
  return x == y ||
         (isfinite(gap) && (gap <= atol || gap <= maximum(abs(rtol * x), abs(rtol * y)))) ||
         (isnan(x) && isnan(y) && equal_nan);
}

}  // namespace ndcuda
