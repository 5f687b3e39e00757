// Statements with several outputs, and what a statement would run.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ndcuda/ndarray.hpp"

namespace ndcuda {
namespace detail {

/// Holds arrays by reference and views by value.
template <class... A>
struct output_list {
  std::tuple<A...> destinations;
};

/// An output of a statement that has not run yet. An array that must change shape is rebound only
/// by `commit`, so a refused statement leaves it as it was. A view with no strides also gets its
/// value then, from a temporary.
template <class A, class E>
class pending_output {
  static constexpr bool may_rebind = is_array<A>;
  static constexpr bool may_scatter = is_indirect<std::remove_const_t<A>>;
  using array = ndarray<value_of<A>, rank_of<A>, space_of<A>>;

 public:
  pending_output(A& destination, const E& value) : destination_(destination), value_(value) {}

  assignment prepare() {
    if constexpr (may_rebind) {
      if (!access::holds(destination_, wanted_shape())) {
        fresh_ = A::from_shape(wanted_shape(), access::order_of(destination_));
        return assignment_into(fresh_, value_);
      }
    } else if constexpr (may_scatter) {
      if (!has_strides(destination_)) {
        fresh_ = array::from_shape(destination_.shape());
        return assignment_into(fresh_, value_);
      }
    }
    return assignment_into(destination_, value_);
  }

  /// As `prepare`, but with no allocation.
  assignment preview() {
    if constexpr (is_array<std::remove_const_t<A>>) {
      if (!access::holds(destination_, wanted_shape()))
        return imagined(wanted_shape(), access::order_of(destination_));
      return assignment_into(access::view(destination_), value_);
    } else {
      if (!has_strides(destination_)) return imagined(destination_.shape(), order::row_major);
      return assignment_into(destination_, value_);
    }
  }

  void commit() noexcept(!may_scatter) {
    if constexpr (may_rebind) {
      if (access::owner(fresh_)) access::replace(destination_, fresh_);
    } else if constexpr (may_scatter) {
      if (access::owner(fresh_)) write_through(destination_, fresh_);
    }
  }

 private:
  assignment imagined(int_span shape, order kind) {
    imagined_ = dense_layout(shape, kind, sizeof(value_of<A>));
    return {{nullptr, nullptr, dtype_of<value_of<A>>, imagined_.extents(), imagined_.steps()},
            node_as<value_of<A>>(value_)};
  }

  extents<A::rank> wanted_shape() const {
    if constexpr (scalar<E>) {
      return destination_.shape();
    } else if constexpr (check_owner_rank<A, E>()) {
      return at_rank<A::rank>("assign", value_.shape());
    } else {
      return destination_.shape();
    }
  }

  A& destination_;
  const E& value_;
  choose_t<may_rebind, A, choose_t<may_scatter, array, std::nullptr_t>> fresh_{};
  layout imagined_;
};

/// Calls `run(where, pending_output...)`.
template <class Run, class... A, class... E>
auto with_pending(Run run, const output_list<A...>& outputs, const E&... values) {
  static_assert(sizeof...(A) == sizeof...(E), "give one value for each output");
  check_same_processor<space_of<A>..., space_of<E>...>();
  if constexpr (sizeof...(A) == sizeof...(E)) {
    return std::apply(
        [&](auto&... destinations) {
          return run(kind_of<joint_space<space_of<A>..., space_of<E>...>>,
                     pending_output(destinations, values)...);
        },
        outputs.destinations);
  }
}

/// Throws if two addresses are the same. Overlap cannot reveal an array that is to be rebound.
void check_distinct_outputs(std::span<const void* const> handles);

}  // namespace detail

/// The destinations of one `assign`: arrays and views, in any mix.
template <detail::array_or_view... A>
  requires(sizeof...(A) > 0)
auto outputs(A&&... destinations) {
  static_assert(
      ((std::is_lvalue_reference_v<A> || !detail::is_array<std::remove_cvref_t<A>>) && ...),
      "an output must be a named array or a view");
  detail::check_distinct_outputs(std::array<const void*, sizeof...(A)>{&destinations...});
  return detail::output_list<
      std::conditional_t<detail::is_array<std::remove_cvref_t<A>>, A, std::remove_cvref_t<A>>...>{
      {destinations...}};
}

/// Assigns each value to its output, as one statement: every input is read before any output is
/// written, and outputs of one shape come from one kernel, which computes shared work once.
template <class... A, detail::argument... E>
void assign(const detail::output_list<A...>& destinations, const E&... values) {
  detail::with_pending(
      [](detail::memory_kind where, auto... pending) {
        detail::execute(std::array{pending.prepare()...}, where);
        (pending.commit(), ...);
      },
      destinations, values...);
}

/// Says which kernels `assign(destinations, values...)` would run, and why. It runs, compiles and
/// allocates nothing. The text is for people to read, and may change between versions.
template <class... A, detail::argument... E>
std::string explain(const detail::output_list<A...>& destinations, const E&... values) {
  return detail::with_pending(
      [](detail::memory_kind where, auto... pending) {
        return detail::describe(std::array{pending.preview()...}, where);
      },
      destinations, values...);
}

/// The same for `destination = value`.
template <detail::array_or_view A, detail::argument E>
std::string explain(const A& destination, const E& value) {
  return explain(outputs(destination), value);
}

}  // namespace ndcuda
