// How math and reductions see through a masked view.
#pragma once

#include <type_traits>
#include <utility>

#include "ndcuda/detail/handles.hpp"
#include "ndcuda/expr.hpp"

namespace ndcuda {

template <class Values>
class masked;

namespace detail {

template <class A>
inline constexpr bool is_masked = false;
template <class Values>
inline constexpr bool is_masked<masked<Values>> = true;

template <class Values>
struct argument_traits<masked<Values>> : argument_traits<Values> {};

/// What math and reductions take: an operand or a masked view.
template <class A>
concept term = operand<A> || is_masked<std::remove_cvref_t<A>>;

/// Arguments of which at least one is a term.
template <class... A>
concept terms = ((term<A> || scalar<A>) && ...) && (term<A> || ...);

/// Arguments of which at least one is masked.
template <class... A>
concept masked_terms = terms<A...> && (is_masked<A> || ...);

/// Throws unless the mask has the rank of `shape`, and broadcasts to it.
void check_mask_shape(const char* operation, int_span shape, int_span mask);

/// Throws unless a value that meets a masked view has the result's rank, or is a plain scalar.
void check_beside_mask(int_span result, int_span value, bool is_under_mask);

/// The mask of two views that meet. Throws unless they have the same. The first may be null.
node_ptr shared_mask(const node_ptr& first, const node_ptr& second);

/// What a fold gives for no elements. Most folds also pass over an element of that value.
node_ptr result_of_nothing(const operation& op, int_span shape = {});

/// The one friend of `masked`.
struct masking {
  /// As it was given, so it may still have to be broadcast.
  template <class Values>
  static const auto& mask_of(const masked<Values>& chosen) {
    return chosen.mask_;
  }

  template <class Values>
  static masked<Values> make(const Values& values, node_ptr mask) {
    return {values, std::move(mask)};
  }
};

template <class A>
const auto& unmasked(const A& value) {
  if constexpr (is_masked<A>) {
    return value.values();
  } else {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter): callers name their argument
  }
}

/// Puts a result under the mask of the arguments that it came from, if any has one.
template <class E, class... A>
auto masked_like(const E& result, const A&... sources) {
  if constexpr (masked_terms<A...>) {
    static_assert(
        ((ranks_may_match(rank_of<A>, E::rank) || (rank_of<A> == 0 && !is_masked<A>)) && ...),
        "beside a masked view, a value must be a scalar or have the array's rank, since "
        "elements pair up by their places: use nd::expand_dims or nd::keep_dims");
    node_ptr mask;
    const auto add = [&]<class S>(const S& source) {
      if constexpr (term<S> && greatest(E::rank, rank_of<S>) == dynamic_rank)
        check_beside_mask(result.shape(), source.shape(), is_masked<S>);
      if constexpr (is_masked<S>) mask = shared_mask(mask, access::node(masking::mask_of(source)));
    };
    (add(sources), ...);
    return masking::make(result, std::move(mask));
  } else {
    return result;
  }
}

}  // namespace detail
}  // namespace ndcuda
