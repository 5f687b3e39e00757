// Loops that run on the GPU.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ndcuda/expr.hpp"

namespace ndcuda {

/// The number of a loop's step, from 0. It serves in math, and as an index in `view`.
using loop_index = expr<std::int64_t, 0, space::any>;

class steps_taken;

namespace detail {

/// A borrowed callable that may take a `loop_index`.
template <class Result>
class step_function {
 public:
  template <class F>
  step_function(const F& function, bool takes_index)
      : function_(&function),
        call_([](const void* erased, const node_ptr& index) -> Result {
          return (*static_cast<const F*>(erased))(index);
        }),
        takes_index_(takes_index) {}

  /// `index` may be null unless it `takes_index`.
  Result operator()(const node_ptr& index) const { return call_(function_, index); }
  bool takes_index() const { return takes_index_; }

 private:
  const void* function_;
  Result (*call_)(const void*, const node_ptr&);
  bool takes_index_;
};

struct loop_condition {
  node_ptr value;
  memory_kind where;
};

void run_loop(std::int64_t count, const step_function<void>& body);
steps_taken run_loop_while(const step_function<loop_condition>& condition,
                           const step_function<void>& body, std::int64_t max_steps);

template <class F>
decltype(auto) call_with_index(F& function, const node_ptr& index) {
  if constexpr (std::invocable<F&>) {
    return function();
  } else {
    static_assert(std::invocable<F&, loop_index&>,
                  "a loop's body or condition takes nothing, or the step's number as `auto k`: "
                  "that is an expression, since the CPU does not see every step");
    auto k = access::make_expr<when_used<loop_index, F>>(index);
    if constexpr (std::invocable<F&, loop_index&>) return function(k);
  }
}

template <class E>
loop_condition condition_from(const E& value) {
  static_assert(std::same_as<value_of<E>, bool> && ranks_may_match(rank_of<E>, 0),
                "a loop's condition gives one bool: compare, and use nd::all or nd::any");
  if constexpr (rank_of<E> == dynamic_rank) check_is_condition(value.shape());
  return {access::node(value), gpu_space<space_of<E>> ? memory_kind::device : memory_kind::host};
}

/// No loop gets as far as an unsigned count that does not fit.
template <whole_number I>
std::int64_t step_limit(I count) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  return count > 0 && static_cast<std::uint64_t>(count) > most ? most
                                                               : static_cast<std::int64_t>(count);
}

}  // namespace detail

/// How many steps `iterate_while` took. It converts to an integer, and doing so inside another
/// loop's body counts as waiting for the GPU. Inside `capture` that throws `capture_error`.
class steps_taken {
 public:
  operator std::int64_t() const;

 private:
  friend steps_taken detail::run_loop_while(const detail::step_function<detail::loop_condition>&,
                                            const detail::step_function<void>&, std::int64_t);

  explicit steps_taken(std::int64_t code) : code_(code) {}

  std::int64_t code_;
};

/// Leaves arrays as `for (k = 0; k < count; ++k) body(k);` would. The body may leave `k` out.
///
/// The body must do the same at every step. It is called for the first few, and the GPU replays
/// the rest, so its effects on the CPU stop there. If those steps differ, wait for the GPU or touch
/// a host array, it is called for all. `NDCUDA_ITERATE=check` finds a body that changes later.
template <detail::whole_number I, class Body>
void iterate(I count, Body&& body) {
  const auto step = [&](const detail::node_ptr& k) { (void)detail::call_with_index(body, k); };
  detail::run_loop(detail::step_limit(count), {step, !std::invocable<Body&>});
}

/// The same for `for (k = 0; k < max_steps && condition(k); ++k) body(k);`. The condition gives a
/// rank-0 `bool` expression or array, which the GPU tests. This waits for the loop to end, unless
/// it is itself being replayed.
template <class Condition, class Body, detail::whole_number I = std::int64_t>
steps_taken iterate_while(Condition&& condition, Body&& body,
                          I max_steps = std::numeric_limits<I>::max()) {
  const auto test = [&](const detail::node_ptr& k) {
    return detail::condition_from(detail::call_with_index(condition, k));
  };
  const auto step = [&](const detail::node_ptr& k) { (void)detail::call_with_index(body, k); };
  return detail::run_loop_while({test, !std::invocable<Condition&>}, {step, !std::invocable<Body&>},
                                detail::step_limit(max_steps));
}

}  // namespace ndcuda
