// The functors behind the arithmetic and bitwise operators. None has undefined behaviour.
#pragma once

#include "ndcuda/detail/ops/promotion.hpp"

/// Declares the name and header by which generated code finds a functor, and the types that it
/// accepts. NVRTC needs none of them, and would make each a variable in the GPU's memory.
#ifdef __CUDACC_RTC__
#define NDCUDA_FUNCTOR(functor, accepted) static_assert(true)
#else
#define NDCUDA_FUNCTOR(functor, accepted)              \
  static constexpr const char* name = #functor;        \
  static constexpr const char* header = NDCUDA_HEADER; \
  static constexpr domain accepts = domain::accepted
#endif

#define NDCUDA_HEADER "arithmetic"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::ops {

// Integers compute as unsigned, so that overflow wraps.
template <class Result, class T>
auto wrapping(T value) {
  if constexpr (is_integer<Result>) {
    return static_cast<unsigned_t<Result>>(static_cast<Result>(value));
  } else {
    return widen<Result>(value);
  }
}

// A real factor stays real: as a complex number it would turn infinities into NaN.
template <class Result, class T>
auto factor(T value) {
  return wrapping<choose_t<is_complex<T>, Result, real_t<Result>>>(value);
}

/// The upper half of the product, for signed and unsigned types of 32 or 64 bits.
template <class T>
T upper_product(T a, T b) {
#ifdef __CUDACC_RTC__
  if constexpr (is_same<T, i32>) {
    return static_cast<i32>(i64{a} * b >> 32);
  } else if constexpr (is_same<T, u32>) {
    return __umulhi(a, b);  // from a 64-bit product, the compiler makes two instructions
  } else if constexpr (is_same<T, i64>) {
    return __mul64hi(a, b);
  } else {
    return __umul64hi(a, b);
  }
#else
  __extension__ using for_long = choose_t<is_signed_integer<T>, __int128, unsigned __int128>;
  using wide = choose_t<sizeof(T) == 8, for_long, choose_t<is_signed_integer<T>, i64, u64>>;
  return static_cast<T>(wide{a} * b >> 8 * sizeof(T));
#endif
}

// A cast is this functor with another result type.
struct cast {
  NDCUDA_FUNCTOR(cast, numbers);
  template <class A>
  A operator()(A a) const {
    return a;
  }
};

struct positive {
  NDCUDA_FUNCTOR(positive, numbers);
  template <class A>
  auto operator()(A a) const {
    return convert<promote_t<A>>(a);
  }
};

struct negative {
  NDCUDA_FUNCTOR(negative, numbers);
  template <class A>
  auto operator()(A a) const {
    return convert<promote_t<A>>(-wrapping<promote_t<A>>(a));
  }
};

#define NDCUDA_WRAPPING_OPERATOR(functor, accepted, symbol) \
  struct functor {                                          \
    NDCUDA_FUNCTOR(functor, accepted);                      \
    template <class A, class B>                             \
    auto operator()(A a, B b) const {                       \
      using R = promote_t<A, B>;                            \
      return convert<R>(factor<R>(a) symbol factor<R>(b));  \
    }                                                       \
  }
NDCUDA_WRAPPING_OPERATOR(add, numbers, +);
NDCUDA_WRAPPING_OPERATOR(subtract, numbers, -);
NDCUDA_WRAPPING_OPERATOR(multiply, numbers, *);
NDCUDA_WRAPPING_OPERATOR(bitwise_and, integers, &);
NDCUDA_WRAPPING_OPERATOR(bitwise_or, integers, |);
NDCUDA_WRAPPING_OPERATOR(bitwise_xor, integers, ^);
#undef NDCUDA_WRAPPING_OPERATOR

struct bitwise_not {
  NDCUDA_FUNCTOR(bitwise_not, integers);
  template <class A>
  auto operator()(A a) const {
    return ~convert<promote_t<A>>(a);
  }
};

struct divide {
  NDCUDA_FUNCTOR(divide, numbers);
  template <class A, class B>
  auto operator()(A a, B b) const {
    using R = promote_t<A, B>;
    if constexpr (is_integer<R>) {
      if (b == 0) return R{0};
      if (is_signed_integer<R> && convert<R>(b) == convert<R>(-1)) return negative{}(convert<R>(a));
      return convert<R>(a) / convert<R>(b);
    } else {
      return convert<R>(widen<R>(a) / factor<R>(b));
    }
  }
};

struct modulo {
  NDCUDA_FUNCTOR(modulo, integers);
  template <class A, class B>
  auto operator()(A a, B b) const {
    using R = promote_t<A, B>;
    if (b == 0 || (is_signed_integer<R> && convert<R>(b) == convert<R>(-1))) return R{0};
    return convert<R>(a) % convert<R>(b);
  }
};

struct left_shift {
  NDCUDA_FUNCTOR(left_shift, integers);
  template <class A, class B>
  auto operator()(A a, B count) const {
    using R = promote_t<A>;
    return convert<u64>(count) < 8 * sizeof(R) ? convert<R>(wrapping<R>(a) << count) : R{0};
  }
};

struct right_shift {
  NDCUDA_FUNCTOR(right_shift, integers);
  template <class A, class B>
  auto operator()(A a, B count) const {
    using R = promote_t<A>;
    if (convert<u64>(count) < 8 * sizeof(R)) return convert<R>(a) >> count;
    return is_signed_integer<R> ? convert<R>(a) >> (8 * sizeof(R) - 1) : R{0};
  }
};

struct square {
  NDCUDA_FUNCTOR(square, numbers);
  template <class A>
  auto operator()(A a) const {
    return multiply{}(a, a);
  }
};

struct cube {
  NDCUDA_FUNCTOR(cube, numbers);
  template <class A>
  auto operator()(A a) const {
    const auto x = wrapping<promote_t<A>>(a);
    return convert<promote_t<A>>(x * x * x);
  }
};

}  // namespace ndcuda::detail::ops
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
