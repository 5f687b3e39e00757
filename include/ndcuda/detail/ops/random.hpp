// Counter-based random numbers. Each element's come from one block of Philox4x32-10: Salmon et al.,
// "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
#pragma once

#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/detail/ops/real_math.hpp"

#define NDCUDA_HEADER "random"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

struct random_block {
  u64 low() const { return words[0] | u64{words[1]} << 32; }
  u64 high() const { return words[2] | u64{words[3]} << 32; }

  u32 words[4];
};

/// The counter's words are those of `position` and then of `draw`, low word first.
inline random_block philox(u64 position, u64 draw, u64 key) {
  const auto low = [](u64 pair) { return static_cast<u32>(pair); };
  const auto high = [](u64 pair) { return static_cast<u32>(pair >> 32); };
  random_block block = {{low(position), high(position), low(draw), high(draw)}};
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = u64{0xD2511F53} * block.words[0];
    const u64 second = u64{0xCD9E8D57} * block.words[2];
    block = {{high(second) ^ block.words[1] ^ (low(key) + round * 0x9E3779B9), low(second),
              high(first) ^ block.words[3] ^ (high(key) + round * 0xBB67AE85), low(first)}};
  }
  return block;
}

/// A multiple of 2^-24 or 2^-53 in [0, 1).
template <class T>
T fraction_of(u64 bits) {
  if constexpr (is_same<T, f32>) {
    return static_cast<f32>(static_cast<u32>(bits) >> 8) * 0x1p-24F;
  } else {
    return static_cast<f64>(bits >> 11) * 0x1p-53;
  }
}

/// The greatest float of any size that is less than a finite one.
template <class T>
T just_below(T value) {
  using bits = choose_t<sizeof(T) == 2, u16, unsigned_t<T>>;
  constexpr bits sign = bits{1} << (8 * sizeof(T) - 1);
  const auto own = same_bits<bits>(value);
  return same_bits<T>(static_cast<bits>(own != 0 && own < sign ? own - 1U : (own | sign) + 1U));
}

template <class T>
T cosine_of_turns(T turns) {
#ifdef __CUDACC_RTC__
  if constexpr (is_same<T, f32>) {
    return cospif(2 * turns);
  } else {
    return cospi(2 * turns);
  }
#else
  return static_cast<T>(math::cos(2 * math::pi<f64> * turns));
#endif
}

namespace ops {

struct random_bits {
  NDCUDA_FUNCTOR(random_bits, integers);
  u64 operator()(i64 position, u64 draw, u64 key) const {
    return philox(static_cast<u64>(position), draw, key).low();
  }
};

/// Scaling all 128 bits leaves a bias below 2^-64, with no rejection loop.
struct random_below {
  NDCUDA_FUNCTOR(random_below, integers);
  u64 operator()(i64 position, u64 draw, u64 key, u64 count) const {
    const random_block block = philox(static_cast<u64>(position), draw, key);
    const u64 middle = block.low() * count;
    const bool carries = middle + high_product(block.high(), count) < middle;
    return high_product(block.low(), count) + (carries ? 1 : 0);
  }
};

/// `highest` is the last value below `lower + width`, to which the sum could otherwise round.
struct random_uniform {
  NDCUDA_FUNCTOR(random_uniform, reals);
  template <class T>
  T operator()(i64 position, u64 draw, u64 key, wide_t<T> lower, wide_t<T> width, T highest) const {
    using W = wide_t<T>;
    const u64 bits = philox(static_cast<u64>(position), draw, key).low();
    const W value =
        math::fmin(math::fma(fraction_of<W>(bits), width, lower), static_cast<W>(highest));
    const auto nearest = static_cast<T>(value);
    if constexpr (is_small_float<T>) {
      // Rounding to nearest would give `lower` half of its share.
      if (static_cast<W>(nearest) > value) return just_below(nearest);
    }
    return nearest;
  }
};

/// Box and Muller's transform. A complex number gets both of its results.
struct random_normal {
  NDCUDA_FUNCTOR(random_normal, numbers);
  template <class T>
  T operator()(i64 position, u64 draw, u64 key, T mean, real_t<T> deviation) const {
    using R = real_t<T>;
    const random_block block = philox(static_cast<u64>(position), draw, key);
    // Never zero, and finest near it, where the tails come from.
    const R uniform = is_same<R, f32> ? (static_cast<R>(block.words[0]) + R{0.5}) * R{0x1p-32}
                                      : (static_cast<R>(block.low()) + R{0.5}) * R{0x1p-64};
    const R radius = deviation * math::sqrt((is_complex<T> ? R{-1} : R{-2}) * math::log(uniform));
    const R turns = fraction_of<R>(block.high());
    if constexpr (is_complex<T>) {
      return {mean.re + radius * cosine_of_turns(turns),
              mean.im + radius * cosine_of_turns(turns - R{0.25})};
    } else {
      return mean + radius * cosine_of_turns(turns);
    }
  }
};

}  // namespace ops
}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
