// The folds that must count what a mask chose. A NaN with bits of its own stands for each of the
// other elements, so these folds take one operand, as every kernel family and CPU loop expects.
#pragma once

#include "ndcuda/detail/ops/moments.hpp"

#define NDCUDA_HEADER "missing"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

/// A quiet NaN that no arithmetic on numbers gives. A complex value has it as its real part.
template <class Real>
inline NDCUDA_CONSTANT auto missing_bits =
    static_cast<unsigned_t<Real>>(sizeof(Real) == 4 ? 0x7fc5a17e : 0x7ff8'0000'5a17'e0de);

template <class T>
bool is_missing(T value) {
  if constexpr (is_complex<T>) {
    return is_missing(value.re);
  } else {
    return same_bits<unsigned_t<T>>(value) == missing_bits<T>;
  }
}

namespace ops {

/// Converts to the type in which means are taken. A NaN that would pass for missing becomes
/// another.
struct present {
  NDCUDA_FUNCTOR(present, numbers);
  template <class A>
  auto operator()(A a) const {
    if constexpr (is_complex<A>) {
      return A{(*this)(a.re), a.im};
    } else if constexpr (is_one_of<A, f32, f64>) {
      return is_missing(a) ? math::not_a_number<A>() : a;
    } else {
      return convert<folds::fraction_t<A>>(a);
    }
  }
};

}  // namespace ops

namespace folds {

template <class T>
struct masked_mean : nanmean<T> {
  NDCUDA_FUNCTOR(masked_mean, numbers);
  using state = typename nanmean<T>::state;
  static state lift(T x) {
    const bool is_chosen = !is_missing(x);
    return {averaging<T>::lift(is_chosen ? x : T{}), static_cast<real_t<T>>(is_chosen ? 1 : 0)};
  }
};

template <class T>
struct masked_spread : spread<T> {
  using state = typename spread<T>::state;
  static state lift(T x) { return is_missing(x) ? state{} : spread<T>::lift(x); }
  static i64 count_in(state all) {
    if constexpr (is_complex<T>) {
      return convert<i64>(all.re.count);
    } else {
      return convert<i64>(all.count);
    }
  }
};

template <class T>
struct masked_variance : masked_spread<T> {
  NDCUDA_FUNCTOR(masked_variance, numbers);
  using base = masked_spread<T>;
  static auto finish(typename base::state all, i64 /*count*/) {
    return base::variance_of(all, base::count_in(all));
  }
};

template <class T>
struct masked_stddev : masked_spread<T> {
  NDCUDA_FUNCTOR(masked_stddev, numbers);
  using base = masked_spread<T>;
  static auto finish(typename base::state all, i64 /*count*/) {
    return base::deviation_of(all, base::count_in(all));
  }
};

}  // namespace folds
}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
