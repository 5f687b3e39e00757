// The functors that compare and select.
#pragma once

#include "ndcuda/detail/ops/arithmetic.hpp"

#define NDCUDA_HEADER "comparison"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::ops {

template <class T>
bool is_negative(T value) {
  if constexpr (is_integer<T> && !is_signed_integer<T>) {
    return false;
  } else {
    return widen<T>(value) < 0;
  }
}

template <class T>
bool is_nan(T value) {
  if constexpr (is_integer<T>) {
    return false;
  } else if constexpr (is_complex<T>) {
    return is_nan(value.re) || is_nan(value.im);
  } else {
    const auto wide = widen<T>(value);
    return wide != wide;  // NOLINT(misc-redundant-expression)
  }
}

// Where C++ would turn a negative number into a huge one, the signs decide.
#define NDCUDA_COMPARISON(functor, accepted, symbol)             \
  struct functor {                                               \
    NDCUDA_FUNCTOR(functor, accepted);                           \
    template <class A, class B>                                  \
    bool operator()(A a, B b) const {                            \
      using R = promote_t<A, B>;                                 \
      if constexpr (is_one_of<R, u32, u64>) {                    \
        if (is_negative(a) != is_negative(b)) {                  \
          return int{is_negative(b)} symbol int{is_negative(a)}; \
        }                                                        \
      }                                                          \
      return widen<R>(a) symbol widen<R>(b);                     \
    }                                                            \
  }
NDCUDA_COMPARISON(equal, numbers, ==);
NDCUDA_COMPARISON(not_equal, numbers, !=);
NDCUDA_COMPARISON(less, reals, <);
NDCUDA_COMPARISON(less_equal, reals, <=);
NDCUDA_COMPARISON(greater, reals, >);
NDCUDA_COMPARISON(greater_equal, reals, >=);
#undef NDCUDA_COMPARISON

struct logical_not {
  NDCUDA_FUNCTOR(logical_not, numbers);
  template <class A>
  bool operator()(A a) const {
    return !convert<bool>(a);
  }
};

struct logical_and {
  NDCUDA_FUNCTOR(logical_and, numbers);
  template <class A, class B>
  bool operator()(A a, B b) const {
    return convert<bool>(a) && convert<bool>(b);
  }
};

struct logical_or {
  NDCUDA_FUNCTOR(logical_or, numbers);
  template <class A, class B>
  bool operator()(A a, B b) const {
    return convert<bool>(a) || convert<bool>(b);
  }
};

template <class R, class A, class B>
R either(bool takes_a, A a, B b) {
  return takes_a ? convert<R>(a) : convert<R>(b);
}

struct where {
  NDCUDA_FUNCTOR(where, numbers);
  template <class Condition, class A, class B>
  auto operator()(Condition condition, A a, B b) const {
    return either<common_t<A, B>>(convert<bool>(condition), a, b);
  }
};

struct minimum {
  NDCUDA_FUNCTOR(minimum, reals);
  template <class A, class B>
  auto operator()(A a, B b) const {
    return either<common_t<A, B>>(less{}(a, b) || is_nan(a), a, b);
  }
};

// Beside an unsigned number, it is never negative.
struct maximum {
  NDCUDA_FUNCTOR(maximum, reals);
  template <class A, class B>
  auto operator()(A a, B b) const {
    return either<ternary_t<A, B>>(greater{}(a, b) || is_nan(a), a, b);
  }
};

struct clip {
  NDCUDA_FUNCTOR(clip, reals);
  template <class A, class Low, class High>
  auto operator()(A a, Low low, High high) const {
    const bool raised = less{}(a, low) || is_nan(low);
    const bool lowered = raised ? greater{}(low, high) : greater{}(a, high);
    using R = ternary_t<Low, A>;
    return either<common_t<High, R>>(lowered || is_nan(high), high, either<R>(raised, low, a));
  }
};

struct sign {
  NDCUDA_FUNCTOR(sign, reals);
  template <class A>
  A operator()(A a) const {
    return is_nan(a) ? a : convert<A>(int{widen<A>(a) > 0} - int{is_negative(a)});
  }
};

}  // namespace ndcuda::detail::ops
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
