// The GPU's operations on 16-bit floats, which need fewer instructions than those on float.
// tests/small_float_math.cpp checks each for every argument.
#pragma once

#include "kernels/short_functions.cuh"
#include "ndcuda/detail/ops/functions.hpp"

namespace ndcuda::detail {

// The assembler joins these in pairs, for neighbouring lanes. A sum or product that is rounded once
// equals one that is rounded to float first, since a float has twice the digits and two more.
#define NDCUDA_NATIVE_ARITHMETIC(T, suffix, one)                   \
  __forceinline__ T fused(T a, T b, T c) {                         \
    u16 bits;                                                      \
    asm("fma.rn." suffix " %0, %1, %2, %3;"                        \
        : "=h"(bits)                                               \
        : "h"(a.bits()), "h"(b.bits()), "h"(c.bits()));            \
    return T::from_bits(bits);                                     \
  }                                                                \
  template <>                                                      \
  __forceinline__ auto ops::add::operator()(T a, T b) const {      \
    return fused(a, T::from_bits(one), b);                         \
  }                                                                \
  template <>                                                      \
  __forceinline__ auto ops::subtract::operator()(T a, T b) const { \
    return fused(b, T::from_bits(0x8000 | (one)), a);              \
  }                                                                \
  template <>                                                      \
  __forceinline__ auto ops::multiply::operator()(T a, T b) const { \
    return fused(a, b, T::from_bits(0x8000));                      \
  }                                                                \
  template <>                                                      \
  __forceinline__ auto ops::negative::operator()(T a) const {      \
    return subtract{}(T::from_bits(0x8000), a);                    \
  }
NDCUDA_NATIVE_ARITHMETIC(f16, "f16", 0x3c00)
#if __CUDA_ARCH__ >= 800
NDCUDA_NATIVE_ARITHMETIC(bf16, "bf16", 0x3f80)
#endif
#undef NDCUDA_NATIVE_ARITHMETIC

// No quotient of halves leaves a float's normal range, so one correction rounds it properly.
__forceinline__ f16 divided_by_half(f32 dividend, f32 divisor) {
  const f32 inverse = approximate::reciprocal(divisor);
  const f32 estimate = dividend * inverse;
  const f32 rest = math::fma(-divisor, estimate, dividend);
  // Zeros keep their sign, and infinities leave a rest of NaN.
  return select(math::fabs(rest) > 0, math::fma(rest, inverse, estimate), estimate);
}

template <>
__forceinline__ auto ops::divide::operator()(f16 a, f16 b) const {
  return divided_by_half(a, b);
}

template <>
__forceinline__ auto ops::divide::operator()(i32 a, f16 b) const {
  return divided_by_half(static_cast<f32>(a), b);
}

// A quotient of 8-bit numbers is never within this one's error of a tie, unless it is subnormal.
template <>
__forceinline__ auto ops::divide::operator()(bf16 a, bf16 b) const {
  f32 quotient;
  asm("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(f32{a}), "f"(f32{b}));
  return bf16(quotient);
}

#define NDCUDA_SHORT_FUNCTION(function)                               \
  template <>                                                         \
  __forceinline__ auto ops::function##_of::operator()(f16 a) const {  \
    return f16(short_functions<f16>::function(a));                    \
  }                                                                   \
  template <>                                                         \
  __forceinline__ auto ops::function##_of::operator()(bf16 a) const { \
    return bf16(short_functions<bf16>::function(a));                  \
  }
NDCUDA_SHORT_FUNCTION(sqrt)
NDCUDA_SHORT_FUNCTION(exp)
NDCUDA_SHORT_FUNCTION(exp2)
NDCUDA_SHORT_FUNCTION(expm1)
NDCUDA_SHORT_FUNCTION(log)
NDCUDA_SHORT_FUNCTION(log2)
NDCUDA_SHORT_FUNCTION(log10)
NDCUDA_SHORT_FUNCTION(log1p)
NDCUDA_SHORT_FUNCTION(sin)
NDCUDA_SHORT_FUNCTION(cos)
NDCUDA_SHORT_FUNCTION(tanh)
NDCUDA_SHORT_FUNCTION(erf)
#undef NDCUDA_SHORT_FUNCTION

#define NDCUDA_SHORT_POWER(T, Exponent)                                 \
  template <>                                                           \
  __forceinline__ auto ops::pow_of::operator()(T a, Exponent b) const { \
    return T(short_functions<T>::pow(a, static_cast<f32>(b)));          \
  }
NDCUDA_SHORT_POWER(f16, f16)
NDCUDA_SHORT_POWER(f16, i32)
NDCUDA_SHORT_POWER(bf16, bf16)
NDCUDA_SHORT_POWER(bf16, i32)
#undef NDCUDA_SHORT_POWER

}  // namespace ndcuda::detail
