// Reductions and scans of run-time rank that lead the planner to each of their kernels.
#pragma once

#include <optional>

#include "support/erased_arrays.hpp"
#include "support/every_candidate.hpp"

enum class fold_statement {
  sum,      // sum(x, axes) + y
  argmax,   // argmax(x, axes) + y
  cumsum,   // cumsum(x, axis) + y
  centred,  // x - sum(x - amax(x, axes), axes) + y, where the reductions are broadcast back
};

struct fold_case {
  std::string name;
  fold_statement statement;
  int input_size;
  int_list shape;
  int_list axes;
  arrangement input = {};
  std::string expected = {};  // part of the description of one of its candidates
  arrangement output = {};
  arrangement addend = {};
  bool has_wide_index = false;
  int brick_bytes = 0;                    // if set, the size of its bricks
  std::optional<arrangement> other = {};  // if set, x is the input plus an array like this
  bool is_in_place = false;  // the output is the input, which has its type and its shape
  bool has_addend = true;    // some plans need a lone input
  const nd::detail::target* pretended = nullptr;
  int most_scratch = 0;  // if set, so little that a scan goes in sections

  bool reduces() const { return statement <= fold_statement::argmax; }

  int_list kept_shape() const {
    int_list kept = shape;
    for (const std::int64_t axis : axes) kept[axis] = 1;
    return kept;
  }
  int_list result_shape() const { return reduces() ? kept_shape() : shape; }
};

inline std::ostream& operator<<(std::ostream& out, const fold_case& each) {
  return out << each.name;
}

inline std::vector<fold_case> named_fold_cases() {
  using enum fold_statement;
  const arrangement borrowed = {.offset = 1, .is_borrowed = true};
  const auto crossed = [](fold_case each) {
    each.other = arrangement{.axes = {1, 0}};
    return each;
  };
  const auto in_place = [](fold_case each) {
    each.is_in_place = true;
    return each;
  };
  const auto alone = [](fold_case each) {
    each.has_addend = false;
    return each;
  };
  const auto paired = [](fold_case each) {
    each.input.broadcast = 1U << (each.shape.size() - 1);
    each.other = arrangement{.broadcast = 1, .is_borrowed = each.input.is_borrowed};
    each.expected = "pairs kernel";
    return each;
  };
  const auto with_scratch = [](int bytes, fold_case each) {
    each.most_scratch = bytes;
    return each;
  };
  return {
      with_scratch(40000, {"cumsum_ring_of_tiles", cumsum, 1, {40001, 33}, {0}, {}, "sections"}),
      with_scratch(20000, {"cumsum_sections_across", cumsum, 4, {1301, 1001}, {0}, {}, "sections"}),
      with_scratch(200, {"cumsum_sections_of_rows", cumsum, 4, {7, 25013}, {1}, {}, "sections"}),
      with_scratch(1, {"cumsum_ring_of_a_line", cumsum, 8, {2, 2200007}, {1}, {}, "sections"}),
      with_scratch(
          1, in_place({"cumsum_sections_in_place", cumsum, 4, {20001, 67}, {0}, {}, "sections"})),
      paired({"sum_of_pairs", sum, 4, {9001, 523}, {1}}),
      paired({"sum_of_pairs_down", sum, 2, {1301, 4501}, {0}, borrowed}),
      paired({"argmax_of_pairs", argmax, 8, {140001, 19}, {1}}),
      paired({"argmax_of_pairs_in_batches", argmax, 1, {20001, 1, 131}, {1, 2}}),
      alone({"cumsum_borrowed_line", cumsum, 4, {400003}, {0}, {.is_borrowed = true}, "guarded"}),
      alone({"cumsum_parked", cumsum, 4, {1200007}, {0}, {}, "parks=1"}),
      alone({"cumsum_overlapping_strips", cumsum, 4, {4201, 131}, {0}, {}, "overlaps_strips=1"}),
      {"sum_borrowed_rows", sum, 1, {21, 5003}, {1}, borrowed, "reduction kernel"},
      {"sum_borrowed_columns", sum, 2, {1001, 67}, {0}, borrowed, "reduction kernel"},
      {"cumsum_borrowed_rows", cumsum, 1, {21, 5003}, {1}, borrowed, "scan kernel"},
      {"resident_borrowed_rows", centred, 2, {11, 1003}, {1}, borrowed, "resident kernel"},
      crossed({"sum_crossed", sum, 4, {131, 601}, {1}, {}, "bricks kernel"}),
      crossed({"cumsum_crossed", cumsum, 4, {131, 601}, {1}, {}, "bricks kernel"}),
      in_place({"cumsum_in_place", cumsum, 4, {9001, 67}, {0}, {}, "scan kernel"}),
      {"sum_all", sum, 4, {300007}, {0}, {.offset = 1}, "blocks share each one"},
      {"sum_rows", sum, 1, {21, 5003}, {1}, {}, "aligned vectors"},
      {"sum_narrow_rows", sum, 4, {5003, 3}, {1}, {}, "a team folds each row"},
      {"sum_columns", sum, 4, {3001, 72}, {0}, {}, "blocks share each one"},
      {"sum_narrow_columns", sum, 8, {601, 7}, {0}, {}, "folds columns"},
      {"argmax_scattered",
       argmax,
       4,
       {5, 6, 7, 131},
       {0, 3},
       {.flipped = 9},
       "64-bit",
       {},
       {},
       true},
      {"cumsum_line", cumsum, 4, {2200007}, {0}, {.offset = 1}, "several tiles"},
      {"cumsum_short_rows", cumsum, 1, {2003, 5}, {1}, {}, "fits one tile"},
      {"cumsum_columns", cumsum, 4, {17001, 33}, {0}, {}, "several tiles"},
      {"cumsum_vector_columns", cumsum, 8, {3, 1301, 40}, {1}, {}, "several tiles"},
      {"resident_rows", centred, 4, {11, 4003}, {1}, {}, "resident kernel"},
      alone({"long_rows_side_by_side", centred, 2, {67, 1531}, {1}, {}, "long_rows kernel"}),
      {"long_rows_in_a_block", centred, 4, {11, 5120}, {1}, {}, "in one block"},
      {"long_rows_borrowed", centred, 1, {5, 7001}, {1}, borrowed, "long_rows kernel"},
      {"long_rows_in_a_cluster", centred, 4, {37, 50257}, {1}, {}, "cluster of blocks"},
      {"long_rows_of_doubles", centred, 8, {3, 131071}, {1}, {}, "cluster of blocks"},
      {"long_rows_flipped", centred, 4, {3, 20011}, {1}, {.flipped = 2}, "long_rows kernel"},
      {"long_rows_of_two_axes",
       centred,
       4,
       {3, 71, 601},
       {1, 2},
       {.padding = 3},
       "cluster of blocks"},
      in_place({"long_rows_in_place", centred, 4, {9, 33001}, {1}, {}, "cluster of blocks"}),
      {"resident_columns", centred, 4, {3, 21, 1103}, {1}, {}, "resident kernel"},
      {"resident_tall_columns", centred, 2, {401, 331}, {0}, {}, "512 threads"},
      in_place({"resident_columns_of_two_axes",
                centred,
                8,
                {7, 5, 19, 131},
                {0, 2},
                {},
                "resident kernel"}),
      {"resident_short_rows", centred, 2, {1003, 10}, {1}, {}, "resident kernel"},
      {"resident_channels", centred, 4, {3, 5, 1003}, {1}, {}, "resident kernel"},
      {"brick_sums",
       sum,
       1,
       {3001, 5, 37},
       {0},
       {.axes = {1, 0, 2}},
       "bricks kernel",
       {},
       {},
       false,
       9000},
      {"brick_scans",
       cumsum,
       4,
       {7, 1301, 9},
       {1},
       {.axes = {0, 2, 1}},
       "bricks kernel",
       {},
       {},
       false,
       9000},
  };
}

inline fold_case random_fold_case(unsigned seed) {
  std::mt19937 random(seed);
  const std::size_t rank = 1 + random() % 3 + random() % 2;
  fold_case each = {"seed_" + std::to_string(seed), static_cast<fold_statement>(random() % 4),
                    1 << random() % 4, random_extents(random, rank, 200000), int_list(rank)};
  std::iota(each.axes.begin(), each.axes.end(), 0);
  std::ranges::shuffle(each.axes, random);
  each.axes.resize(
      each.statement == fold_statement::cumsum || random() % 2 == 0 ? 1 : random() % (rank + 1));
  // Half of the cases keep the plain layouts, which reach the widest kernels.
  if (random() % 2 == 0) {
    each.input = random_arrangement(random, rank, false);
    each.output = random_arrangement(random, rank, true);
    each.addend = random_arrangement(random, rank, false);
  }
  each.has_wide_index = random() % 8 == 0;
  each.brick_bytes = random() % 2 == 0 ? 5000 : 0;
  if (random() % 4 == 0) each.other = random_arrangement(random, rank, false);
  each.input.is_borrowed = each.input.is_borrowed || random() % 6 == 0;
  each.has_addend = random() % 3 != 0;
  each.is_in_place =
      !each.reduces() && each.input_size >= 4 && each.input.broadcast == 0 && random() % 3 == 0;
  return each;
}

/// Calls `visit(In{}, Out{})`, where the case's statement is exact in `Out`.
template <class Visit>
void with_types(const fold_case& each, Visit visit) {
  switch (each.input_size) {
    case 1:
      return visit(std::int8_t{}, std::int64_t{});
    case 2:
      return visit(nd::half{}, float{});
    case 4:
      return visit(float{}, float{});
    default:
      return visit(double{}, double{});
  }
}

/// A case's arrays. `other` counts only if the case has one.
template <class In, class Out>
struct fold_arrays {
  erased_array<In> input;
  erased_array<In> other;
  erased_array<Out> addend;
  erased_array<Out> output;

  const erased_array<Out>& destination(const fold_case& each) const {
    if constexpr (std::is_same_v<In, Out>) {
      if (each.is_in_place) return input;
    }
    return output;
  }
};

template <class In, class Out>
statement_parts fold_into(const fold_case& each, const fold_arrays<In, Out>& arrays) {
  using namespace nd::detail;
  const auto reduce = [&](const operation& op, node_ptr value, node_ptr position = nullptr) {
    return reduction_node("test", op, each.axes, true, std::move(value), std::move(position));
  };
  const auto minus = [](node_ptr a, node_ptr b) {
    return operation_node(operation_for<ops::subtract, Out, Out, Out>, std::move(a), std::move(b));
  };
  const operation& sum = fold_loops<folds::sum<In>, In>::descriptor;
  const node_ptr input = each.other ? operation_node(operation_for<ops::add, In, In, In>,
                                                     arrays.input.node(), arrays.other.node())
                                    : arrays.input.node();
  node_ptr value;
  if (each.statement == fold_statement::sum) {
    value = reduce(sum, input);
  } else if (each.statement == fold_statement::argmax) {
    value = converted_node<Out, i64>(reduce(fold_loops<folds::argmax<In, i64>, In, i64>::descriptor,
                                            input, position_node("test", each.shape, each.axes)));
  } else if (each.statement == fold_statement::cumsum) {
    value = scan_node("test", sum, each.axes[0], input);
  } else {
    const node_ptr x = converted_node<Out, In>(input);
    const node_ptr greatest = reduce(fold_loops<folds::amax<Out>, Out>::descriptor, x);
    value = minus(x, reduce(fold_loops<folds::sum<Out>, Out>::descriptor, minus(x, greatest)));
  }
  if (each.has_addend) {
    value = operation_node(operation_for<ops::add, Out, Out, Out>, value, arrays.addend.node());
  }
  return {{arrays.destination(each).ref(), value}};
}
