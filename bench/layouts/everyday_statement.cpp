#include "layouts/everyday_statement.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <numeric>
#include <random>
#include <utility>

namespace bench::layouts {
namespace {

class everyday_writer {
 public:
  everyday_writer(std::seed_seq&& seeds, std::int64_t bytes)
      : engine_(seeds),
        type_name_(one_in(2) ? "float32"
                             : any({"float32", "float32", "float32", "uint8", "uint8", "float16",
                                    "float16", "float64", "float64", "complex128"})),
        bytes_(static_cast<double>(bytes)),
        items_(bytes_ / type_named(type_name_).size()),
        is_round_(one_in(2)) {}

  statement write_any() {
    using self = everyday_writer;
    (this->*any({&self::write_dense, &self::write_broadcast, &self::write_broadcast,
                 &self::write_crop, &self::write_transpose, &self::write_transpose,
                 &self::write_permutation, &self::write_permutation, &self::write_reduction,
                 &self::write_reduction, &self::write_reduction, &self::write_reduction,
                 &self::write_scan, &self::write_scan, &self::write_crossed_fold,
                 &self::write_rows_with_maxima}))();
    return finish();
  }

  statement write_large_state() {
    type_name_ = any({"float32", "float32", "float32", "float64"});
    items_ = bytes_ / type_named(type_name_).size();
    write_large_state_fold();
    return finish();
  }

  statement write_plain() {
    type_name_ = "float32";
    items_ = bytes_ / sizeof(float);
    is_round_ = one_in(3);
    using self = everyday_writer;
    (this->*any({&self::write_broadcast, &self::write_transpose, &self::write_transpose,
                 &self::write_scan, &self::write_scan, &self::write_reduction,
                 &self::write_reduction, &self::write_large_state_fold}))();
    return finish();
  }

  statement write_stencil() {
    const int rank = any({1, 2, 2, 2, 3, 3});
    const int fields = any({1, 1, 1, 2});
    const bool has_channels = rank == 2 && one_in(5);
    const std::int64_t channels = has_channels ? any({2, 3, 3, 4}) : 1;
    number_list shape = wide_shape(rank, items_ / static_cast<double>(channels * (fields + 1)));

    // No more than 32 views in all, so that it is one kernel.
    const bool is_box = rank > 1 && one_in(2) && (fields == 1 || rank == 2);
    const int widest = is_box ? 4 - rank - (fields - 1) : std::min(8, (16 / fields - 1) / rank);
    number_list radii(rank, 1 + (one_in(2) ? 0 : below(widest)));
    if (rank > 1 && one_in(4)) radii[below(rank)] = 0;
    if (has_channels) {
      shape.push_back(channels);
      radii.push_back(0);
    }
    for (int field = 0; field < fields; ++field) {
      add_input(shape);
      add(is_box ? "--box" : "--star", radii);
    }
    if (one_in(2)) {
      word_list interior;
      for (const std::int64_t radius : radii) {
        interior.push_back(radius == 0 ? ":" : joined(number_list{radius, -radius}, ":"));
      }
      add("--into", joined(shape, "x"));
      add("--slice", joined(interior, ","));
    }
    return finish();
  }

 private:
  int below(std::size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(int odds) { return below(odds) == 0; }

  template <class T>
  T any(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  bool is_real() const { return type_named(type_name_).amax != nullptr; }

  std::int64_t extent_near(double wanted) {
    const auto extent = std::max<std::int64_t>(9, std::llround(wanted));
    if (!is_round_) return (extent + below(1 + extent / 16)) | 1;
    // Three leading bits give extents such as 1024, 1280, 1536 and 1792.
    const auto unit = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(extent)) / 4;
    return extent / unit * unit;
  }

  number_list wide_shape(int rank, double elements) {
    number_list shape;
    for (int left = rank; left > 0; --left) {
      const double skew = left == 1 ? 1 : any({0.6, 0.8, 1.0, 1.0, 1.0, 1.2, 1.4});
      shape.push_back(extent_near(std::pow(elements, skew / left)));
      elements /= static_cast<double>(shape.back());
    }
    return shape;
  }

  /// For a statement that moves `arrays` arrays of this shape. One axis may be short.
  number_list draw_shape(int rank, int arrays) {
    if (rank == 1 || !one_in(rank == 2 ? 2 : 3)) return wide_shape(rank, items_ / arrays);
    const int extent =
        is_round_ ? any({2, 3, 3, 4, 8, 16, 32, 64, 128}) : any({2, 3, 3, 5, 7, 10, 17, 33, 100});
    number_list shape = wide_shape(rank - 1, items_ / arrays / extent);
    const int anywhere = below(rank);
    shape.insert(shape.begin() + any({0, rank - 1, rank - 1, anywhere}), extent);
    return shape;
  }

  void write_dense() {
    const int inputs = 1 + below(3);
    const std::int64_t length = draw_shape(1, inputs + 1)[0];
    for (int input = 0; input < inputs; ++input) {
      const int view = below(8);
      add_input({view == 0 ? length + 1 : view == 1 ? 2 * length : length});
      if (view <= 2) add("--slice", std::array{"1:", "::2", "::-1"}[view]);
    }
  }

  void write_broadcast() {
    const int rank = any({2, 2, 3, 4});
    const bool is_outer = one_in(5);
    number_list first = draw_shape(rank, is_outer ? 1 : 2);
    number_list second = first;
    const int repeated = 1 + below((1 << rank) - 2);
    for (int axis = 0; axis < rank; ++axis) {
      if ((repeated >> axis & 1) != 0) {
        second[axis] = 1;
      } else if (is_outer) {
        first[axis] = 1;
      }
    }
    add_input(first);
    add_input(second);
  }

  void write_crop() {
    const number_list shape = draw_shape(any({2, 2, 3}), 2);
    word_list slices;
    for (const std::int64_t extent : shape) {
      slices.emplace_back(extent < 9 ? any({":", ":", ":-1"}) : any({"1:-1", "1:-1", "4:", "::2"}));
    }
    add_input(shape);
    add("--slice", joined(slices, ","));
  }

  void write_transpose() {
    const bool has_second = one_in(4);
    const number_list shape = draw_shape(2, has_second ? 3 : 2);
    add_input(shape);
    add("--permute", "1,0");
    if (has_second) add_input({shape[1], shape[0]});
  }

  void write_permutation() {
    const int rank = any({3, 3, 3, 4, 4, 4, 5, 6});
    number_list axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    while (std::ranges::is_sorted(axes)) {
      for (int i = 1; i < rank; ++i) std::swap(axes[i], axes[below(i + 1)]);
    }
    add_input(draw_shape(rank, 2));
    add("--permute", axes);
  }

  void write_reduction() {
    const int rank = any({1, 2, 2, 2, 2, 2, 3, 3, 3, 4});
    const int inputs = any({1, 1, 1, 1, 2});
    const number_list shape = draw_shape(rank, inputs);
    for (int input = 0; input < inputs; ++input) add_input(shape);
    const int folded = rank > 2 && one_in(2) ? 1 + below((1 << rank) - 2) : 1 << below(rank);
    number_list axes;
    for (int axis = 0; axis < rank; ++axis) {
      if ((folded >> axis & 1) != 0) axes.push_back(axis);
    }
    add(is_real() && one_in(3) ? "--amax" : "--sum", axes);
  }

  void write_large_state_fold() {
    const int rank = any({2, 2, 2, 3});
    const number_list shape = draw_shape(rank, 1);
    // Checking a result takes all of its terms.
    int axis = below(rank);
    if (shape[axis] > 1 << 17)
      axis = static_cast<int>(std::ranges::min_element(shape) - shape.begin());
    add_input(shape);
    add(one_in(2) ? "--argmax" : "--variance", number_list{axis});
  }

  void write_scan() {
    const int rank = any({1, 2, 2, 2, 2, 3});
    // Running sums of bytes take eight bytes each.
    add_input(draw_shape(rank, type_name_ == "uint8" ? 9 : 2));
    add("--cumsum", number_list{below(rank)});
  }

  void write_crossed_fold() {
    const bool scans = one_in(2);
    const number_list shape = draw_shape(2, !scans ? 2 : type_name_ == "uint8" ? 10 : 3);
    add_input(shape);
    add_input({shape[1], shape[0]});
    add("--permute", "1,0");
    add(scans ? "--cumsum" : "--sum", number_list{below(2)});
  }

  void write_rows_with_maxima() {
    if (!is_real()) return write_reduction();
    const std::int64_t length = extent_near(8 << below(10));
    add_input({extent_near(items_ / 2 / static_cast<double>(length)), length});
    add("--plus-amax", "1");
  }

  void add_input(const number_list& shape) {
    if (!words_.empty()) words_.emplace_back("--plus");
    words_.push_back(joined(shape, "x"));
  }
  void add(const char* option, const std::string& value) {
    words_.insert(words_.end(), {option, value});
  }
  void add(const char* option, const number_list& values) { add(option, joined(values, ",")); }

  statement finish() {
    if (type_name_ != "float32") add("--type", type_name_);
    return parse_statement(words_);
  }

  std::mt19937_64 engine_;
  std::string type_name_;
  double bytes_;
  double items_;  // in all the arrays
  bool is_round_;
  word_list words_;
};

}  // namespace

statement everyday_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes) {
  return everyday_writer({seed, place}, bytes).write_any();
}

statement large_state_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes) {
  return everyday_writer({seed, place}, bytes).write_large_state();
}

statement plain_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes) {
  return everyday_writer({seed, place}, bytes).write_plain();
}

statement stencil_statement(std::int64_t seed, std::int64_t place, std::int64_t bytes) {
  return everyday_writer({seed, place}, bytes).write_stencil();
}

}  // namespace bench::layouts
