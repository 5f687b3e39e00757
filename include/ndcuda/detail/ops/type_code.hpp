// A kernel parameter's type as a number, which the host compiler and NVRTC work out alike.
#pragma once

#include "ndcuda/detail/ops/kernel_view.hpp"
#include "ndcuda/detail/ops/promotion.hpp"

#ifdef __CUDACC_RTC__
struct __half;
struct __nv_bfloat16;
#endif

namespace ndcuda::detail {

enum class passing : u8 { value, pointer, view };

// clang-format off
enum class type_family : u8 {
  nothing, boolean, signed_integer, unsigned_integer, floating, float16, brain_float16, complex,
  other
};
// clang-format on

/// Types that differ only in name, such as `long` and `long long`, have the same code. For a
/// pointer or view, all but `how` and `rank` describe the elements.
struct type_code {
  passing how = passing::value;
  type_family family = type_family::nothing;
  bool is_const = false;
  u8 rank = 0;
  u64 alignment = 0;
  u64 bytes = 0;

  constexpr u64 packed() const {
    return static_cast<u64>(how) | static_cast<u64>(family) << 2 | u64{is_const} << 7 |
           u64{rank} << 8 | alignment << 16 | bytes << 32;
  }

  static constexpr type_code unpacked(u64 bits) {
    return {static_cast<passing>(bits & 3), static_cast<type_family>(bits >> 2 & 31),
            (bits >> 7 & 1) != 0,           static_cast<u8>(bits >> 8),
            bits >> 16 & 0xffff,            bits >> 32};
  }
};

template <class T>
constexpr type_family family_of() {
  if constexpr (__is_enum(T)) return family_of<__underlying_type(T)>();
  if constexpr (is_same<T, bool>) return type_family::boolean;
  if constexpr (is_one_of<T, float, double>) return type_family::floating;
  if constexpr (is_builtin_number<T> && !is_same<T, long double>) {
    return static_cast<T>(-1) > T{} ? type_family::unsigned_integer : type_family::signed_integer;
  }
#ifdef __CUDACC_RTC__
  if constexpr (is_same<T, __half>) return type_family::float16;
  if constexpr (is_same<T, __nv_bfloat16>) return type_family::brain_float16;
#endif
  return is_same<T, f16>    ? type_family::float16
         : is_same<T, bf16> ? type_family::brain_float16
         : is_complex<T>    ? type_family::complex
                            : type_family::other;
}

template <class T>
struct code_of {
  static constexpr type_code value = {passing::value, family_of<T>(), false, 0,
                                      alignof(T),     sizeof(T)};
};

template <>
struct code_of<void> {
  static constexpr type_code value = {};
};

template <class T>
constexpr type_code code_of_elements(passing how, bool is_const, u64 rank = 0) {
  type_code code = code_of<T>::value;
  // Nothing that the host can pass matches a pointer to pointers.
  if (code.how != passing::value) code.family = type_family::other;
  code.how = how;
  code.is_const = is_const;
  code.rank = static_cast<u8>(rank);
  return code;
}

template <class T>
struct code_of<volatile T> : code_of<T> {};

template <class T>
struct code_of<T*> {
  static constexpr type_code value = code_of_elements<T>(passing::pointer, false);
};

template <class T>
struct code_of<const T*> {
  static constexpr type_code value = code_of_elements<T>(passing::pointer, true);
};

template <class T, decltype(sizeof(0)) N>
struct code_of<kernel_view<T, N>> {
  static constexpr type_code value = code_of_elements<T>(passing::view, false, N);
};

template <class T, decltype(sizeof(0)) N>
struct code_of<kernel_view<const T, N>> {
  static constexpr type_code value = code_of_elements<T>(passing::view, true, N);
};

}  // namespace ndcuda::detail
