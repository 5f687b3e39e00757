// The functors behind the math functions. Complex operands also need complex_math.hpp.
#pragma once

#include "ndcuda/detail/ops/comparison.hpp"
#include "ndcuda/detail/ops/real_math.hpp"

#define NDCUDA_HEADER "functions"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::ops {

// The calls are unqualified, so that the complex overloads may be declared later.
#define NDCUDA_UNARY(function, accepted)                                \
  struct function##_of {                                                \
    NDCUDA_FUNCTOR(function##_of, accepted);                            \
    template <class A>                                                  \
    auto operator()(A a) const {                                        \
      using math::function;                                             \
      return convert<floating_t<A>>(function(widen<floating_t<A>>(a))); \
    }                                                                   \
  };
NDCUDA_UNARY_MATH(NDCUDA_UNARY)
NDCUDA_UNARY(lgamma, reals)
#undef NDCUDA_UNARY

#define NDCUDA_BINARY(function, accepted)                    \
  struct function##_of {                                     \
    NDCUDA_FUNCTOR(function##_of, accepted);                 \
    template <class A, class B>                              \
    auto operator()(A a, B b) const {                        \
      using R = floating_t<promote_t<A, B>>;                 \
      using math::function;                                  \
      return convert<R>(function(widen<R>(a), widen<R>(b))); \
    }                                                        \
  };
NDCUDA_BINARY_MATH(NDCUDA_BINARY)
#undef NDCUDA_BINARY

struct pow_of {
  NDCUDA_FUNCTOR(pow_of, numbers);
  template <class A, class B>
  auto operator()(A a, B b) const {
    using R = floating_t<promote_t<A, B>>;
    using math::pow;
    const auto power = convert<R>(pow(widen<R>(a), widen<R>(b)));
    // The GPU's can fall just short of a whole number, which a conversion would then cut.
    if constexpr (is_integer<A> && is_integer<B>) {
      if (!is_negative(b)) return math::rint(power);
    }
    return power;
  }
};

struct fma {
  NDCUDA_FUNCTOR(fma, reals);
  template <class A, class B, class C>
  auto operator()(A a, B b, C c) const {
    using R = floating_t<promote_t<promote_t<A, B>, C>>;
    return convert<R>(math::fma(widen<R>(a), widen<R>(b), widen<R>(c)));
  }
};

struct abs {
  NDCUDA_FUNCTOR(abs, numbers);
  template <class A>
  auto operator()(A a) const {
    if constexpr (is_complex<A>) {
      return math::hypot(a.re, a.im);
    } else if constexpr (is_signed_integer<A>) {
      return a < 0 ? negative{}(a) : positive{}(a);
    } else if constexpr (is_integer<A>) {
      return a;
    } else {
      return fabs_of{}(a);
    }
  }
};

template <class Unsigned, class T>
Unsigned magnitude(T value) {
  return is_negative(value) ? -convert<Unsigned>(value) : convert<Unsigned>(value);
}

struct floor_mod {
  NDCUDA_FUNCTOR(floor_mod, reals);
  template <class A, class B>
  auto operator()(A a, B b) const {
    using R = promote_t<A, B>;
    if constexpr (mixes_signs<A, B>) {
      u64 rest = modulo{}(magnitude<R>(a), magnitude<R>(b));
      if (rest != 0 && is_negative(a) != is_negative(b)) rest = magnitude<R>(b) - rest;
      // It has the divisor's sign.
      return convert<choose_t<is_signed_integer<B>, i64, R>>(is_negative(b) ? -rest : rest);
    } else if constexpr (is_integer<R>) {
      const R rest = modulo{}(a, b);
      return rest != 0 && is_negative(rest) != is_negative(b) ? rest + convert<R>(b) : rest;
    } else {
      const auto divisor = widen<R>(b);
      const auto rest = math::fmod(widen<R>(a), divisor);
      if (rest == 0) return convert<R>(math::copysign(rest, divisor));
      return convert<R>((rest < 0) != (divisor < 0) ? rest + divisor : rest);
    }
  }
};

struct floor_divide {
  NDCUDA_FUNCTOR(floor_divide, reals);
  template <class A, class B>
  auto operator()(A a, B b) const {
    using R = promote_t<A, B>;
    if constexpr (mixes_signs<A, B>) {
      u64 quotient = divide{}(magnitude<R>(a), magnitude<R>(b));
      const bool has_rest = modulo{}(magnitude<R>(a), magnitude<R>(b)) != 0;
      if (is_negative(a) != is_negative(b)) quotient = -(quotient + has_rest);
      // It is no larger than the dividend.
      return convert<choose_t<is_signed_integer<A> && is_same<R, u32>, i32, i64>>(quotient);
    } else if constexpr (is_integer<R>) {
      const R rest = modulo{}(a, b);
      return subtract{}(divide{}(a, b), rest != 0 && is_negative(rest) != is_negative(b));
    } else {
      const auto x = widen<R>(a);
      const auto y = widen<R>(b);
      if (y == 0) return convert<R>(x / y);
      // Going through the exact remainder keeps 1 // 0.1 at 9.
      const auto rest = math::fmod(x, y);
      auto quotient = math::rint((x - rest) / y);
      if (rest != 0 && (rest < 0) != (y < 0)) quotient -= 1;
      return convert<R>(quotient == 0 ? math::copysign(quotient, x / y) : quotient);
    }
  }
};

struct deg2rad {
  NDCUDA_FUNCTOR(deg2rad, reals);
  template <class A>
  auto operator()(A a) const {
    using R = floating_t<A>;
    return convert<R>(widen<R>(a) * static_cast<wide_t<R>>(math::pi<f64> / 180));
  }
};

struct rad2deg {
  NDCUDA_FUNCTOR(rad2deg, reals);
  template <class A>
  auto operator()(A a) const {
    using R = floating_t<A>;
    return convert<R>(widen<R>(a) * static_cast<wide_t<R>>(180 / math::pi<f64>));
  }
};

struct real {
  NDCUDA_FUNCTOR(real, numbers);
  template <class A>
  real_t<A> operator()(A a) const {
    if constexpr (is_complex<A>) {
      return a.re;
    } else {
      return a;
    }
  }
};

struct imag {
  NDCUDA_FUNCTOR(imag, numbers);
  template <class A>
  real_t<A> operator()([[maybe_unused]] A a) const {
    if constexpr (is_complex<A>) {
      return a.im;
    } else {
      return A{};
    }
  }
};

struct conj {
  NDCUDA_FUNCTOR(conj, numbers);
  template <class A>
  A operator()(A a) const {
    if constexpr (is_complex<A>) a.im = -a.im;
    return a;
  }
};

struct arg {
  NDCUDA_FUNCTOR(arg, numbers);
  template <class A>
  auto operator()(A a) const {
    return atan2_of{}(imag{}(a), real{}(a));
  }
};

struct norm {
  NDCUDA_FUNCTOR(norm, numbers);
  template <class A>
  auto operator()(A a) const {
    if constexpr (is_complex<A>) {
      return rounded(a.re * a.re) + rounded(a.im * a.im);
    } else {
      return square{}(a);
    }
  }
};

struct is_not_a_number {
  NDCUDA_FUNCTOR(is_not_a_number, numbers);
  template <class A>
  bool operator()(A a) const {
    return is_nan(a);
  }
};

struct is_infinite {
  NDCUDA_FUNCTOR(is_infinite, numbers);
  template <class A>
  bool operator()(A a) const {
    using R = floating_t<real_t<A>>;
    return math::is_infinite(widen<R>(real{}(a))) || math::is_infinite(widen<R>(imag{}(a)));
  }
};

struct is_finite {
  NDCUDA_FUNCTOR(is_finite, numbers);
  template <class A>
  bool operator()(A a) const {
    return !is_nan(a) && !is_infinite{}(a);
  }
};

struct nan_to_num {
  NDCUDA_FUNCTOR(nan_to_num, numbers);
  template <class A>
  A operator()(A a) const {
    if constexpr (is_complex<A>) {
      return {(*this)(a.re), (*this)(a.im)};
    } else if constexpr (is_integer<A>) {
      return a;
    } else {
      if (is_nan(a)) return A{};
      // The largest finite value's bits come just before infinity's.
      using bits = choose_t<sizeof(A) == 2, u16, unsigned_t<A>>;
      return is_infinite{}(a) ? same_bits<A>(static_cast<bits>(same_bits<bits>(a) - 1)) : a;
    }
  }
};

}  // namespace ndcuda::detail::ops
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
