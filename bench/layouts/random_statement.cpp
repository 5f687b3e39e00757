#include "layouts/random_statement.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "layouts/sectors.hpp"
#include "layouts/workspace.hpp"

namespace bench::layouts {
namespace {

constexpr int max_random_rank = 6;

/// Steps and crops make arrays larger than what is touched of them, by at most this factor.
constexpr std::int64_t max_allocation_factor = 16;

/// Draws a command line. Only the extents depend on the wanted number of elements.
class statement_writer {
 public:
  statement_writer(const std::mt19937_64& engine, int rank, double elements)
      : engine_(engine), rank_(rank), is_folded_(rank) {
    draw_shape(elements);
  }

  word_list write() {
    static constexpr std::array types = {"uint8",     "uint8",     "float16", "int16",
                                         "float32",   "float32",   "float32", "float64",
                                         "complex64", "complex128"};
    const std::string type = types[below(types.size())];
    const std::string folding = draw_folding(type_named(type));

    add_first_input();
    for (int more = std::max(0, below(4) - 1); more > 0; --more) {
      words_.emplace_back("--plus");
      add_view(shape_with_broadcasts(3));
    }

    number_list axes;
    number_list result;
    for (int axis = 0; axis < rank_; ++axis) {
      if (is_folded_[axis]) axes.push_back(axis);
      if (!is_folded_[axis] || folding == "--cumsum") result.push_back(shape_[axis]);
    }
    if (!result.empty() && one_in(4)) {
      words_.emplace_back("--into");
      add_view(result);
    }
    add_option(folding, joined(axes, ","));
    add_option("--type", type);
    return words_;
  }

 private:
  int below(std::size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(int odds) { return below(odds) == 0; }

  /// Some axes are narrow, and the others share the remaining elements unevenly.
  void draw_shape(double elements) {
    const int surely_wide = below(rank_);
    number_list weights(rank_);
    shape_.resize(rank_);
    for (int axis = 0; axis < rank_; ++axis) {
      if (axis != surely_wide && one_in(4)) {
        shape_[axis] = 2 + below(8);
        elements /= static_cast<double>(shape_[axis]);
      } else {
        weights[axis] = 2 + below(7);
      }
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int axis = 0; axis < rank_; ++axis) {
      if (weights[axis] == 0) continue;
      const double extent = std::pow(elements, static_cast<double>(weights[axis]) / total);
      shape_[axis] = std::max<std::int64_t>(2, std::llround(extent)) | (one_in(4) ? 0 : 1);
    }
  }

  /// Returns the option, if any.
  std::string draw_folding(const element_type& type) {
    const int percent = below(100);
    if (percent < 55) return "";
    is_folded_[below(rank_)] = true;
    if (percent < 70) return "--cumsum";
    for (int axis = 0; axis < rank_; ++axis) is_folded_[axis] = one_in(3) || is_folded_[axis];
    return type.amax != nullptr && one_in(4) ? "--amax" : "--sum";
  }

  number_list shape_with_broadcasts(int odds) {
    number_list shape = shape_;
    if (!one_in(odds)) return shape;
    for (int axis = 0; axis < rank_; ++axis) {
      if (one_in(2) && !is_folded_[axis]) shape[axis] = 1;
    }
    return shape;
  }

  void add_first_input() {
    // A fold of broadcast inputs alone would repeat its work, and no memory would set its pace.
    const bool folds = std::ranges::count(is_folded_, true) > 0;
    const number_list shape = folds ? shape_ : shape_with_broadcasts(6);
    add_view(shape);
    if (shape != shape_) add_option("--broadcast", joined(shape_, "x"));
  }

  /// Adds an array, and the options that make a view of `shape` from it.
  void add_view(const number_list& shape) {
    const int rank = static_cast<int>(shape.size());
    number_list axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    if (one_in(2)) {
      for (int i = 1; i < rank; ++i) std::swap(axes[i], axes[below(i + 1)]);
    }
    number_list array(rank);
    for (int i = 0; i < rank; ++i) array[axes[i]] = shape[i];

    word_list slices;
    if (one_in(2)) {
      for (std::int64_t& extent : array) slices.push_back(widen_for_slice(extent));
    }
    while (!slices.empty() && slices.back() == ":") slices.pop_back();

    number_list flips;
    const bool may_flip = one_in(3);
    for (int axis = 0; axis < rank && may_flip; ++axis) {
      if (one_in(2)) flips.push_back(axis);
    }

    words_.push_back(joined(array, "x"));
    add_option("--slice", joined(slices, ","));
    if (!std::ranges::is_sorted(axes)) add_option("--permute", joined(axes, ","));
    add_option("--flip", joined(flips, ","));
  }

  /// Returns the slice that takes the widened extent back to what it was.
  std::string widen_for_slice(std::int64_t& extent) {
    if (one_in(2)) return ":";
    const int before = below(4);
    const int after = below(4);
    const int step = one_in(3) ? 2 + below(3) : 1;
    extent = before + (extent - 1) * step + 1 + after;
    const auto unless = [](int value, int plain) {
      return value == plain ? "" : std::to_string(value);
    };
    return unless(before, 0) + ":" + unless(-after, 0) + (step == 1 ? "" : ":") + unless(step, 1);
  }

  void add_option(const std::string& option, const std::string& value) {
    if (!value.empty()) words_.insert(words_.end(), {option, value});
  }

  std::mt19937_64 engine_;
  int rank_;
  number_list shape_;
  std::vector<bool> is_folded_;
  word_list words_;
};

statement grown_to(std::int64_t bytes, const std::mt19937_64& engine, int rank) {
  // No element touches more than a sector of each of four operands.
  for (double elements = static_cast<double>(bytes) / (4 * sector_bytes);;) {
    statement drawn = parse_statement(statement_writer(engine, rank, elements).write());
    const std::int64_t touched = touched_bytes(drawn);
    if (touched >= bytes) return drawn;
    // Small steps, since rounding the extents makes the growth uneven.
    elements *= std::clamp(static_cast<double>(bytes) / static_cast<double>(touched), 1.02, 1.5);
  }
}

}  // namespace

statement random_statement(std::int64_t seed, std::int64_t place, std::int64_t least_bytes) {
  const int rank = 1 + static_cast<int>(place % max_random_rank);
  for (std::int64_t attempt = 0;; ++attempt) {
    std::seed_seq seeds = {seed, place, attempt};
    std::mt19937_64 engine(seeds);
    const auto extra_bytes = static_cast<std::int64_t>(engine() % least_bytes);
    statement drawn = grown_to(least_bytes + extra_bytes, engine, rank);
    if (allocated_bytes(drawn) <= max_allocation_factor * touched_bytes(drawn)) return drawn;
  }
}

}  // namespace bench::layouts
