// The parts from which the GPU's quicker functions in float are made.
#pragma once

#include "ndcuda/detail/ops/real_math.hpp"

namespace ndcuda::detail {

/// `?:` may become a branch, across which the assembler neither pairs nor interleaves lanes.
__forceinline__ f32 select(bool condition, f32 yes, f32 no) {
  f32 result;
  asm("{ .reg .pred p; setp.ne.b32 p, %1, 0; selp.f32 %0, %2, %3, p; }"
      : "=f"(result)
      : "r"(int{condition}), "f"(yes), "f"(no));
  return result;
}

/// The coefficients start with the constant.
template <class... Higher>
__forceinline__ f32 polynomial(f32 x, f32 constant, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return constant;
  } else {
    return math::fma(polynomial(x, higher...), x, constant);
  }
}

/// Adding this rounds a number below 2^22 to a whole one, and leaves that in the lowest bits.
NDCUDA_CONSTANT f32 rounding_shift = 0x1.8p23F;

__forceinline__ f32 negated_if_odd(f32 shifted, f32 value) {
  return same_bits<f32>(same_bits<u32>(value) ^ same_bits<u32>(shifted) << 31);
}

/// `pow(x, y)`, given `exp2(y * log2(fabs(x)))`. The tests of `y` cost little if it is a scalar.
__forceinline__ f32 signed_power(f32 x, f32 y, f32 power) {
  const bool is_whole = math::trunc(y) == y;
  const bool is_odd = is_whole & (math::trunc(y / 2) != y / 2);
  const bool is_one = (y == 0) | (x == 1) | (is_whole & (x == -1));
  const bool is_complex = !is_whole & (x < 0) & math::is_finite(x);
  const f32 result = math::copysign(select(is_one, 1, power), select(is_odd, x, 1));
  return select(is_complex, math::not_a_number<f32>(), result);
}

/// Each function is one instruction, for which subnormal numbers count as zero.
namespace approximate {

#define NDCUDA_INSTRUCTION(function, instruction)                       \
  __forceinline__ f32 function(f32 x) {                                 \
    f32 result;                                                         \
    asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x)); \
    return result;                                                      \
  }
NDCUDA_INSTRUCTION(reciprocal, "rcp")
NDCUDA_INSTRUCTION(sqrt, "sqrt")
NDCUDA_INSTRUCTION(rsqrt, "rsqrt")
NDCUDA_INSTRUCTION(exp2, "ex2")
NDCUDA_INSTRUCTION(log2, "lg2")
NDCUDA_INSTRUCTION(sin, "sin")
NDCUDA_INSTRUCTION(cos, "cos")
#undef NDCUDA_INSTRUCTION

NDCUDA_CONSTANT f32 log2_of_e = 1.44269504088896340736F;
NDCUDA_CONSTANT f32 log_of_2 = 0.69314718055994530942F;
NDCUDA_CONSTANT f32 log10_of_2 = 0.30102999566398119521F;

}  // namespace approximate
}  // namespace ndcuda::detail
