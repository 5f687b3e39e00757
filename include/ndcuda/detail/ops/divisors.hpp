// Integer division by a scalar, as a multiplication (Granlund and Montgomery, 1994).
// graph/divisors.cpp works out the constants.
#pragma once

#include "ndcuda/detail/ops/arithmetic.hpp"

#define NDCUDA_HEADER "divisors"

namespace ndcuda::detail::ops {

/// `extra` is the sign of a signed divisor. For an unsigned one it is 0 if that is 1, and else 1.
struct divide_by_scalar {
  NDCUDA_FUNCTOR(divide_by_scalar, integers);
  template <class T>
  T operator()(T dividend, T magic, i32 shift, i32 extra) const {
    const T upper = upper_product(dividend, magic);
    if constexpr (is_signed_integer<T>) {
      return multiply{}(add{}(add{}(dividend, upper) >> shift, T{dividend < 0}), T{extra});
    } else {
      return (upper + ((dividend - upper) >> extra)) >> shift;
    }
  }
};

}  // namespace ndcuda::detail::ops

#undef NDCUDA_HEADER
