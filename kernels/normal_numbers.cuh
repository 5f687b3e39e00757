// Box and Muller's transform in float. The math library's functions would spend half their
// instructions on arguments that cannot occur here.
#pragma once

#include "kernels/approximations.cuh"
#include "ndcuda/detail/ops/random.hpp"

namespace ndcuda::detail {

template <>
__forceinline__ f32 polar_form::radius(f32 uniform) {
  // Splits it into a power of two and a factor between the roots of 1/2 and 2.
  const i32 exponent = (same_bits<i32>(uniform) - 0x3f3504f3) & -0x800000;
  const f32 gap = same_bits<f32>(same_bits<i32>(uniform) - exponent) - 1;
  // A minimax fit to -2 log(1 + gap).
  const f32 rest = gap * polynomial(gap, -2, 1.00000644F, -0.666694283F, 0.499423981F,
                                    -0.398138374F, 0.344873965F, -0.323604912F, 0.201604351F);
  return approximate::sqrt(
      math::fma(static_cast<f32>(exponent), -0x1p-22F * approximate::log_of_2, rest));
}

template <>
__forceinline__ f32 polar_form::direction(f32 turns, bool is_sine) {
  const f32 angle = is_sine ? turns : 0.25F - turns;
  const f32 shifted = math::fma(angle, 2.0F, rounding_shift);
  const f32 rest = math::fma(shifted - rounding_shift, -0.5F, angle);
  // A minimax fit to the sine of up to a quarter turn.
  return negated_if_odd(shifted, rest * polynomial(rest * rest, 6.28318548F, -41.3416786F,
                                                   81.6022339F, -76.5749817F, 39.7108498F));
}

namespace fast {

struct polar_form {
  // The logarithm's error is absolute, and the root would magnify it near 1. A series serves there.
  static __forceinline__ f32 radius(f32 uniform) {
    const f32 gap = 1 - uniform;
    const f32 square = approximate::log2(uniform) * (-2 * approximate::log_of_2);
    return approximate::sqrt(select(gap < 0x1p-7F, gap * (gap + 2), square));
  }

  static __forceinline__ f32 direction(f32 turns, bool is_sine) {
    const f32 angle = turns * (2 * math::pi<f32>);
    return is_sine ? approximate::sin(angle) : approximate::cos(angle);
  }
};

using random_normal = normal_numbers<polar_form>;

}  // namespace fast
}  // namespace ndcuda::detail
