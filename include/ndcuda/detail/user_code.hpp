// Turns a user's function into an operation, and applies it.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "ndcuda/detail/fold.hpp"

namespace ndcuda::detail {

struct function_source {
  std::string_view name;
  std::string_view text;
  std::string_view file;  ///< With `line`, where compile errors say that the text starts.
  int line = 1;
};

/// The results last as long as the process. The loops are null for what only the GPU can run.
const operation& define_function(const function_source& function, dtype result,
                                 std::initializer_list<dtype> parameters, host_loop run_on_host);
const operation& define_fold(const operation& combine, const void* identity, host_loop lift,
                             const folding* loops);

/// The space of a result, when the operation is `space::device` only or runs in `space::any`.
template <class Own, class... Operands>
using custom_space =
    choose_t<is_same<joint_space<Operands...>, space::any>, Own, joint_space<Operands...>>;

template <class Own, class... Operands>
constexpr void check_can_run() {
  check_same_processor<Operands...>();
  static_assert(same_processor<Own, Operands...> || !same_processor<Operands...>,
                "this function is CUDA source, which the CPU cannot run: move the operands with "
                "nd::to_device, or define it with NDCUDA_FUNCTION");
}

/// What both kinds of function have in common. `R` and `P` are element types.
template <class Space, class R, class... P>
class callable {
  static_assert(element<R> && (element<P> && ...),
                "a function's parameters and result must be element types, taken by value");
  static_assert(sizeof...(P) >= 1 && sizeof...(P) <= max_arity,
                "a function takes from 1 to 8 parameters");

 public:
  /// The expression that applies it. Arguments broadcast, and convert as in an assignment.
  template <argument... A>
  auto operator()(const A&... values) const {
    static_assert(sizeof...(A) == sizeof...(P), "a function needs one argument for each parameter");
    check_can_run<Space, space_of<A>...>();
    using result =
        expr<R, std::max({std::size_t{0}, rank_of<A>...}), custom_space<Space, space_of<A>...>>;
    if constexpr (sizeof...(A) == sizeof...(P)) {
      std::array<node_ptr, sizeof...(P)> inputs = {node_as<P>(values)...};
      return access::make_expr<result>(operation_node(*op_, inputs));
    } else {
      return access::make_expr<result>(nullptr);  // only quietens further errors
    }
  }

  template <class... A>
    requires masked_terms<A...>
  auto operator()(const A&... values) const {
    return masked_like((*this)(unmasked(values)...), values...);
  }

  friend const operation& descriptor_of(const callable& function) { return *function.op_; }

 protected:
  explicit callable(const operation& op) : op_(&op) {}
  callable(const function_source& source, host_loop run_on_host)
      : op_(&define_function(source, dtype_of<R>, {dtype_of<P>...}, run_on_host)) {}

 private:
  const operation* op_;
};

NDCUDA_BEGIN_EXACT_MATH

/// What NDCUDA_FUNCTION makes of the host's copy of the body.
template <auto Body, class Pointer = decltype(Body)>
class portable_function;

template <auto Body, class R, class... P>
class portable_function<Body, R (*)(P...)>
    : public callable<space::any, public_t<R>, public_t<P>...> {
  static_assert(!is_one_of<std::complex<float>, R, P...> &&
                    !is_one_of<std::complex<double>, R, P...>,
                "the GPU has no std::complex: write complex<float>, whose parts are re and im");

 public:
  explicit portable_function(const function_source& source)
      : callable<space::any, public_t<R>, public_t<P>...>(
            source, &run_block<functor, kernel_t<R>, kernel_t<P>...>) {}

  struct functor {
    kernel_t<R> operator()(kernel_t<P>... values) const {
      return static_cast<kernel_t<R>>(Body(static_cast<P>(values)...));
    }
  };
};

/// The CPU's half of a user's reduction. The CPU never folds nothing, so it needs no identity.
template <class Combine, class T>
struct portable_fold {
  using state = T;
  static constexpr const char* name = "";
  static constexpr const char* header = "";
  static T identity() { return {}; }
  static T lift(T value) { return value; }
  static T combine(T a, T b) { return Combine{}(a, b); }
  static T finish(T total, std::int64_t /*count*/) { return total; }
};

NDCUDA_END_EXACT_MATH

}  // namespace ndcuda::detail

// The arguments' own macros have been expanded by now, so the GPU sees them too. There the
// function has an inner namespace, so that it may have the name of a standard one.
#define NDCUDA_DETAIL_FUNCTION(name, ...)                                              \
  NDCUDA_BEGIN_EXACT_MATH                                                              \
  namespace ndcuda_body_of_##name {                                                    \
    using ::ndcuda::bfloat16, ::ndcuda::half, ::ndcuda::detail::math::complex;         \
    using ::std::clamp, ::std::max, ::std::min;                                        \
    inline __VA_ARGS__                                                                 \
  }                                                                                    \
  NDCUDA_END_EXACT_MATH                                                                \
  inline const ::ndcuda::detail::portable_function<&ndcuda_body_of_##name::name> name( \
      {#name,                                                                          \
       "namespace ndcuda_std { NDCUDA_STANDARD_MATH namespace body { " #__VA_ARGS__    \
       " } } using ndcuda_std::body::" #name ";",                                      \
       __FILE__, __LINE__})
