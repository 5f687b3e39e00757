// The element types as the operations see them.
//
// Every header in this folder is compiled by both the host compiler and NVRTC, so it is C++17 and
// needs no standard header on the GPU.
#pragma once

#include "ndcuda/detail/ops/compilers.hpp"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
static_assert(sizeof(i64) == 8, "ndcuda needs a platform whose long has 64 bits");

template <class A, class B>
inline NDCUDA_CONSTANT bool is_same = false;
template <class A>
inline NDCUDA_CONSTANT bool is_same<A, A> = true;

template <class T, class... Choices>
inline NDCUDA_CONSTANT bool is_one_of = (is_same<T, Choices> || ...);

template <bool Condition, class Yes, class No>
struct choose {
  using type = Yes;
};
template <class Yes, class No>
struct choose<false, Yes, No> {
  using type = No;
};
template <bool Condition, class Yes, class No>
using choose_t = typename choose<Condition, Yes, No>::type;

template <class T>
inline NDCUDA_CONSTANT bool is_builtin_number =
    is_one_of<T, bool, char, i8, u8, i16, u16, i32, u32, i64, u64, long long, unsigned long long,
              float, double, long double>;

template <class To, class From>
NDCUDA_ANYWHERE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
#ifdef __CUDACC_RTC__
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
#else
  return __builtin_bit_cast(To, from);
#endif
}

// Narrows to float so that a second rounding, to 16 bits, gives what a single one would have.
template <class T>
NDCUDA_ANYWHERE float round_to_odd(T value) {
  const auto nearest = static_cast<float>(value);
  if constexpr (sizeof(T) <= 2 || is_same<T, float>) {
    return nearest;
  } else if constexpr (static_cast<T>(0.5) != 0) {  // nvcc warns if device code names long double
    if (static_cast<T>(nearest) == value || value != value) return nearest;
    const bool too_far = (static_cast<T>(nearest) > value) == (value > 0);
    return same_bits<float>((same_bits<u32>(nearest) - (too_far ? 1U : 0U)) | 1U);
  } else if constexpr (sizeof(T) == 4) {
    return round_to_odd(static_cast<double>(value));
  } else {
    // Fold the bits that a double would drop into one that it keeps.
    const T low = value & 0x7ff;
    const bool fits = nearest > -0x1p53F && nearest < 0x1p53F;
    return round_to_odd(static_cast<double>(fits || low == 0 ? value : (value - low) | 0x800));
  }
}

#ifdef __CUDA_ARCH__
// The GPU's conversions, which a constant expression cannot use.
#ifdef __CUDACC_RTC__
#define NDCUDA_AT_RUN_TIME(value) return value
#else
#define NDCUDA_AT_RUN_TIME(value) \
  if (!__builtin_is_constant_evaluated()) return value
#endif

__device__ inline u16 float_to_half(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

__device__ inline float half_to_float(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// After a shift, the assembler would not round two neighbours with one quick instruction.
__device__ inline float bfloat16_to_float(u16 bits) {
  float value;
  asm("mov.b32 %0, {0, %1};" : "=f"(value) : "h"(bits));
  return value;
}

#if __CUDA_ARCH__ >= 800
__device__ inline u16 float_to_bfloat16(float value) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif
#endif

struct half_format {
  static NDCUDA_ANYWHERE u16 from_float(float value) {
#ifdef __CUDA_ARCH__
    NDCUDA_AT_RUN_TIME(float_to_half(value));
#endif
#ifndef __CUDACC_RTC__
    const u32 sign = (same_bits<u32>(value) >> 16) & 0x8000U;
    const u32 size = same_bits<u32>(value) & 0x7fffffffU;
    // Masks in place of branches keep loops over halves vectorisable.
    const u32 is_small = 0U - static_cast<u32>(size < 0x38800000U);
    // Adding 0.5 leaves a subnormal half's digits, rounded, at the bottom of the float.
    const u32 subnormal = same_bits<u32>(same_bits<float>(size & is_small) + 0.5F) - 0x3f000000U;
    const u32 normal = (size - 0x38000000U + 0xfffU + ((size >> 13) & 1U)) >> 13;
    const u32 is_large = 0U - static_cast<u32>(size >= 0x47800000U);
    const u32 large = 0x7c00U | (static_cast<u32>(size > 0x7f800000U) << 9);
    return static_cast<u16>(sign | subnormal | (large & is_large) |
                            (normal & ~(is_small | is_large)));
#endif
  }

  static NDCUDA_ANYWHERE float to_float(u16 bits) {
#ifdef __CUDA_ARCH__
    NDCUDA_AT_RUN_TIME(half_to_float(bits));
#endif
#ifndef __CUDACC_RTC__
    const u32 size = bits & 0x7fffU;
    const u32 subnormal = same_bits<u32>(same_bits<float>(0x3f000000U + size) - 0.5F);
    const u32 is_small = 0U - static_cast<u32>(size < 0x400U);
    const u32 is_large = 0U - static_cast<u32>(size >= 0x7c00U);
    const u32 normal = (size << 13) + 0x38000000U + (is_large & 0x38000000U);
    return same_bits<float>(((bits & 0x8000U) << 16) | (subnormal & is_small) |
                            (normal & ~is_small));
#endif
  }
};

struct bfloat16_format {
  static NDCUDA_ANYWHERE u16 from_float(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    NDCUDA_AT_RUN_TIME(float_to_bfloat16(value));
#endif
#if !defined(__CUDACC_RTC__) || __CUDA_ARCH__ < 800
    const u32 bits = same_bits<u32>(value);
    const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
    return static_cast<u16>((is_nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1U)) >>
                            16);
#endif
  }

  static NDCUDA_ANYWHERE float to_float(u16 bits) {
#ifdef __CUDA_ARCH__
    NDCUDA_AT_RUN_TIME(bfloat16_to_float(bits));
#endif
#ifndef __CUDACC_RTC__
    return same_bits<float>(static_cast<u32>(bits) << 16);
#endif
  }
};
#undef NDCUDA_AT_RUN_TIME

template <bool Condition>
struct only_if {};
template <>
struct only_if<true> {
  using type = int;
};

/// A 16-bit float. It converts from any number, rounding once to nearest even, and to `float`.
template <class Format>
class small_float {
 public:
  small_float() = default;
  template <class T, typename only_if<is_builtin_number<T>>::type = 0>
  NDCUDA_ANYWHERE small_float(T value) : bits_(Format::from_float(round_to_odd(value))) {}
  template <class Other>
  NDCUDA_ANYWHERE explicit small_float(small_float<Other> value)
      : small_float(static_cast<float>(value)) {}

  NDCUDA_ANYWHERE operator float() const { return Format::to_float(bits_); }

  static NDCUDA_ANYWHERE small_float from_bits(u16 bits) {
    small_float value{};
    value.bits_ = bits;
    return value;
  }
  NDCUDA_ANYWHERE u16 bits() const { return bits_; }

  NDCUDA_ANYWHERE small_float& operator+=(float other) { return *this = *this + other; }
  NDCUDA_ANYWHERE small_float& operator-=(float other) { return *this = *this - other; }
  NDCUDA_ANYWHERE small_float& operator*=(float other) { return *this = *this * other; }
  NDCUDA_ANYWHERE small_float& operator/=(float other) { return *this = *this / other; }

 private:
  u16 bits_;
};

namespace math {
// Has the layout of std::complex, and lives beside the functions that overload on it.
template <class T>
struct complex {
  T re;
  T im;
};
}  // namespace math

using f16 = small_float<half_format>;
using bf16 = small_float<bfloat16_format>;
using f32 = float;
using f64 = double;
using c64 = math::complex<float>;
using c128 = math::complex<double>;

}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH

namespace ndcuda {

/// IEEE binary16. Converts from any number and to `float`; `bits()` and `from_bits` are raw access.
using half = detail::f16;

/// The upper half of a `float`, with the same members as `half`.
using bfloat16 = detail::bf16;

}  // namespace ndcuda
