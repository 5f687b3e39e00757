// Counter-based random numbers, from Philox4x32-10: Salmon et al., "Parallel Random Numbers: As
// Easy as 1, 2, 3" (2011).
//
// Neighbouring elements share a block. Each functor computes all of it, and the GPU's compiler
// merges that work between lanes whose positions it knows to be in one block: see
// kernels/lanes.cuh.
#pragma once

#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/detail/ops/real_math.hpp"

#define NDCUDA_HEADER "random"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

struct random_block {
  u64 low() const { return words[0] | u64{words[1]} << 32; }

  u32 words[4];
};

/// The counter's words are those of `number` and then of `draw`, low word first.
inline random_block philox(u64 number, u64 draw, u64 key) {
  const auto low = [](u64 pair) { return static_cast<u32>(pair); };
  const auto high = [](u64 pair) { return static_cast<u32>(pair >> 32); };
  random_block block = {{low(number), high(number), low(draw), high(draw)}};
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
  for (u32 round = 0; round < 10; ++round) {
    constexpr u32 first = 0xD2511F53;
    constexpr u32 second = 0xCD9E8D57;
    const auto [a, b, c, d] = block.words;
    block = {{ops::upper_product(second, c) ^ b ^ (low(key) + round * 0x9E3779B9), second * c,
              ops::upper_product(first, a) ^ d ^ (high(key) + round * 0xBB67AE85), first * a}};
  }
  return block;
}

// A draw's blocks are cut into pieces of an unsigned type, one for each position.
template <class Bits>
inline NDCUDA_CONSTANT u64 pieces_in_block = sizeof(random_block) / sizeof(Bits);

template <class Bits>
random_block block_at(u64 position, u64 draw, u64 key) {
  const u64 number = position / pieces_in_block<Bits>;
#ifdef __CUDACC_RTC__
  return philox(number, draw, key);
#else
  // The CPU takes one position after another.
  static thread_local struct {
    u64 number = ~u64{0};  // no position's
    u64 draw = 0;
    u64 key = 0;
    random_block block{};
  } last;
  if (last.number != number || last.draw != draw || last.key != key)
    last = {number, draw, key, philox(number, draw, key)};
  return last.block;
#endif
}

template <class Bits>
Bits piece_of(const random_block& block, u64 position) {
  const auto byte = static_cast<u32>(position % pieces_in_block<Bits> * sizeof(Bits));
  // Selecting keeps the words in registers, where indexing would not.
  const u32 first = byte < 8 ? block.words[0] : block.words[2];
  const u32 second = byte < 8 ? block.words[1] : block.words[3];
  if constexpr (sizeof(Bits) == 8) {
    return first | u64{second} << 32;
  } else {
    return static_cast<Bits>((byte % 8 < 4 ? first : second) >> 8 * (byte % 4));
  }
}

template <class Bits>
Bits bits_at(u64 position, u64 draw, u64 key) {
  return piece_of<Bits>(block_at<Bits>(position, draw, key), position);
}

/// A multiple of 2^-24 or 2^-53 in [0, 1).
inline f32 fraction_of(u32 bits) { return static_cast<f32>(bits >> 8) * 0x1p-24F; }
inline f64 fraction_of(u64 bits) { return static_cast<f64>(bits >> 11) * 0x1p-53; }

/// The greatest float of any size that is less than a finite one.
template <class T>
T just_below(T value) {
  using bits = choose_t<sizeof(T) == 2, u16, unsigned_t<T>>;
  constexpr bits sign = bits{1} << (8 * sizeof(T) - 1);
  const auto own = same_bits<bits>(value);
  return same_bits<T>(static_cast<bits>(own != 0 && own < sign ? own - 1U : (own | sign) + 1U));
}

/// The two factors of Box and Muller's transform.
struct polar_form {
  template <class T>
  static T radius(T uniform) {
    return math::sqrt(-2 * math::log(uniform));
  }

  template <class T>
  static T direction(T turns, bool is_sine) {
#ifdef __CUDACC_RTC__
    T sine;
    T cosine;
    sincospi(2 * turns, &sine, &cosine);
    return is_sine ? sine : cosine;
#else
    return static_cast<T>(math::cos(2 * math::pi<f64> * (turns - (is_sine ? 0.25 : 0))));
#endif
  }
};

/// Each two words make two normal numbers, and a `double`'s words have 64 bits.
template <class Polar, class T>
T standard_normal_at(u64 position, u64 draw, u64 key) {
  using word = unsigned_t<T>;
  const random_block block = block_at<word>(position, draw, key);
  const auto first = static_cast<T>(piece_of<word>(block, position & ~u64{1}));
  // Never zero, and finest near it, where the tails come from.
  const T uniform = (first + T{0.5}) * static_cast<T>(sizeof(T) == 4 ? 0x1p-32 : 0x1p-64);
  const T turns = fraction_of(piece_of<word>(block, position | 1));
  return Polar::radius(uniform) * Polar::direction(turns, position % 2 != 0);
}

/// A complex number takes two real ones.
template <class Polar>
struct normal_numbers {
  template <class T>
  T operator()(i64 position, u64 draw, u64 key, T mean, real_t<T> deviation) const {
    using R = real_t<T>;
    const auto place = static_cast<u64>(position);
    if constexpr (is_complex<T>) {
      const R each = deviation * static_cast<R>(0.70710678118654752440);
      return {mean.re + each * standard_normal_at<Polar, R>(2 * place, draw, key),
              mean.im + each * standard_normal_at<Polar, R>(2 * place + 1, draw, key)};
    } else {
      return mean + deviation * standard_normal_at<Polar, R>(place, draw, key);
    }
  }
};

/// 64 more bits for one element, from a block that no position reaches.
#ifdef __CUDACC_RTC__
__noinline__
#endif
    inline u64 spare_bits_at(u64 position, u64 draw, u64 key) {
  return philox(position | u64{1} << 63, draw, key).low();
}

namespace ops {

/// The last argument gives only its type.
struct random_bits {
  NDCUDA_FUNCTOR(random_bits, integers);
  template <class Bits>
  Bits operator()(i64 position, u64 draw, u64 key, Bits /*model*/) const {
    return bits_at<Bits>(static_cast<u64>(position), draw, key);
  }
};

/// Scales a fraction of one word and 64 more bits, which leaves a bias below 2^-64 with no
/// rejection loop. Those bits are drawn only where they could carry into the result.
struct random_up_to {
  NDCUDA_FUNCTOR(random_up_to, integers);
  template <class Word>
  Word operator()(i64 position, u64 draw, u64 key, Word last) const {
    const auto place = static_cast<u64>(position);
    const u64 count = u64{last} + 1;
    const u64 word = bits_at<Word>(place, draw, key);
    const auto whole =
        static_cast<Word>(sizeof(Word) == 8 ? upper_product<u64>(word, count) : word * count >> 32);
    const auto room = static_cast<Word>(~(word * count));
    const bool carries =
        last > room && upper_product<u64>(spare_bits_at(place, draw, key), count) > room;
    return whole + (carries ? 1 : 0);
  }
};

/// `highest` is the last value below `lower + width`, to which the sum could otherwise round.
struct random_uniform {
  NDCUDA_FUNCTOR(random_uniform, reals);
  template <class T>
  T operator()(i64 position, u64 draw, u64 key, wide_t<T> lower, wide_t<T> width, T highest) const {
    using W = wide_t<T>;
    const auto bits = bits_at<unsigned_t<W>>(static_cast<u64>(position), draw, key);
    const W value = math::fmin(math::fma(fraction_of(bits), width, lower), static_cast<W>(highest));
    const auto nearest = static_cast<T>(value);
    if constexpr (is_small_float<T>) {
      // Rounding to nearest would give `lower` half of its share.
      const int down = nearest.bits() < 0x8000 ? -1 : 1;
      return T::from_bits(
          static_cast<u16>(nearest.bits() + (static_cast<W>(nearest) > value ? down : 0)));
    } else {
      return nearest;
    }
  }
};

struct random_normal : normal_numbers<polar_form> {
  NDCUDA_FUNCTOR(random_normal, numbers);
};

}  // namespace ops
}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
