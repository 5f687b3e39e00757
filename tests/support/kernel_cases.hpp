// Layouts of run-time rank that lead the planner to each of its kernels.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <ostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "plan/tuning.hpp"

using int_list = std::vector<std::int64_t>;

/// How an array sits in its buffer.
struct arrangement {
  std::vector<int> axes = {};  // outermost first; empty means row-major
  std::int64_t offset = 0;
  std::int64_t padding = 0;  // after each innermost run
  std::int64_t step = 1;
  unsigned flipped = 0;  // sets of axes, as bits
  unsigned broadcast = 0;
  bool is_borrowed = false;  // in memory that begins and ends exactly where the array does
};

struct placed_array {
  int_list strides;
  std::int64_t first = 0;
  std::int64_t buffer_size = 0;
};

inline placed_array place(const int_list& shape, arrangement how) {
  if (how.axes.empty()) {
    how.axes.resize(shape.size());
    std::iota(how.axes.begin(), how.axes.end(), 0);
  }
  placed_array placed{int_list(shape.size()), how.offset, how.offset + 1};
  std::int64_t stride = how.step;
  for (auto axis = how.axes.rbegin(); axis != how.axes.rend(); ++axis) {
    if ((how.broadcast >> *axis & 1U) != 0) continue;
    const bool is_flipped = (how.flipped >> *axis & 1U) != 0;
    placed.strides[*axis] = is_flipped ? -stride : stride;
    placed.first += is_flipped ? (shape[*axis] - 1) * stride : 0;
    placed.buffer_size += (shape[*axis] - 1) * stride;
    stride = stride * shape[*axis] + std::exchange(how.padding, 0);
  }
  return placed;
}

/// Calls `visit(index)` for each index, in row-major order.
template <class Visit>
void for_each_index(const int_list& shape, Visit&& visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  int_list index(shape.size());
  for (std::size_t carried = 0; carried < std::max<std::size_t>(shape.size(), 1);) {
    visit(index);
    if (shape.empty()) return;
    for (carried = 0; carried < shape.size(); ++carried) {
      const std::size_t axis = shape.size() - 1 - carried;
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

inline std::int64_t position_in(const placed_array& array, const int_list& index) {
  return std::inner_product(index.begin(), index.end(), array.strides.begin(), array.first);
}

/// `output = first + second`.
struct kernel_case {
  std::string name;
  int input_size;
  int output_size;
  int_list shape;
  arrangement output;
  arrangement first;
  arrangement second;
  std::string expected = {};  // part of the description of one of its candidates
  bool has_wide_index = false;
  int brick_bytes = 0;    // if set, the size of its bricks
  bool is_unary = false;  // `first` stands for `second` too, since some plans need a lone input
  const ndcuda::detail::target* pretended = nullptr;
};

inline std::ostream& operator<<(std::ostream& out, const kernel_case& each) {
  return out << each.name;
}

/// Lets arrays of a few elements reach the kernels that are meant for large ones.
class tuning_scope {
 public:
  tuning_scope() { ndcuda::detail::current_tuning.small_elements = 0; }

  template <class Case>
  explicit tuning_scope(const Case& each) : tuning_scope() {
    ndcuda::detail::tuning& switches = ndcuda::detail::current_tuning;
    if (each.has_wide_index) switches.narrow_index_limit = 0;
    if (each.brick_bytes > 0) switches.brick_bytes = each.brick_bytes;
    switches.pretended = each.pretended;
    if constexpr (requires { each.most_scratch; }) {
      if (each.most_scratch > 0) switches.most_scratch = each.most_scratch;
    }
  }

  tuning_scope(const tuning_scope&) = delete;
  tuning_scope& operator=(const tuning_scope&) = delete;
  ~tuning_scope() { ndcuda::detail::current_tuning = {}; }
};

inline std::vector<kernel_case> named_kernel_cases() {
  const arrangement turned = {.axes = {1, 0}};
  const arrangement shifted_turned = {.axes = {1, 0}, .offset = 3, .padding = 2};
  const auto permutation = [](const char* name, int size, const int_list& shape,
                              const arrangement& input, const char* expected) {
    return kernel_case{name, size, size, shape, {}, input, {}, expected, false, 0, true};
  };
  return {
      permutation("lone_words", 4, {261, 301}, turned, "tiled kernel"),
      permutation("lone_narrow_rows", 4, {5, 9001}, turned, "tiled kernel"),
      permutation("lone_joined_rows", 4, {101, 3, 201}, {.axes = {2, 1, 0}}, "x_rank=2"),
      permutation("lone_bytes", 1, {261, 1031}, turned, "tiled kernel"),
      permutation("lone_round_halves", 2, {256, 512}, turned, "tiled kernel"),
      {"aligned", 4, 4, {5003}, {}, {}, {}, "aligned vectors"},
      {"widening", 1, 4, {9001}, {}, {}, {}, "contiguous kernel"},
      {"misaligned_words", 4, 4, {5003}, {.offset = 1}, {.offset = 2}, {}, "neighbouring elements"},
      {"misaligned_bytes", 1, 1, {9001}, {.offset = 5}, {.offset = 2}, {}, "shifted vectors"},
      {"reversed_halves", 2, 2, {9001}, {}, {.flipped = 1}, {}, "reversed vectors"},
      {"borrowed_bytes",
       1,
       1,
       {9001},
       {.is_borrowed = true},
       {.offset = 3, .is_borrowed = true},
       {},
       "shifted vectors, guarded"},
      {"stepped", 8, 8, {3001}, {.step = 3}, {.step = 2}, {.flipped = 1}, "strided elements"},
      {"rows",
       4,
       4,
       {67, 301},
       {},
       {.offset = 1, .padding = 2},
       {.broadcast = 2},
       "one element for all"},
      {"rows_wide_index",
       2,
       2,
       {3, 67, 601},
       {.padding = 1},
       {.padding = 2},
       {.broadcast = 3},
       "64-bit",
       true},
      {"narrow_rows", 4, 4, {1001, 3}, {}, {}, {.broadcast = 1}, "gathered elements"},
      {"transpose", 4, 4, {128, 192}, {}, turned, {}, "rows of vectors"},
      {"transpose_ragged", 4, 4, {131, 301}, {.offset = 1}, shifted_turned, {}, "rows of vectors"},
      {"transpose_bytes", 1, 1, {261, 1031}, {}, shifted_turned, turned, "rows of vectors"},
      {"transpose_complex", 16, 16, {67, 99}, {}, turned, {}, "tiled kernel"},
      {"transpose_wide_index", 8, 8, {67, 199}, {}, turned, {}, "64-bit", true},
      {"transpose_borrowed",
       2,
       2,
       {131, 301},
       {},
       {.axes = {1, 0}, .is_borrowed = true},
       {},
       "rows of vectors, guarded"},
      {"transpose_borrowed_bytes",
       1,
       1,
       {131, 301},
       {.offset = 1, .is_borrowed = true},
       {.axes = {1, 0}, .offset = 5, .is_borrowed = true},
       {.offset = 3, .flipped = 2, .is_borrowed = true},
       "tiled kernel"},
      {"rotation", 4, 4, {131, 301}, {}, {.axes = {1, 0}, .flipped = 1}, {}, "by elements"},
      {"planes_from_pixels", 1, 4, {3, 9001}, {}, turned, {.broadcast = 2}, "as one block"},
      {"pixels_from_planes",
       4,
       4,
       {9001, 5},
       {.offset = 1},
       turned,
       {.broadcast = 1},
       "interleaved"},
      {"transposed_pixels", 1, 1, {131, 401, 3}, {}, {.axes = {1, 0, 2}}, {}, "bricks kernel"},
      {"short_axes", 4, 4, {5, 6, 7, 9, 11}, {}, {.axes = {4, 2, 3, 1, 0}}, {}, "tiled kernel"},
      {"overlapping_bricks",
       1,
       1,
       {131, 3, 701},
       {.offset = 3},
       {.axes = {2, 1, 0}, .flipped = 5},
       {},
       "bricks kernel",
       false,
       20000},
      {"bricks_into_steps",
       2,
       2,
       {37, 9, 101},
       {.step = 2},
       {.axes = {1, 2, 0}},
       {},
       "bricks kernel",
       true,
       6000},
  };
}

inline arrangement random_arrangement(std::mt19937& random, std::size_t rank, bool is_output) {
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  arrangement how;
  how.axes.resize(rank);
  std::iota(how.axes.begin(), how.axes.end(), 0);
  if (one_in(is_output ? 4 : 2)) std::ranges::shuffle(how.axes, random);
  if (one_in(2)) how.offset = static_cast<std::int64_t>(random() % 17);
  if (one_in(3)) how.padding = static_cast<std::int64_t>(random() % 9);
  if (one_in(10)) how.step = 2;
  if (one_in(5)) how.flipped = static_cast<unsigned>(random());
  if (!is_output && one_in(5)) how.broadcast = static_cast<unsigned>(random());
  how.is_borrowed = one_in(6);
  return how;
}

/// Mixes narrow, round and ragged extents, with at most `most` elements in all.
inline int_list random_extents(std::mt19937& random, std::size_t rank, std::int64_t most) {
  int_list shape;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto draw = static_cast<std::int64_t>(random());
    const std::int64_t choices[] = {2 + draw % 6, 8 + draw % 60, std::int64_t{4} << draw % 7,
                                    100 + draw % 1200, 1 + draw % most};
    shape.push_back(std::clamp<std::int64_t>(choices[random() % 5], 1, most));
    most /= shape.back();
  }
  std::ranges::shuffle(shape, random);
  return shape;
}

/// Of the inputs and the output.
inline std::pair<int, int> random_item_sizes(std::mt19937& random) {
  constexpr std::pair<int, int> sizes[] = {{1, 1}, {2, 2},   {4, 4}, {4, 4},
                                           {8, 8}, {16, 16}, {1, 4}, {8, 2}};
  return sizes[random() % std::size(sizes)];
}

inline kernel_case random_kernel_case(unsigned seed) {
  std::mt19937 random(seed);
  const std::size_t rank = 1 + random() % 3 + random() % 3;
  const auto [input_size, output_size] = random_item_sizes(random);
  return {"seed_" + std::to_string(seed),
          input_size,
          output_size,
          random_extents(random, rank, 150000),
          random_arrangement(random, rank, true),
          random_arrangement(random, rank, false),
          random_arrangement(random, rank, false),
          "",
          random() % 8 == 0,
          random() % 2 == 0 ? 5000 : 0,
          random() % 3 == 0};
}

/// A permutation whose output rows end inside cache lines, and go on along the middle axis.
inline kernel_case random_joined_rows(unsigned seed) {
  std::mt19937 random(seed);
  const auto between = [&](unsigned least, unsigned most) {
    return static_cast<std::int64_t>(least + random() % (most - least + 1));
  };
  const auto turned = [&] {
    return arrangement{.axes = {2, 1, 0},
                       .offset = between(0, 7),
                       .padding = between(0, 3),
                       .flipped = static_cast<unsigned>(between(0, 3) * 2)};
  };
  const int size = 2 << random() % 3;
  return {"seed_" + std::to_string(seed),
          size,
          size,
          {between(65, 140), between(2, 5), between(130, 300)},
          {.offset = between(0, 9)},
          turned(),
          random() % 2 == 0 ? turned() : arrangement{},
          "",
          random() % 4 == 0,
          0,
          random() % 3 == 0};
}
