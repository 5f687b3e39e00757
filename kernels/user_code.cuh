// What the source of a user's function can name, and what joins it to a statement.
#pragma once

#include "ndcuda/detail/ops/complex_math.hpp"
#include "ndcuda/detail/ops/promotion.hpp"

namespace ndcuda::detail::user_scope {
namespace nd = ::ndcuda;
using math::complex;
using nd::bfloat16;
using nd::half;
using int8_t = i8;
using int16_t = i16;
using int32_t = i32;
using int64_t = i64;
using uint8_t = u8;
using uint16_t = u16;
using uint32_t = u32;
using uint64_t = u64;

// Not macros, so that a source may still define its own.
constexpr float INFINITY = __builtin_bit_cast(float, 0x7f800000U);
constexpr float NAN = __builtin_bit_cast(float, 0x7fc00000U);
constexpr double M_PI = math::pi<double>;

// What the host's headers expand INFINITY, HUGE_VAL and NAN to, in the body of an NDCUDA_FUNCTION.
constexpr float __builtin_inff() { return INFINITY; }
constexpr float __builtin_huge_valf() { return INFINITY; }
constexpr double __builtin_huge_val() { return INFINITY; }
constexpr float __builtin_nanf(const char* /*payload*/) { return NAN; }
}  // namespace ndcuda::detail::user_scope

// The functions of <cmath> that have one floating parameter, and those that have several.
// clang-format off
#define NDCUDA_CMATH_SINGLE(X)                                                                  \
  NDCUDA_UNARY_MATH(X) X(lgamma, ) X(logb, ) X(ilogb, ) X(lround, ) X(llround, ) X(lrint, )     \
  X(llrint, ) X(isfinite, ) X(isinf, ) X(isnan, ) X(signbit, ) X(frexp, ) X(ldexp, ) X(modf, )  \
  X(scalbn, ) X(scalbln, )
#define NDCUDA_CMATH_PAIRS(X) NDCUDA_BINARY_MATH(X) X(pow, ) X(nextafter, )
// clang-format on

// Hides CUDA's global overloads, for which pow(float, int) is a float, from an NDCUDA_FUNCTION.
#define NDCUDA_USING_STD(function, accepted) using ::std::function;
#define NDCUDA_STANDARD_MATH            \
  NDCUDA_CMATH_SINGLE(NDCUDA_USING_STD) \
  NDCUDA_CMATH_PAIRS(NDCUDA_USING_STD)  \
  using ::std::clamp, ::std::fma, ::std::max, ::std::min, ::std::remquo;

namespace ndcuda::detail {

/// Has a type if the arguments are numbers but not all floats, for which <cmath> computes in
/// double.
template <bool Promotes>
struct double_if {};
template <>
struct double_if<true> {
  using type = double;
};
template <class... A>
using promoted_t =
    typename double_if<(is_builtin_number<A> && ...) && !(is_same<A, float> && ...)>::type;

}  // namespace ndcuda::detail

// Enough of the standard library for a body that the host compiler reads too. All that is new here
// is a template, so it costs little until it is called, and loses ties with CUDA's own.
namespace std {
#define NDCUDA_OVERLOADS(function, accepted)                               \
  using ::function;                                                        \
  template <class A, class... Rest, class = ndcuda::detail::promoted_t<A>> \
  auto function(A x, Rest... rest) -> decltype(::function(0.0, rest...)) { \
    return ::function(static_cast<double>(x), rest...);                    \
  }
NDCUDA_CMATH_SINGLE(NDCUDA_OVERLOADS)
#undef NDCUDA_OVERLOADS

#define NDCUDA_OVERLOADS(function, accepted)                           \
  template <class = void>                                              \
  float function(float x, float y) {                                   \
    return ::function(x, y);                                           \
  }                                                                    \
  template <class = void>                                              \
  double function(double x, double y) {                                \
    return ::function(x, y);                                           \
  }                                                                    \
  template <class A, class B>                                          \
  ndcuda::detail::promoted_t<A, B> function(A x, B y) {                \
    return ::function(static_cast<double>(x), static_cast<double>(y)); \
  }
NDCUDA_CMATH_PAIRS(NDCUDA_OVERLOADS)
#undef NDCUDA_OVERLOADS

using ::abs, ::fma, ::labs, ::llabs, ::remquo, ::size_t;

template <class A, class B, class C>
ndcuda::detail::promoted_t<A, B, C> fma(A x, B y, C z) {
  return ::fma(static_cast<double>(x), static_cast<double>(y), static_cast<double>(z));
}
template <class A, class B>
ndcuda::detail::promoted_t<A, B> remquo(A x, B y, int* quotient) {
  return ::remquo(static_cast<double>(x), static_cast<double>(y), quotient);
}
template <class = void>
float hypot(float x, float y, float z) {
  return ::norm3df(x, y, z);
}
template <class A, class B, class C>
ndcuda::detail::promoted_t<A, B, C> hypot(A x, B y, C z) {
  return ::norm3d(static_cast<double>(x), static_cast<double>(y), static_cast<double>(z));
}

using ndcuda::detail::user_scope::int16_t, ndcuda::detail::user_scope::uint16_t;
using ndcuda::detail::user_scope::int32_t, ndcuda::detail::user_scope::uint32_t;
using ndcuda::detail::user_scope::int64_t, ndcuda::detail::user_scope::uint64_t;
using ndcuda::detail::user_scope::int8_t, ndcuda::detail::user_scope::uint8_t;

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T, size_t N>
constexpr T min(const T (&values)[N]) {
  T least = values[0];
  for (const T& each : values) least = std::min(least, each);
  return least;
}
template <class T, size_t N>
constexpr T max(const T (&values)[N]) {
  T greatest = values[0];
  for (const T& each : values) greatest = std::max(greatest, each);
  return greatest;
}
template <class T>
constexpr T clamp(T value, T low, T high) {
  return value < low ? low : high < value ? high : value;
}
}  // namespace std

namespace ndcuda::detail {

/// The element type that a parameter or result stands for.
template <class T>
struct element_of {
  using type = choose_t<is_same<T, long long>, i64,
                        choose_t<is_same<T, unsigned long long>, u64,
                                 choose_t<is_same<T, char>, choose_t<(char(-1) < 0), i8, u8>, T>>>;
};
template <class T>
struct element_of<const T&> : element_of<T> {};

template <bool Value>
struct verdict {
  static NDCUDA_CONSTANT bool value = Value;
};

template <class Wanted>
struct signature {
  /// Picks from overloads and templates.
  static verdict<true> fits(Wanted*);

  template <class R, class... A>
  static verdict<is_same<Wanted, typename element_of<R>::type(typename element_of<A>::type...)>>
      fits(R (*)(A...));
};

/// A fold, as in ops/folds.hpp, whose identity has the bits `Low` and `High`.
template <class T, class Combine, u64 Low, u64 High>
struct user_fold {
  using state = T;
  static NDCUDA_CONSTANT bool rounds = !is_integer<T>;

  static __forceinline__ T identity() {
    const u64 words[] = {Low, High};
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }
  static __forceinline__ T lift(T value) { return value; }
  static __forceinline__ T combine(T a, T b) { return Combine{}(a, b); }
  static __forceinline__ T finish(T total, i64 /*count*/) { return total; }
};

}  // namespace ndcuda::detail
