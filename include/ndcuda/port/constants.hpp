// xtensor's constants, scalar math and names for exceptions.
#pragma once

#include <cmath>
#include <complex>
#include <concepts>
#include <numbers>
#include <type_traits>

#include "ndcuda/error.hpp"
#include "ndcuda/operand.hpp"

namespace ndcuda::port::common {

// NOLINTBEGIN(readability-identifier-naming)
template <class T = double>
struct numeric_constants {
  static constexpr T PI = static_cast<T>(std::numbers::pi_v<long double>);
  static constexpr T PI_2 = PI / 2;
  static constexpr T PI_4 = PI / 4;
  static constexpr T D_1_PI = static_cast<T>(std::numbers::inv_pi_v<long double>);
  static constexpr T D_2_PI = 2 * D_1_PI;
  static constexpr T D_2_SQRTPI = static_cast<T>(2 * std::numbers::inv_sqrtpi_v<long double>);
  static constexpr T SQRT2 = static_cast<T>(std::numbers::sqrt2_v<long double>);
  static constexpr T SQRT1_2 = SQRT2 / 2;
  static constexpr T E = static_cast<T>(std::numbers::e_v<long double>);
  static constexpr T LOG2E = static_cast<T>(std::numbers::log2e_v<long double>);
  static constexpr T LOG10E = static_cast<T>(std::numbers::log10e_v<long double>);
  static constexpr T LN2 = static_cast<T>(std::numbers::ln2_v<long double>);
};
// NOLINTEND(readability-identifier-naming)

/// The standard's functions, for single numbers.
namespace math {
using std::abs, std::fabs, std::isfinite, std::isinf, std::isnan;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::sin, std::tan;
using std::acosh, std::asinh, std::atanh, std::cosh, std::sinh, std::tanh;
using std::arg, std::conj, std::erf, std::erfc, std::lgamma, std::tgamma;
using std::cbrt, std::exp, std::exp2, std::expm1, std::hypot, std::pow, std::sqrt;
using std::ceil, std::floor, std::nearbyint, std::rint, std::round, std::trunc;
using std::fdim, std::fma, std::fmax, std::fmin, std::fmod, std::remainder;
using std::log, std::log10, std::log1p, std::log2;

template <std::unsigned_integral T>
constexpr T abs(T value) {
  return value;
}
}  // namespace math

/// The parts of a single number. That of a real variable is the variable.
template <class T>
  requires detail::scalar<std::remove_cvref_t<T>>
constexpr decltype(auto) real(T&& value) {
  if constexpr (requires { value.real(); }) {
    return value.real();
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
  requires detail::scalar<std::remove_cvref_t<T>>
constexpr auto imag(T&& value) {
  if constexpr (requires { value.imag(); }) {
    return value.imag();
  } else {
    return std::remove_cvref_t<T>();
  }
}

using broadcast_error = shape_error;
using concatenate_error = shape_error;
using transpose_error = error;

}  // namespace ndcuda::port::common
