// Writing into the elements of an array or view.
#pragma once

#include <type_traits>

#include "ndcuda/detail/handles.hpp"

namespace ndcuda::detail {

/// The element type that views of `A` have, const where `A` is read-only.
template <class A>
struct viewed {
  using type = std::remove_pointer_t<decltype(std::declval<A&>().data())>;
};
template <class A>
  requires is_indirect<std::remove_cvref_t<A>>
struct viewed<A> : viewed<decltype(access::view(std::declval<A&>()))> {};
template <class A>
using viewed_t = typename viewed<A>::type;

template <class A>
inline constexpr bool is_writable = !std::is_const_v<viewed_t<A>>;

/// `A` is deduced from `A&& destination`, so it is a reference unless that is a temporary.
template <class A>
constexpr void check_not_temporary() {
  static_assert(!is_array<A>,
                "writing to a temporary array is lost: name it, or use nd::masked_view or nd::put");
}

/// As `allocate_array`, for elements that a statement or copy writes before anyone has their
/// address.
allocation allocate_result(memory_kind kind, const layout& elements, dtype type);

template <class A, class E>
constexpr void check_assignable() {
  static_assert(is_writable<A>,
                "the destination is read-only: it is a const array, a view of one, or a broadcast");
  static_assert(rank_may_fit(rank_of<E>, rank_of<A>),
                "the value has more axes than the destination: index or reduce it first");
}

template <slicing Form, array_or_view A, argument E>
node_ptr value_for(const E& value) {
  check_assignable<A, E>();
  return node_as<value_of<A>, Form>(value);
}

/// Pairs a destination, which keeps its shape, with the value to broadcast into it.
template <slicing Form = slicing::applied, array_or_view A, argument E>
assignment assignment_into(A& destination, const E& value) {
  return {access::ref(destination), value_for<Form, A>(value)};
}

template <array_or_view A, argument E>
void write_through(A& destination, const E& value) {
  check_same_processor<space_of<A>, space_of<E>>();
  constexpr memory_kind where = kind_of<joint_space<space_of<A>, space_of<E>>>;
  if constexpr (is_indirect<std::remove_const_t<A>>) {
    write_placed(access::ref(access::view(destination)), access::placement_of(destination),
                 value_for<slicing::deferred, A>(value), where);
  } else {
    const assignment statement = assignment_into<slicing::deferred>(destination, value);
    execute({&statement, 1}, where);
  }
}

/// Copies a temporary vector to the elements that `filter` took it from. Throws for any other.
void write_back(const array_ref& temporary, memory_kind where);

/// Otherwise xtensor's `filter(a, mask) = 0` would compile, and change nothing.
template <class A, argument E>
void write_temporary(A& temporary, const E& value) {
  if constexpr (rank_of<A> == 1) {
    write_through(temporary, value);
    write_back(access::ref(temporary), kind_of<space_of<A>>);
  } else {
    check_not_temporary<A>();
  }
}

template <class Space>
constexpr void check_cpu_reachable() {
  static_assert(!std::is_same_v<Space, space::device>,
                "the CPU cannot reach device memory: use nd::to_host(a), a.item() or "
                "nd::view(a, i, j).item()");
}

}  // namespace ndcuda::detail
