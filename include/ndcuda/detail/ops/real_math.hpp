// The C math library, overloaded on float and double in the same way on the CPU and the GPU.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>  // NOLINT(modernize-deprecated-headers): the global names are the portable ones
#endif

#include "ndcuda/detail/ops/scalars.hpp"

// Each list gives a function's name, and the types that its functor accepts.
// clang-format off
#define NDCUDA_UNARY_MATH(X)                                                                    \
  X(exp, numbers) X(exp2, numbers) X(expm1, numbers) X(log, numbers) X(log2, numbers)           \
  X(log10, numbers) X(log1p, numbers) X(sqrt, numbers) X(cbrt, reals) X(sin, numbers)           \
  X(cos, numbers) X(tan, numbers) X(asin, numbers) X(acos, numbers) X(atan, numbers)            \
  X(sinh, numbers) X(cosh, numbers) X(tanh, numbers) X(asinh, numbers) X(acosh, numbers)        \
  X(atanh, numbers) X(erf, reals) X(erfc, reals) X(tgamma, reals) X(ceil, reals)                \
  X(floor, reals) X(trunc, reals) X(round, reals) X(nearbyint, reals) X(rint, reals)            \
  X(fabs, reals)
#define NDCUDA_PLAIN_BINARY_MATH(X)                                                             \
  X(atan2, reals) X(fmod, reals) X(remainder, reals) X(fmax, reals) X(fmin, reals)              \
  X(fdim, reals) X(copysign, reals)
#define NDCUDA_BINARY_MATH(X) NDCUDA_PLAIN_BINARY_MATH(X) X(hypot, reals)
// clang-format on

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::math {

#ifdef __CUDACC_RTC__
#define NDCUDA_USING(function, accepted) using ::function;
NDCUDA_UNARY_MATH(NDCUDA_USING)
NDCUDA_PLAIN_BINARY_MATH(NDCUDA_USING)
#undef NDCUDA_USING
using ::fma;
using ::lgamma;
using ::pow;
#else
// Not the standard overloads, which have the flags of the user's file.
#define NDCUDA_UNARY(function, accepted)                      \
  inline float function(float x) { return ::function##f(x); } \
  inline double function(double x) { return ::function(x); }
#define NDCUDA_BINARY(function, accepted)                                 \
  inline float function(float x, float y) { return ::function##f(x, y); } \
  inline double function(double x, double y) { return ::function(x, y); }
NDCUDA_UNARY_MATH(NDCUDA_UNARY)
NDCUDA_BINARY_MATH(NDCUDA_BINARY)
NDCUDA_BINARY(pow, numbers)
#undef NDCUDA_UNARY
#undef NDCUDA_BINARY
inline float fma(float x, float y, float z) { return ::fmaf(x, y, z); }
inline double fma(double x, double y, double z) { return ::fma(x, y, z); }

// The plain forms write a global, on which threads would race.
inline float lgamma(float x) {
  int sign = 0;
  return ::lgammaf_r(x, &sign);
}
inline double lgamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}
#endif

template <class T>
inline NDCUDA_CONSTANT T pi = static_cast<T>(3.14159265358979323846);

template <class T>
inline NDCUDA_CONSTANT T largest =
    static_cast<T>(sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023);

template <class T>
T infinity() {
  return static_cast<T>(same_bits<float>(0x7f800000U));
}

template <class T>
T not_a_number() {
  return static_cast<T>(same_bits<float>(0x7fc00000U));
}

template <class T>
bool is_infinite(T x) {
  return fabs(x) > largest<T>;
}

template <class T>
bool is_finite(T x) {
  return fabs(x) <= largest<T>;
}

#ifdef __CUDACC_RTC__
/// CUDA's can be a little too large, which at the top of the range is infinite.
template <class T>
T hypot(T x, T y) {
  const T size = ::hypot(x, y);
  if (!is_infinite(size) || !is_finite(x) || !is_finite(y)) return size;
  const T larger = fmax(fabs(x), fabs(y));
  const T ratio = fmin(fabs(x), fabs(y)) / larger;
  return larger * sqrt(fma(ratio, ratio, T{1}));
}
#endif

}  // namespace ndcuda::detail::math
NDCUDA_END_EXACT_MATH
