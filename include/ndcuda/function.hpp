// Your own elementwise functions and reductions, which fuse into expressions like the built-in
// ones.
#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "ndcuda/detail/user_code.hpp"
#include "ndcuda/reductions.hpp"

/// Defines `name`, at namespace scope, as an elementwise function for both the CPU and the GPU:
///
///     NDCUDA_FUNCTION(float, blend, (float a, float b, float t), { return a + t * (b - a); });
///
/// It is called as a `function` is, and converts to one. The body can use math functions and
/// macros, but nothing else from the file around it. A name that <math.h> has too, such as `lerp`,
/// needs a namespace of your own.
#define NDCUDA_FUNCTION(result, name, parameters, ...) \
  NDCUDA_DETAIL_FUNCTION(name, result name parameters __VA_ARGS__)

namespace ndcuda {

template <class Signature>
class function;

/// An elementwise function for the GPU. Calling it on operands and scalars gives an expression.
///
/// It must be pure, and must return for any arguments: kernels also call it on values that they
/// then discard. Copies are cheap, and expressions outlive it safely.
template <class R, class... P>
class function<R(P...)> : public detail::callable<space::device, R, P...> {
  using base = detail::callable<space::device, R, P...>;

 public:
  /// `source` is CUDA C++ that defines `name` with this signature, and any helpers. One of CUDA's
  /// own functions needs none. The first statement that uses it compiles it, or throws
  /// `compile_error` with lines counted from the start of `source`.
  explicit function(std::string_view name, std::string_view source = {})
      : base({name, source, name}, nullptr) {}

  /// The GPU's half of an NDCUDA_FUNCTION.
  function(const detail::callable<space::any, R, P...>& portable) : base(descriptor_of(portable)) {}
};

/// A reduction that folds elements of type T with an associative and commutative function.
///
/// It is called as `sum` is. `Space` is `space::any` if it runs on the CPU too, and is deduced.
template <class T, class Space = space::device>
class reduction {
 public:
  /// `combine(identity, x)` must be `x` for every `x`. The identity is the result of an empty axis.
  reduction(const function<T(T, T)>& combine, std::type_identity_t<T> identity)
    requires std::same_as<Space, space::device>
      : op_(&detail::define_fold(descriptor_of(combine), &identity, nullptr, nullptr)) {}

  /// From an NDCUDA_FUNCTION, so that it runs on the CPU too.
  template <auto Body>
    requires std::same_as<Space, space::any> &&
             std::convertible_to<detail::portable_function<Body>, function<T(T, T)>>
  reduction(const detail::portable_function<Body>& combine, std::type_identity_t<T> identity) {
    using state = detail::kernel_t<T>;
    using functor = typename detail::portable_function<Body>::functor;
    const detail::operation& host =
        detail::fold_loops<detail::portable_fold<functor, state>, state>::descriptor;
    op_ = &detail::define_fold(descriptor_of(combine), &identity, host.run_on_host, host.fold);
  }

  /// Reduces along some axes, or all of them. The operand converts to T as in an assignment.
  template <detail::term E, class First = detail::omitted, class Second = detail::omitted>
  auto operator()(const E& e, const First& first = First(), const Second& second = Second(),
                  const detail::full_expression& caller = {}) const {
    return detail::call_reduction<void>(op_->name, rule{{}, this}, e, first, second,
                                        detail::omitted(), caller);
  }

  template <detail::term E, std::size_t K, class Second = detail::omitted>
  auto operator()(const E& e, const detail::braced<K>& axes, const Second& second = Second(),
                  const detail::full_expression& caller = {}) const {
    return (*this)(e, detail::to_extents(axes), second, caller);
  }

  /// The running results along an axis, as `cumsum` is to `sum`.
  template <detail::term E>
  auto accumulate(const E& e, detail::integer axis) const {
    static_assert(E::rank > 0, "a rank-0 operand has no axis to scan along");
    return detail::masked_like(
        result<E, E::rank>(detail::scan_node(op_->name, *op_, axis.value, elements_of(e))), e);
  }

 private:
  struct rule : detail::reduction_rule {
    template <class E, class Axes>
    auto of(const E& e, const Axes& along) const {
      return result<E, Axes::template result_rank<E>()>(detail::reduction_node(
          along.operation, *self->op_, along.axes, Axes::keeps_dims, self->elements_of(e)));
    }

    const reduction* self;
  };

  template <class E>
  detail::node_ptr elements_of(const E& e) const {
    if constexpr (detail::is_masked<E>) {
      return detail::access::node(detail::filled(cast<T>(e), detail::result_of_nothing(*op_)));
    } else {
      return detail::node_as<T>(e);
    }
  }

  template <class E, std::size_t N>
  static auto result(detail::node_ptr value) {
    detail::check_can_run<Space, typename E::space_type>();
    return detail::access::make_expr<
        expr<T, N, detail::custom_space<Space, typename E::space_type>>>(std::move(value));
  }

  const detail::operation* op_;
};

template <class R, class... P, class Identity>
reduction(const function<R(P...)>&, Identity) -> reduction<R>;

template <auto Body, class R, class... P, class Identity>
reduction(const detail::portable_function<Body, R (*)(P...)>&, Identity)
    -> reduction<detail::public_t<R>, space::any>;

}  // namespace ndcuda
