// The folds behind reductions and scans.
//
// A fold lifts each element to a state, combines states in any grouping, and finishes the last one,
// given how many elements went in. `rounds` says that the grouping affects accuracy. 16-bit floats
// give float, and the caller rounds that. A fold may have `gather`, which combines an array of
// states that are fresh from `lift` or `identity` in fewer steps than `combine` would take.
#pragma once

#include "ndcuda/detail/ops/functions.hpp"
#include "ndcuda/detail/ops/unrolled.hpp"

#define NDCUDA_HEADER "folds"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::folds {

/// Integers accumulate in 64 bits.
template <class T>
using total_t = choose_t<is_integer<T>,
                         choose_t<is_signed_integer<T> || is_same<T, bool>, i64, u64>, wide_t<T>>;

template <class T>
using fraction_t = wide_t<floating_t<T>>;

template <class State>
struct converting {
  using state = State;
  static NDCUDA_CONSTANT bool rounds = false;
  template <class T>
  static state lift(T value) {
    return convert<state>(value);
  }
};

/// The folds that only convert their elements and combine them. None may hide `lift` or `finish`.
template <class State>
struct plain : converting<State> {
  using is_plain = void;
  static State finish(State total, i64 /*count*/) { return total; }
};

template <class State, template <class> class Base = plain>
struct adding : Base<State> {
  static NDCUDA_CONSTANT bool rounds = !is_integer<State>;
  static State identity() { return {}; }
  static State combine(State a, State b) { return ops::add{}(a, b); }
};

template <class T>
struct sum : adding<total_t<T>> {
  NDCUDA_FUNCTOR(sum, numbers);
};

template <class T>
struct prod : plain<total_t<T>> {
  NDCUDA_FUNCTOR(prod, numbers);
  using state = total_t<T>;
  static state identity() { return convert<state>(1); }
  static state combine(state a, state b) {
    // As a complex factor, the identity would turn an infinity into NaN.
    if constexpr (is_complex<T>) {
      if (a == identity() || b == identity()) return a == identity() ? b : a;
    }
    return ops::multiply{}(a, b);
  }
};

/// The value that every other beats.
template <class T, bool Greatest>
T worst() {
  if constexpr (is_same<T, bool>) {
    return !Greatest;
  } else if constexpr (is_integer<T>) {
    return Greatest ? lowest<T> : highest<T>;
  } else {
    return Greatest ? -math::infinity<T>() : math::infinity<T>();
  }
}

/// The least or the greatest, or NaN if either is.
template <bool Greatest, class T>
T extreme(T a, T b) {
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
  if constexpr (is_same<T, f32> && Greatest) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else if constexpr (is_same<T, f32>) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return Greatest ? ops::maximum{}(a, b) : ops::minimum{}(a, b);
}

template <class T>
struct amin : plain<wide_t<T>> {
  NDCUDA_FUNCTOR(amin, reals);
  static wide_t<T> identity() { return worst<wide_t<T>, false>(); }
  static wide_t<T> combine(wide_t<T> a, wide_t<T> b) { return extreme<false>(a, b); }
};

template <class T>
struct amax : plain<wide_t<T>> {
  NDCUDA_FUNCTOR(amax, reals);
  static wide_t<T> identity() { return worst<wide_t<T>, true>(); }
  static wide_t<T> combine(wide_t<T> a, wide_t<T> b) { return extreme<true>(a, b); }
};

/// Of magnitudes, so an empty axis gives zero.
template <class T>
struct norm_linf : amax<T> {
  NDCUDA_FUNCTOR(norm_linf, reals);
  static wide_t<T> identity() { return {}; }
};

template <class T>
struct nanmin : plain<wide_t<T>> {
  NDCUDA_FUNCTOR(nanmin, reals);
  static wide_t<T> identity() { return math::not_a_number<wide_t<T>>(); }
  static wide_t<T> combine(wide_t<T> a, wide_t<T> b) { return a < b || ops::is_nan(b) ? a : b; }
};

template <class T>
struct nanmax : nanmin<T> {
  NDCUDA_FUNCTOR(nanmax, reals);
  static wide_t<T> combine(wide_t<T> a, wide_t<T> b) { return a > b || ops::is_nan(b) ? a : b; }
};

/// The first NaN wins, or else the first extreme.
template <class T, class Position, bool Greatest>
struct locating {
  struct state {
    wide_t<T> value;
    Position position;
  };
  static NDCUDA_CONSTANT bool rounds = false;
  static state identity() { return {worst<wide_t<T>, Greatest>(), highest<Position>}; }
  static state lift(T value, Position position) { return {widen<T>(value), position}; }
  static state combine(state a, state b) {
    const bool a_holds =
        ops::is_nan(a.value) | (Greatest ? a.value >= b.value : a.value <= b.value);
    const bool b_holds =
        ops::is_nan(b.value) | (Greatest ? b.value >= a.value : b.value <= a.value);
    const bool takes_a = a_holds & (!b_holds | (a.position < b.position));
    return {takes_a ? a.value : b.value, takes_a ? a.position : b.position};
  }
  /// What `combine` decides, when the order of the positions is known.
  static bool displaces(wide_t<T> later, wide_t<T> earlier) {
    const bool holds = Greatest ? earlier >= later : earlier <= later;
    return !(holds | ops::is_nan(earlier));
  }
  static i64 finish(state best, i64 /*count*/) { return best.position; }
};

template <class T, class Position>
struct argmin : locating<T, Position, false> {
  NDCUDA_FUNCTOR(argmin, reals);
};

template <class T, class Position>
struct argmax : locating<T, Position, true> {
  NDCUDA_FUNCTOR(argmax, reals);
};

/// Keeps the sum relative to the greatest element so far, so nothing overflows.
template <class T>
struct logsumexp {
  NDCUDA_FUNCTOR(logsumexp, reals);
  using value = fraction_t<T>;
  struct state {
    value greatest;
    value total;
  };
  static NDCUDA_CONSTANT bool rounds = true;
  static state identity() { return {-math::infinity<value>(), 0}; }
  static state lift(T x) { return {convert<value>(x), 1}; }
  static state combine(state a, state b) {
    const state high = a.greatest > b.greatest ? a : b;
    const state low = a.greatest > b.greatest ? b : a;
    const value gap = low.greatest == high.greatest ? 0 : low.greatest - high.greatest;
    return {high.greatest, high.total + low.total * math::exp(gap)};
  }
  static value finish(state all, i64 /*count*/) { return all.greatest + math::log(all.total); }
};

}  // namespace ndcuda::detail::folds
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
