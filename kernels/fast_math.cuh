// The functors of fast mode, which jit/fast_calls.cpp chooses. docs/math.md states their errors.
#pragma once

#include "kernels/approximations.cuh"
#include "ndcuda/detail/ops/functions.hpp"

namespace ndcuda::detail::fast {

/// Whether small_floats.cuh has `fused` for it.
template <class T>
inline NDCUDA_CONSTANT bool is_native_small_float =
    is_same<T, f16> || (is_same<T, bf16> && __CUDA_ARCH__ >= 800);

template <int Sign, class T>
__forceinline__ T signed_as(T value) {
  return Sign < 0 ? ops::negative{}(value) : value;
}

template <int ProductSign, int TermSign>
struct contracted {
  template <class A, class B, class C>
  __forceinline__ auto operator()(A a, B b, C c) const {
    using R = promote_t<promote_t<A, B>, C>;
    if constexpr (is_native_small_float<R> && is_same<A, R> && is_same<B, R> && is_same<C, R>) {
      return fused(signed_as<ProductSign>(a), b, signed_as<TermSign>(c));
    } else {
      return convert<R>(math::fma(signed_as<ProductSign>(widen<R>(a)), widen<R>(b),
                                  signed_as<TermSign>(widen<R>(c))));
    }
  }
};
using multiply_add = contracted<1, 1>;
using multiply_subtract = contracted<1, -1>;
using subtract_product = contracted<-1, 1>;

// Quotients with one divisor share its reciprocal.
__forceinline__ f32 quotient(f32 x, f32 y) { return x * approximate::reciprocal(y); }
__forceinline__ f64 quotient(f64 x, f64 y) { return x / y; }

__forceinline__ f32 sqrt(f32 x) { return approximate::sqrt(x); }
__forceinline__ f64 sqrt(f64 x) { return math::sqrt(x); }

__forceinline__ f32 rsqrt(f32 x) { return approximate::rsqrt(x); }
__forceinline__ f64 rsqrt(f64 x) { return ::rsqrt(x); }

template <class T>
__forceinline__ T over_root(T x, T y) {
  return x * rsqrt(y);
}

template <class T>
__forceinline__ T over_cubed_root(T x, T y) {
  const T inverse = rsqrt(y);
  return x * (inverse * inverse * math::fabs(inverse));  // -0 * sqrt(-0) is positive
}

__forceinline__ f32 exp(f32 x) { return approximate::exp2(x * approximate::log2_of_e); }
__forceinline__ f32 log(f32 x) { return approximate::log2(x) * approximate::log_of_2; }
__forceinline__ f32 log10(f32 x) { return approximate::log2(x) * approximate::log10_of_2; }

// The instruction of this name promises only 11 bits.
__forceinline__ f32 tanh(f32 x) {
  const f32 power = approximate::exp2(x * (2 * approximate::log2_of_e));
  const f32 result = math::fma(-2.0F, approximate::reciprocal(power + 1), 1.0F);
  return select(math::fabs(x) < 0x1p-7F, x, result);
}

__forceinline__ f32 pow(f32 x, f32 y) {
  return signed_power(x, y, approximate::exp2(y * approximate::log2(math::fabs(x))));
}

#define NDCUDA_UNARY(functor, function)                                 \
  struct functor {                                                      \
    template <class A>                                                  \
    __forceinline__ auto operator()(A a) const {                        \
      return convert<floating_t<A>>(function(widen<floating_t<A>>(a))); \
    }                                                                   \
  }
NDCUDA_UNARY(sqrt_of, sqrt);
NDCUDA_UNARY(exp_of, exp);
NDCUDA_UNARY(exp2_of, approximate::exp2);
NDCUDA_UNARY(log_of, log);
NDCUDA_UNARY(log2_of, approximate::log2);
NDCUDA_UNARY(log10_of, log10);
NDCUDA_UNARY(sin_of, approximate::sin);
NDCUDA_UNARY(cos_of, approximate::cos);
NDCUDA_UNARY(tanh_of, tanh);
#undef NDCUDA_UNARY

#define NDCUDA_BINARY(functor, function)                     \
  struct functor {                                           \
    template <class A, class B>                              \
    __forceinline__ auto operator()(A a, B b) const {        \
      using R = promote_t<A, B>;                             \
      return convert<R>(function(widen<R>(a), widen<R>(b))); \
    }                                                        \
  }
NDCUDA_BINARY(divide, quotient);
NDCUDA_BINARY(divide_by_root, over_root);
NDCUDA_BINARY(divide_by_cubed_root, over_cubed_root);
NDCUDA_BINARY(pow_of, pow);
#undef NDCUDA_BINARY

}  // namespace ndcuda::detail::fast
