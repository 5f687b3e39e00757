// Result types, and conversions that are defined for every value.
#pragma once

#include "ndcuda/detail/ops/scalars.hpp"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

template <class T>
inline NDCUDA_CONSTANT bool is_signed_integer = is_one_of<T, i8, i16, i32, i64>;
template <class T>
inline NDCUDA_CONSTANT bool is_integer =
    is_signed_integer<T> || is_one_of<T, bool, u8, u16, u32, u64>;
template <class T>
inline NDCUDA_CONSTANT bool is_small_float = is_one_of<T, f16, bf16>;
template <class T>
inline NDCUDA_CONSTANT bool is_complex = is_one_of<T, c64, c128>;

/// The element types that an operation accepts.
enum class domain : u8 { integers, reals, numbers };

/// How an operation puts its last operand into an array.
enum class offset_write : u8 {
  none,
  store,
  add,
  keep_if,  ///< After those of earlier elements, where a mask holds. See indexed/filter.cpp.
};

template <class T>
using real_t = choose_t<is_same<T, c64>, f32, choose_t<is_same<T, c128>, f64, T>>;

/// The type in which an operation on T computes.
template <class T>
using wide_t = choose_t<is_small_float<T>, f32, T>;

/// As in <cmath>, integers become double.
template <class T>
using floating_t = choose_t<is_integer<T>, f64, T>;

template <class T>
using unsigned_t = choose_t<sizeof(T) == 8, u64, u32>;

template <class A, class B>
auto promote() {
  if constexpr (is_complex<A> || is_complex<B>) {
    return choose_t<is_one_of<f64, real_t<A>, real_t<B>>, c128, c64>{};
  } else if constexpr (is_small_float<A> && (is_integer<B> || is_same<A, B>)) {
    return A{};
  } else if constexpr (is_small_float<B> && is_integer<A>) {
    return B{};
  } else {
    return decltype(wide_t<A>{} + wide_t<B>{}){};
  }
}

/// The type of `a + b`.
template <class A, class B = A>
using promote_t = decltype(promote<A, B>());

/// Whether C++ would turn a negative operand into a huge one.
template <class A, class B>
inline NDCUDA_CONSTANT bool mixes_signs =
    is_one_of<promote_t<A, B>, u32, u64> && (is_signed_integer<A> || is_signed_integer<B>);

/// The type of `condition ? a : b`.
template <class A, class B>
using ternary_t = choose_t<is_same<A, B>, A, promote_t<A, B>>;

/// The same, except that a negative number stays negative.
template <class A, class B>
using common_t = choose_t<mixes_signs<A, B>, i64, ternary_t<A, B>>;

/// The same, except that a uint64 stays one. Negative numbers must then be refused.
template <class A, class B>
using joined_t = choose_t<is_one_of<u64, A, B>, ternary_t<A, B>, common_t<A, B>>;

template <class T>
inline NDCUDA_CONSTANT T highest =
    static_cast<T>(~u64{0} >> (64 - 8 * sizeof(T) + is_signed_integer<T>));
template <class T>
inline NDCUDA_CONSTANT T lowest = static_cast<T>(is_signed_integer<T> ? ~highest<T> : 0);

template <class To, class From>
To saturate(From value) {
  // One past the highest value is a power of two, which floats hold exactly.
  constexpr From limit = static_cast<From>((highest<To> >> 1) + 1) * 2;
  if (value >= limit) return highest<To>;
  if (value <= static_cast<From>(lowest<To>)) return lowest<To>;
  return value == value ? static_cast<To>(value) : To{0};
}

template <class To, class From>
To convert(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (is_small_float<From>) {
    return convert<To>(static_cast<f32>(value));
  } else if constexpr (is_complex<From> && is_complex<To>) {
    return {static_cast<real_t<To>>(value.re), static_cast<real_t<To>>(value.im)};
  } else if constexpr (is_complex<From>) {
    static_assert(is_same<To, bool>);
    return value.re != 0 || value.im != 0;
  } else if constexpr (is_complex<To>) {
    return {static_cast<real_t<To>>(value), 0};
  } else if constexpr (is_same<To, bool>) {
    return value != 0;
  } else if constexpr (is_integer<To> && !is_integer<From>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): i8 is a number
  }
}

/// Converts an operand to the type in which a `Result` is computed.
template <class Result, class T>
wide_t<Result> widen(T value) {
  return convert<wide_t<Result>>(value);
}

}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH
