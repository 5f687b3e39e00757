// Functions in float whose arguments and results are 16-bit floats, so that 18 good bits are
// enough.
#pragma once

#include "kernels/approximations.cuh"

namespace ndcuda::detail {

template <class T>
struct short_functions {
  // The instructions take these for zero. No half is one.
  static NDCUDA_CONSTANT bool has_subnormal_floats = is_same<T, bf16>;

  static __forceinline__ f32 sqrt(f32 x) {
    if constexpr (!has_subnormal_floats) return approximate::sqrt(x);
    asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
    return x;
  }

  static __forceinline__ f32 exp2(f32 x) { return power_of_two(x, 1); }
  static __forceinline__ f32 exp(f32 x) { return power_of_two(x, approximate::log2_of_e); }

  static __forceinline__ f32 expm1(f32 x) {
    const f32 series = x * polynomial(x, 1, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120);
    return select(math::fabs(x) < 0.125F, series,
                  approximate::exp2(x * approximate::log2_of_e) - 1);
  }

  static __forceinline__ f32 log2(f32 x) {
    if constexpr (!has_subnormal_floats) return approximate::log2(x);
    asm("lg2.approx.f32 %0, %0;" : "+f"(x));
    return x;
  }
  static __forceinline__ f32 log(f32 x) { return log2(x) * approximate::log_of_2; }
  static __forceinline__ f32 log10(f32 x) { return log2(x) * approximate::log10_of_2; }

  static __forceinline__ f32 log1p(f32 x) {
    const f32 series = x * polynomial(x, 1, -1.0F / 2, 1.0F / 3, -1.0F / 4, 1.0F / 5);
    return select(math::fabs(x) < 0.0625F, series,
                  approximate::log2(1 + x) * approximate::log_of_2);
  }

  static __forceinline__ f32 pow(f32 x, f32 y) {
    // Near 1, the instruction's error is absolute, and a large `y` would magnify it.
    const f32 gap = math::fabs(x) - 1;
    const f32 fit = gap * polynomial(gap, 1.4426949F, -0.721347153F, 0.480932653F, -0.360729694F,
                                     0.286665857F, -0.238204435F, 0.238247439F, -0.212848991F);
    return signed_power(x, y,
                        power_of_two(select(math::fabs(gap) < 0.3F, fit, log2(math::fabs(x))), y));
  }

  static __forceinline__ f32 sin(f32 x) { return wave<false>(x); }
  static __forceinline__ f32 cos(f32 x) { return wave<true>(x); }

  static __forceinline__ f32 tanh(f32 x) {
    // Below this, the result rounds to the argument.
    constexpr f32 tiny = is_same<T, f16> ? 0.026F : 0.075F;
    const f32 power = approximate::exp2(x * (2 * approximate::log2_of_e));
    return select(math::fabs(x) < tiny, x,
                  math::fma(-2.0F, approximate::reciprocal(power + 1), 1.0F));
  }

  static __forceinline__ f32 erf(f32 x) {
    const f32 size = math::fabs(x);
    const f32 series = x * polynomial(x * x, 1.12837917F, -0.376126389F, 0.112837917F);
    // A minimax fit to the logarithm of erfc.
    const f32 exponent = size * polynomial(size, -1.62790716F, -0.918382466F, -0.148925826F,
                                           0.029789228F, -0.00299415435F);
    return select(size < 0.125F, series, math::copysign(1 - approximate::exp2(exponent), x));
  }

 private:
  static __forceinline__ f32 power_of_two(f32 x, f32 scale) {
    if constexpr (!has_subnormal_floats) return approximate::exp2(x * scale);
    const f32 root = approximate::exp2(x * (scale / 2));
    return root * root;
  }

  template <bool IsCosine>
  static __noinline__ f32 distant_wave(f32 x) {
    return IsCosine ? math::cos(x) : math::sin(x);
  }

  /// The sine of the distance to the nearest zero. The instruction is too coarse near those.
  template <bool IsCosine>
  static __forceinline__ f32 wave(f32 x) {
    if (is_same<T, bf16> && math::fabs(x) > 0x1p16F) return distant_wave<IsCosine>(x);
    constexpr f32 inverse_pi = 1 / math::pi<f32>;
    const f32 shifted = IsCosine ? math::fma(x, inverse_pi, 0.5F) + rounding_shift
                                 : math::fma(x, inverse_pi, rounding_shift);
    const f32 half_turns = IsCosine ? shifted - rounding_shift - 0.5F : shifted - rounding_shift;
    const f32 rest =
        math::fma(half_turns, -0x1.4442d2p-23F, math::fma(half_turns, -0x1.921fb4p1F, x));
    const f32 sine = rest * polynomial(rest * rest, 1, -0.166666582F, 0.00833303481F,
                                       -0.000198071561F, 2.60016623e-6F);
    return negated_if_odd(shifted, sine);
  }
};

}  // namespace ndcuda::detail
