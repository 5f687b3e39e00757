// The functors that a short reduction becomes. src/graph/fold_steps.cpp names them for the GPU.
//
// An operation has at most eight arguments and one result, of an element type. So a state travels
// as 64-bit words, each from an operation of its own, and the compiler merges the work they share.
#pragma once

#include "ndcuda/detail/ops/scalars.hpp"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::ops {

/// All that a plain fold needs.
template <class Fold>
struct combined {
  template <class State>
  State operator()(State a, State b) const {
    return Fold::combine(a, b);
  }
};

template <class Fold>
struct unrolling {
  using state = typename Fold::state;
  struct alignas(8) padded {
    state value;
  };
  struct words {
    u64 at[sizeof(padded) / 8];
  };

  template <int Count>
  static state pairwise(const state* states) {
    if constexpr (Count == 1) {
      return states[0];
    } else {
      return Fold::combine(pairwise<Count / 2>(states),
                           pairwise<Count - Count / 2>(states + Count / 2));
    }
  }
};

/// The state of some neighbouring elements, from position `First` on.
template <class Fold, int First>
struct from_elements : unrolling<Fold> {
  using fold = Fold;
  using state = typename Fold::state;

  template <class... T>
  static state state_of(T... elements) {
    int position = First;
    const state all[] = {lifted<Fold>(elements, position++, 0)...};
    return gathered<Fold>(all, 0);
  }

 private:
  // Of each pair, the first is taken if the fold allows.
  template <class F, class T>
  static auto lifted(T element, int position, int /*rank*/)
      -> decltype(F::lift(element, position)) {
    return F::lift(element, position);
  }
  template <class F, class T>
  static state lifted(T element, int /*position*/, long /*rank*/) {
    return F::lift(element);
  }

  template <class F, int Count>
  static auto gathered(const state (&all)[Count], int /*rank*/) -> decltype(F::gather(all)) {
    return F::gather(all);
  }
  template <class F, int Count>
  static state gathered(const state (&all)[Count], long /*rank*/) {
    return unrolling<F>::template pairwise<Count>(all);
  }
};

/// The state of several states, given word by word.
template <class Fold>
struct from_states : unrolling<Fold> {
  using fold = Fold;
  using state = typename Fold::state;

  template <class... Word>
  static state state_of(Word... given) {
    using padded = typename unrolling<Fold>::padded;
    constexpr int count = 8 * sizeof...(Word) / sizeof(padded);
    struct as_words {
      u64 at[sizeof...(Word)];
    };
    struct as_states {
      padded at[count];
    };
    const auto parts = same_bits<as_states>(as_words{{given...}});
    state all[count];
    NDCUDA_UNROLLED
    for (int i = 0; i < count; ++i) all[i] = parts.at[i].value;
    return unrolling<Fold>::template pairwise<count>(all);
  }
};

template <class Source, int Word>
struct partly_folded {
  template <class... A>
  u64 operator()(A... arguments) const {
    const typename Source::padded whole = {Source::state_of(arguments...)};
    return same_bits<typename Source::words>(whole).at[Word];
  }
};

/// The result for `Count` elements.
template <class Source, int Count>
struct folded {
  template <class... A>
  auto operator()(A... arguments) const {
    return Source::fold::finish(Source::state_of(arguments...), Count);
  }
};

}  // namespace ndcuda::detail::ops
NDCUDA_END_EXACT_MATH
