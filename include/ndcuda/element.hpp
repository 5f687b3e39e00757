// The element types.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ndcuda/detail/ops/promotion.hpp"

namespace ndcuda {

namespace detail {

// clang-format off
enum class dtype : u8 {
  boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64,
  float16, bfloat16, float32, float64, complex64, complex128
};
// clang-format on

// As a local constant, it would be copied at each call.
inline constexpr std::uint8_t element_sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};

constexpr int size_of(dtype type) { return element_sizes[static_cast<int>(type)]; }

template <class T>
concept element =
    (std::is_integral_v<T> && sizeof(T) <= 8 && !std::is_const_v<T>) ||
    is_one_of<T, half, bfloat16, float, double, std::complex<float>, std::complex<double>>;

template <class Signed, class Unsigned, class T>
using with_sign_of = std::conditional_t<std::is_signed_v<T>, Signed, Unsigned>;

template <class T>
auto kernel_value() {
  if constexpr (is_one_of<T, std::complex<float>, std::complex<double>>) {
    return math::complex<typename T::value_type>{};
  } else if constexpr (!std::is_integral_v<T> || std::is_same_v<T, bool>) {
    return T{};
  } else if constexpr (sizeof(T) <= 2) {
    return choose_t<sizeof(T) == 1, with_sign_of<i8, u8, T>, with_sign_of<i16, u16, T>>{};
  } else {
    return choose_t<sizeof(T) == 4, with_sign_of<i32, u32, T>, with_sign_of<i64, u64, T>>{};
  }
}

/// The type, with T's layout, that functors see: `long long` is `i64`, `std::complex` is ours.
template <class T>
using kernel_t = decltype(kernel_value<std::remove_const_t<T>>());

/// The type that users see in place of a functor's result type.
template <class K>
using public_t = std::conditional_t<is_complex<K>, std::complex<real_t<K>>, K>;

template <class K, class... Listed>
constexpr int position_of() {
  int position = 0;
  static_cast<void>(((is_same<K, Listed> || (++position, false)) || ...));
  return position;
}

template <class T>
inline constexpr auto dtype_of =
    static_cast<dtype>(position_of<kernel_t<T>, bool, i8, u8, i16, u16, i32, u32, i64, u64, f16,
                                   bf16, f32, f64, c64, c128>());

template <class T>
kernel_t<T> to_kernel(T value) {
  if constexpr (is_complex<kernel_t<T>>) {
    return {value.real(), value.imag()};
  } else {
    return static_cast<kernel_t<T>>(value);
  }
}

template <class T, int Digits, int MaxExponent>
struct small_float_limits : std::numeric_limits<float> {
  static constexpr bool is_iec559 = Digits == 11;
  static constexpr int digits = Digits;
  static constexpr int digits10 = (Digits - 1) * 301 / 1000;
  static constexpr int max_digits10 = 2 + Digits * 301 / 1000;
  static constexpr int max_exponent = MaxExponent;
  static constexpr int min_exponent = 3 - MaxExponent;
  static constexpr int max_exponent10 = MaxExponent * 301 / 1000;
  static constexpr int min_exponent10 = (2 - MaxExponent) * 301 / 1000;

  static NDCUDA_ANYWHERE T min() noexcept { return from_fields(1, 0); }
  static NDCUDA_ANYWHERE T max() noexcept { return from_fields(special, -1); }
  static NDCUDA_ANYWHERE T lowest() noexcept { return T::from_bits(max().bits() | 0x8000U); }
  static NDCUDA_ANYWHERE T epsilon() noexcept { return from_fields(MaxExponent - Digits, 0); }
  static NDCUDA_ANYWHERE T round_error() noexcept { return 0.5F; }
  static NDCUDA_ANYWHERE T infinity() noexcept { return from_fields(special, 0); }
  // NOLINTNEXTLINE(readability-identifier-naming)
  static NDCUDA_ANYWHERE T quiet_NaN() noexcept { return from_fields(special, 1 << (Digits - 2)); }
  static NDCUDA_ANYWHERE T signaling_NaN() noexcept { return from_fields(special, 1); }  // NOLINT
  static NDCUDA_ANYWHERE T denorm_min() noexcept { return from_fields(0, 1); }

 private:
  static constexpr int special = 2 * MaxExponent - 1;
  static NDCUDA_ANYWHERE T from_fields(int exponent, int fraction) {
    return T::from_bits(static_cast<u16>((exponent << (Digits - 1)) + fraction));
  }
};

}  // namespace detail
}  // namespace ndcuda

template <>
struct std::numeric_limits<ndcuda::half>
    : ndcuda::detail::small_float_limits<ndcuda::half, 11, 16> {};
template <>
struct std::numeric_limits<ndcuda::bfloat16>
    : ndcuda::detail::small_float_limits<ndcuda::bfloat16, 8, 128> {};
