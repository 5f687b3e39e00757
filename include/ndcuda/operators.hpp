// Elementwise operators. Operands broadcast as in NumPy, and result types follow C++.
#pragma once

#include <type_traits>
#include <utility>

#include "ndcuda/detail/apply.hpp"
#include "ndcuda/detail/write.hpp"
#include "ndcuda/expr.hpp"

namespace ndcuda {
namespace detail {

/// `A` is a reference unless the destination is a temporary.
template <class Functor, class A, class B>
void update(A& destination, const B& value) {
  static_assert(array_or_view<A>,
                "an expression has no elements to update: write e = e + x, or use an array");
  if constexpr (is_array<A>) {
    write_temporary(destination, elementwise<Functor>(destination, value));
  } else if constexpr (stored<A>) {
    // An expression would have to be listed among those that read the destination, and then expire.
    using result = decltype(elementwise<Functor>(destination, value));
    using precision = precision_of<A, B>;
    check_assignable<std::remove_reference_t<A>, result>();
    if constexpr (check_domain<Functor, entering_t<std::remove_cvref_t<A>, precision>,
                               entering_t<B, precision>>()) {
      const assignment statement = {access::ref(destination),
                                    converted_node<value_of<A>, value_of<result>>(
                                        applied_node<Functor, precision>(destination, value))};
      execute({&statement, 1}, kind_of<space_of<result>>);
    }
  } else if constexpr (array_or_view<A>) {
    write_through(destination, elementwise<Functor>(destination, value));
  }
}

}  // namespace detail

#define NDCUDA_UNARY(function, functor)                  \
  template <detail::term A>                              \
  auto function(const A& a) {                            \
    return detail::elementwise<detail::ops::functor>(a); \
  }

#define NDCUDA_BINARY(function, functor)                    \
  template <class A, class B>                               \
    requires detail::terms<A, B>                            \
  auto function(const A& a, const B& b) {                   \
    return detail::elementwise<detail::ops::functor>(a, b); \
  }

// The destination keeps its shape, and the result converts back to its type.
#define NDCUDA_COMPOUND(function, functor)                       \
  template <operand A, detail::argument B>                       \
  A&& function(A&& destination, const B& value) {                \
    detail::update<detail::ops::functor, A>(destination, value); \
    return std::forward<A>(destination);                         \
  }

/// `~` needs integers, and promotes `bool` to `int`; `!` gives `bool`.
NDCUDA_UNARY(operator+, positive)
NDCUDA_UNARY(operator-, negative)
NDCUDA_UNARY(operator~, bitwise_not)
NDCUDA_UNARY(operator!, logical_not)

/// Either side may be a scalar. `%`, the bit operators and the shifts need integers. Comparisons
/// and the logical operators give `bool`, and compute both sides.
NDCUDA_BINARY(operator+, add)
NDCUDA_BINARY(operator-, subtract)
NDCUDA_BINARY(operator*, multiply)
NDCUDA_BINARY(operator/, divide)
NDCUDA_BINARY(operator%, modulo)
NDCUDA_BINARY(operator&, bitwise_and)
NDCUDA_BINARY(operator|, bitwise_or)
NDCUDA_BINARY(operator^, bitwise_xor)
NDCUDA_BINARY(operator<<, left_shift)
NDCUDA_BINARY(operator>>, right_shift)
NDCUDA_BINARY(operator&&, logical_and)
NDCUDA_BINARY(operator||, logical_or)
NDCUDA_BINARY(operator==, equal)
NDCUDA_BINARY(operator!=, not_equal)
NDCUDA_BINARY(operator<, less)
NDCUDA_BINARY(operator<=, less_equal)
NDCUDA_BINARY(operator>, greater)
NDCUDA_BINARY(operator>=, greater_equal)

/// These run at once, on an array or view.
NDCUDA_COMPOUND(operator+=, add)
NDCUDA_COMPOUND(operator-=, subtract)
NDCUDA_COMPOUND(operator*=, multiply)
NDCUDA_COMPOUND(operator/=, divide)
NDCUDA_COMPOUND(operator%=, modulo)
NDCUDA_COMPOUND(operator&=, bitwise_and)
NDCUDA_COMPOUND(operator|=, bitwise_or)
NDCUDA_COMPOUND(operator^=, bitwise_xor)
NDCUDA_COMPOUND(operator<<=, left_shift)
NDCUDA_COMPOUND(operator>>=, right_shift)

/// xtensor's names for some of the above.
NDCUDA_BINARY(equal, equal)
NDCUDA_BINARY(not_equal, not_equal)
NDCUDA_BINARY(less, less)
NDCUDA_BINARY(less_equal, less_equal)
NDCUDA_BINARY(greater, greater)
NDCUDA_BINARY(greater_equal, greater_equal)
NDCUDA_BINARY(left_shift, left_shift)
NDCUDA_BINARY(right_shift, right_shift)

#undef NDCUDA_UNARY
#undef NDCUDA_BINARY
#undef NDCUDA_COMPOUND

}  // namespace ndcuda
