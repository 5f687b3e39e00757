// Turns a fold and its operand types into a descriptor, with the typed loops that the CPU runs.
#pragma once

#include <cstdint>

#include "ndcuda/detail/operation.hpp"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

template <class Fold>
struct state_loops {
  using state = typename Fold::state;
  using result = decltype(Fold::finish(state{}, 0));

  struct combining : prefetching {
    [[gnu::always_inline]] state operator()(const state& a, const state& b) const {
      return Fold::combine(a, b);
    }
  };

  static void clear(void* states) { *static_cast<state*>(states) = Fold::identity(); }

  static void finish(void* output, const void* states, std::int64_t count, std::int64_t folded) {
    for (std::int64_t i = 0; i < count; ++i) {
      static_cast<result*>(output)[i] = Fold::finish(static_cast<const state*>(states)[i], folded);
    }
  }

  static constexpr folding common = {sizeof(state), &clear,
                                     &run_block<combining, state, state, state>, &finish};
};

template <class Fold, class... In>
struct lifting_loops;

template <class Fold, class In>
struct lifting_loops<Fold, In> {
  using state = typename Fold::state;

  static constexpr bool gathers = requires(const state (&lifted)[4]) { Fold::gather(lifted); };

  struct lifting : prefetching {
    state operator()(In value) const { return Fold::lift(value); }
    [[gnu::always_inline]] state operator()(In a, In b, In c, In d) const {
      const state four[] = {Fold::lift(a), Fold::lift(b), Fold::lift(c), Fold::lift(d)};
      if constexpr (gathers) {
        return Fold::gather(four);
      } else {
        return Fold::combine(Fold::combine(four[0], four[1]), Fold::combine(four[2], four[3]));
      }
    }
  };

  /// Calls `place(row, result)` for `Rows` states that lie `pitch` apart, and returns the last.
  template <int Rows, class Place>
  static state scan_group(const state* from, std::int64_t pitch, const Place& place) {
    state total = *from;
    place(0, total);
    NDCUDA_UNROLLED
    for (int row = 1; row < Rows; ++row) {
      total = Fold::combine(total, from[row * pitch]);
      place(row, total);
    }
    return total;
  }

  /// Calls `store(row, result)`, and returns the last result. Groups are scanned by themselves, so
  /// that their additions overlap.
  template <class Store>
  static state scan_column(const state* from, const host_rows& states, const Store& store) {
    constexpr int group = 4;
    state total = *from;
    store(0, total);
    std::int64_t row = 1;
    const auto place = [&](int i, state own) { store(row + i, Fold::combine(total, own)); };
    for (; row + group <= states.height; row += group)
      total =
          Fold::combine(total, scan_group<group>(from + row * states.pitch, states.pitch, place));
    for (; row < states.height; ++row)
      total = Fold::combine(total, scan_group<1>(from + row * states.pitch, states.pitch, place));
    return total;
  }

  static void scan(void* output, const host_rows& states, void* totals, bool continues) {
    for (std::int64_t column = 0; column < states.width; ++column) {
      const state* const from = static_cast<const state*>(states.first) + column;
      state& total = static_cast<state*>(totals)[column];
      const state before = continues ? total : state{};
      const auto joined = [=](state own) { return continues ? Fold::combine(before, own) : own; };
      const auto store = [=, width = states.width](std::int64_t row, state own) {
        static_cast<state*>(output)[row * width + column] = joined(own);
      };
      total = joined(output == nullptr ? scan_column(from, states, [](std::int64_t, state) {})
                                       : scan_column(from, states, store));
    }
  }

  static constexpr host_loop lift = &run_block<lifting, state, In>;

  static constexpr folding added_to(folding loops) {
    loops.gathers = gathers;
    loops.is_plain = requires { typename Fold::is_plain; };
    loops.lift_four = &run_block<lifting, state, In, In, In, In>;
    if constexpr (is_same<state, typename state_loops<Fold>::result>) loops.scan = &scan;
    return loops;
  }
};

template <class Fold, class In, class Position>
struct lifting_loops<Fold, In, Position> {
  using state = typename Fold::state;

  // Values and rows are kept apart and chosen without branches, so that columns are vectorised.
  template <int Columns>
  static void locate_columns(state* states, const In* from, const host_rows& elements,
                             const std::int64_t* positions, std::int64_t step) {
    wide_t<In> best[Columns];
    i32 best_row[Columns] = {};
    for (int i = 0; i < Columns; ++i) best[i] = widen<In>(from[i]);
    for (i32 row = 1; row < elements.height; ++row) {
      from += elements.pitch;
      for (int i = 0; i < Columns; ++i) {
        const wide_t<In> next = widen<In>(from[i]);
        const bool wins = Fold::displaces(next, best[i]);
        best[i] = wins ? next : best[i];
        best_row[i] = (best_row[i] & (i32{wins} - 1)) | (row & -i32{wins});
      }
    }
    for (int i = 0; i < Columns; ++i)
      states[i] = {best[i], static_cast<Position>(positions[i] + best_row[i] * step)};
  }

  static void locate(void* states, const host_rows& elements, const std::int64_t* positions,
                     std::int64_t step) {
    auto* const to = static_cast<state*>(states);
    const auto* const from = static_cast<const In*>(elements.first);
    std::int64_t i = 0;
    for (; i + vector_group <= elements.width; i += vector_group)
      locate_columns<vector_group>(to + i, from + i, elements, positions + i, step);
    for (; i < elements.width; ++i)
      locate_columns<1>(to + i, from + i, elements, positions + i, step);
  }

  static constexpr host_loop lift = nullptr;

  static constexpr folding added_to(folding loops) {
    loops.locate = &locate;
    return loops;
  }
};

template <class Fold, class... In>
struct fold_loops {
  using result = typename state_loops<Fold>::result;

  static constexpr folding loops = lifting_loops<Fold, In...>::added_to(state_loops<Fold>::common);

  static constexpr operation descriptor = {
      .name = Fold::name,
      .header = Fold::header,
      .id = operation_id(Fold::name, {dtype_of<result>, dtype_of<In>...}),
      .result = dtype_of<result>,
      .arity = static_cast<int>(sizeof...(In)),
      .run_on_host = lifting_loops<Fold, In...>::lift,
      .fold = &loops,
  };
};

}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH
