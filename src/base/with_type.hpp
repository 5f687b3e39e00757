// From an element type's run-time value to code that is compiled for it.
#pragma once

#include "ndcuda/element.hpp"

namespace ndcuda::detail {

/// Calls `visit` with a zero of the listed type that `type` names, or else of the last.
template <class T, class... Others, class Visit>
auto with_type_among(dtype type, const Visit& visit) {
  if constexpr (sizeof...(Others) > 0) {
    if (type != dtype_of<T>) return with_type_among<Others...>(type, visit);
  }
  return visit(T{});
}

/// The same among all the types that kernels see.
template <class Visit>
auto with_kernel_type(dtype type, const Visit& visit) {
  return with_type_among<bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64, c64,
                         c128>(type, visit);
}

}  // namespace ndcuda::detail
