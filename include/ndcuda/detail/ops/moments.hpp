// The folds behind means, norms and variances. Nothing on the way to a result overflows, vanishes
// or cancels, unless the result itself does.
#pragma once

#include "ndcuda/detail/ops/folds.hpp"

#define NDCUDA_HEADER "moments"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::folds {

/// Whether an element can be near the ends of the range of the type in which it accumulates.
template <class T>
inline NDCUDA_CONSTANT bool fills_range = !is_integer<T> && !is_same<T, f16>;

/// A sum that is to be divided by a count.
template <class T, bool = fills_range<T>>
struct averaging : adding<fraction_t<T>, converting> {
  template <class Count>
  static auto finish(fraction_t<T> total, Count count) {
    return total / static_cast<real_t<fraction_t<T>>>(count);
  }
};

/// Sums a shrunken copy of the elements too, in case their own sum overflows.
template <class T>
struct averaging<T, true> {
  using value = fraction_t<T>;
  using real = real_t<value>;
  struct state {
    value total;
    value shrunken;
  };
  static NDCUDA_CONSTANT bool rounds = true;
  static state identity() { return {}; }
  static state lift(T x) { return {convert<value>(x), convert<value>(x) * real{0x1p-48}}; }
  static state combine(state a, state b) { return {a.total + b.total, a.shrunken + b.shrunken}; }
  template <class Count>
  static value finish(state all, Count count) {
    const auto divide = [&](real total, real shrunken) {
      const bool fits = math::is_finite(total);
      return (fits ? total : shrunken) / static_cast<real>(count) * (fits ? 1 : real{0x1p48});
    };
    if constexpr (is_complex<T>) {
      return {divide(all.total.re, all.shrunken.re), divide(all.total.im, all.shrunken.im)};
    } else {
      return divide(all.total, all.shrunken);
    }
  }
};

template <class T>
struct mean : averaging<T> {
  NDCUDA_FUNCTOR(mean, numbers);
};

template <class T>
struct nanmean {
  NDCUDA_FUNCTOR(nanmean, numbers);
  using sum = averaging<T>;
  struct state {
    typename sum::state total;
    real_t<fraction_t<T>> count;
  };
  static NDCUDA_CONSTANT bool rounds = true;
  static state identity() { return {}; }
  static state lift(T x) { return ops::is_nan(x) ? state{} : state{sum::lift(x), 1}; }
  static state combine(state a, state b) {
    return {sum::combine(a.total, b.total), a.count + b.count};
  }
  static auto finish(state all, i64 /*count*/) { return sum::finish(all.total, all.count); }
};

template <class T, bool = fills_range<T>>
struct squaring : adding<fraction_t<T>, converting> {
  static auto lift(T value) { return ops::square{}(convert<fraction_t<T>>(value)); }
  static auto finish(fraction_t<T> total, i64 /*count*/) { return math::sqrt(total); }
};

/// Blue's method (1978): small and large elements are scaled, and have sums of their own.
template <class T>
struct squaring<T, true> {
  using real = real_t<fraction_t<T>>;
  struct state {
    real small;
    real medium;
    real large;
  };
  static NDCUDA_CONSTANT bool rounds = true;
  static state identity() { return {}; }
  static state lift(T value) {
    if constexpr (is_complex<T>) {
      return combine(square(value.re), square(value.im));
    } else {
      return square(convert<real>(value));
    }
  }
  static state combine(state a, state b) {
    return {a.small + b.small, a.medium + b.medium, a.large + b.large};
  }
  static real finish(state all, i64 /*count*/) {
    if (all.large != 0) return math::sqrt(all.large + all.medium * down * down) * (1 / down);
    if (all.medium == 0) return math::sqrt(all.small) * (1 / up);
    return math::sqrt(all.medium + all.small * (1 / up) * (1 / up));
  }

 private:
  static NDCUDA_CONSTANT bool is_single = is_same<real, f32>;
  static NDCUDA_CONSTANT real up = static_cast<real>(is_single ? 0x1p86 : 0x1p570);
  static NDCUDA_CONSTANT real down = static_cast<real>(is_single ? 0x1p-88 : 0x1p-550);

  static state square(real x) {
    const bool is_small = math::fabs(x) < static_cast<real>(is_single ? 0x1p-50 : 0x1p-500);
    const bool is_large = math::fabs(x) > static_cast<real>(is_single ? 0x1p40 : 0x1p480);
    const real small = (is_small ? x : 0) * up;
    const real medium = (is_small | is_large) ? 0 : x;
    const real large = (is_large ? x : 0) * down;
    return {small * small, medium * medium, large * large};
  }
};

template <class T>
struct norm_l2 : squaring<T> {
  NDCUDA_FUNCTOR(norm_l2, numbers);
};

/// Chan, Golub and LeVeque's pairwise update (1979), measured from the element of the greatest
/// magnitude and in units near its size. So the mean keeps digits that its own type would round
/// away, and the squares stay in range.
template <class R>
struct spread {
  struct state {
    R pivot;
    R mean;
    R squares;
    R count;
  };
  static NDCUDA_CONSTANT bool rounds = true;
  static state identity() { return {}; }
  template <class T>
  static state lift(T x) {
    return {convert<R>(x), 0, 0, 1};
  }

  __attribute__((always_inline)) static state combine(state a, state b) {
    const R pivot = larger(a.pivot, b.pivot);
    const R scale = scale_of(pivot);
    const auto moved = [&](state from) {
      const R ratio = power_below(from.pivot) * (scale / 2);
      return state{pivot, fused(from.mean, ratio, fused(from.pivot, scale, -pivot * scale)),
                   from.squares * ratio * ratio, from.count};
    };
    a = moved(a);
    b = moved(b);
    const R count = a.count + b.count;
    const R each = share_of(count);
    const R gap = b.mean - a.mean;
    // A side with no elements must add nothing to the mean, not even a rounding error.
    return {pivot, fused(a.mean, a.count, b.mean * b.count) * each,
            fused(gap * gap, a.count * each * b.count, a.squares + b.squares), count};
  }

  template <int Count>
  __attribute__((always_inline)) static state gather(const state (&lifted)[Count]) {
    state all = lifted[0];
    NDCUDA_UNROLLED
    for (int i = 1; i < Count; ++i) {
      all.pivot = larger(all.pivot, lifted[i].pivot);
      all.count += lifted[i].count;
    }
    const R scale = scale_of(all.pivot);
    R offsets[Count];
    NDCUDA_UNROLLED
    for (int i = 0; i < Count; ++i) {
      offsets[i] = fused(lifted[i].pivot, scale, -all.pivot * scale) * lifted[i].count;
      all.mean = i == 0 ? offsets[i] : all.mean + offsets[i];
    }
    all.mean *= share_of(all.count);
    NDCUDA_UNROLLED
    for (int i = 0; i < Count; ++i) {
      const R deviation = offsets[i] - all.mean * lifted[i].count;
      all.squares = fused(deviation, deviation, all.squares);
    }
    return all;
  }

  static R variance_of(state all, i64 count) {
    return mean_square(all, count) * unit_of(all) * unit_of(all);
  }
  static R deviation_of(state all, i64 count) {
    return math::sqrt(mean_square(all, count)) * unit_of(all);
  }

 protected:
  using bits = unsigned_t<R>;

  /// For floats, masks let g++ vectorise what it would otherwise branch on.
  static R pick(bool condition, R a, R b) {
#ifndef __CUDACC_RTC__
    if constexpr (is_same<R, f32>) {
      const bits mask = 0 - static_cast<bits>(condition);
      return same_bits<R>((same_bits<bits>(a) & mask) | (same_bits<bits>(b) & ~mask));
    }
#endif
    return condition ? a : b;
  }

  static R larger(R a, R b) { return pick(math::fabs(b) > math::fabs(a), b, a); }

  static R power_below(R x) {
    constexpr auto least = static_cast<R>(is_same<R, f32> ? 0x1p-100 : 0x1p-900);
    const R power = same_bits<R>(same_bits<bits>(x) & same_bits<bits>(math::infinity<R>()));
#ifdef __CUDACC_RTC__
    return math::fmax(power, least);
#else
    return pick(power > least, power, least);
#endif
  }

  /// The reciprocal of the unit, found from the exponent.
  static R scale_of(R pivot) {
    return same_bits<R>(same_bits<bits>(math::infinity<R>()) - same_bits<bits>(power_below(pivot)));
  }

  static R unit_of(state all) { return power_below(all.pivot) / 2; }

  static R mean_square(state all, i64 count) {
    return math::is_finite(all.pivot) ? all.squares / static_cast<R>(count)
                                      : math::not_a_number<R>();
  }

  /// For weights, whose last bits do not matter.
  static R share_of(R count) {
#ifdef __CUDACC_RTC__
    if constexpr (is_same<R, f32>) {
      count = math::fmax(count, R{1});
      asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(count));
      return count;
    }
#endif
    return 1 / pick(count > 1, count, 1);
  }

  /// Rounds once where that is quicker.
  static R fused(R a, R b, R c) {
#ifdef __CUDACC_RTC__
    return math::fma(a, b, c);
#else
    return a * b + c;
#endif
  }
};

/// The parts vary by themselves, and may differ in size by any factor.
template <class R>
struct spread<math::complex<R>> {
  using part = spread<R>;
  struct state {
    typename part::state re;
    typename part::state im;
  };
  static NDCUDA_CONSTANT bool rounds = true;
  static state identity() { return {}; }
  static state lift(math::complex<R> z) { return {part::lift(z.re), part::lift(z.im)}; }
  static state combine(state a, state b) {
    return {part::combine(a.re, b.re), part::combine(a.im, b.im)};
  }

  template <int Count>
  __attribute__((always_inline)) static state gather(const state (&lifted)[Count]) {
    typename part::state re[Count];
    typename part::state im[Count];
    NDCUDA_UNROLLED
    for (int i = 0; i < Count; ++i) {
      re[i] = lifted[i].re;
      im[i] = lifted[i].im;
    }
    return {part::gather(re), part::gather(im)};
  }

  static R variance_of(state all, i64 count) {
    return part::variance_of(all.re, count) + part::variance_of(all.im, count);
  }
  static R deviation_of(state all, i64 count) {
    return math::hypot(part::deviation_of(all.re, count), part::deviation_of(all.im, count));
  }
};

/// A 64-bit integer may have more digits than a pivot. The mean takes the rest.
struct long_spread : spread<f64> {
  template <class T>
  static state lift(T x) {
    const T rest = math::fabs(static_cast<f64>(x)) < 0x1p53 ? 0 : x & 0x7ff;
    const auto pivot = static_cast<f64>(x - rest);
    return {pivot, static_cast<f64>(rest) * scale_of(pivot), 0, 1};
  }
  static void gather() = delete;  // it takes each mean for zero
};

template <class T>
using spread_of = choose_t<is_one_of<T, i64, u64>, long_spread, spread<fraction_t<T>>>;

template <class T>
struct variance : spread_of<T> {
  NDCUDA_FUNCTOR(variance, numbers);
  using base = spread_of<T>;
  static auto finish(typename base::state all, i64 count) { return base::variance_of(all, count); }
};

template <class T>
struct stddev : spread_of<T> {
  NDCUDA_FUNCTOR(stddev, numbers);
  using base = spread_of<T>;
  static auto finish(typename base::state all, i64 count) { return base::deviation_of(all, count); }
};

}  // namespace ndcuda::detail::folds
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
