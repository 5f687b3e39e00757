// Random statements in two parts: a form, and a placement that gives it arrays, offsets and
// scalars.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "ndcuda/ndcuda.hpp"

template <class T, class Space>
class placed_statements {
 public:
  using matrix = ndcuda::ndview<T, 2, Space>;
  using value = ndcuda::expr<T, 2, Space>;
  using index_vector = ndcuda::expr<std::int64_t, 1, Space>;

  /// Its values have this shape, and come from larger square arrays.
  placed_statements(std::int64_t rows, std::int64_t columns)
      : rows_(rows), columns_(columns), side_(2 * std::max(rows, columns) + 140) {
    const std::array square = {side_, side_};
    // One more element than the square, for a borrowed one that starts later.
    for (int i = 0; i < 3; ++i)
      owners_.push_back(ndcuda::ndarray<T, 1, Space>::from_shape({side_ * side_ + 1}));
    refill();
    const auto owned = [&](std::size_t number) {
      return ndcuda::reshape_view(ndcuda::view(owners_[number], ndcuda::range(0, -1)), square);
    };
    // The last is the first again, through other storage.
    arrays_ =
        std::vector<matrix>{owned(0), owned(1), ndcuda::adapt<Space>(owners_[2].data() + 1, square),
                            ndcuda::adapt<Space>(owners_[0].data(), square)};
    indices_ = ndcuda::arange<std::int64_t>(side_) * 5 % std::min(rows, columns);
  }

  const std::vector<ndcuda::ndarray<T, 1, Space>>& memory() const { return owners_; }

  void refill() {
    int step = 7;
    for (auto& each : owners_) each = ndcuda::arange<std::int64_t>(each.size()) * (step += 2) % 251;
  }

  void start(unsigned form, unsigned placement) {
    form_.seed(form);
    placement_.seed(placement);
    has_folds_ = formed(3) == 0;
    has_lookups_ = formed(3) == 0;
    first_array_ = placed(4);
    corner_ = {placed(7), placed(7)};
    made_.clear();
  }

  std::size_t formed(std::size_t count) { return form_() % count; }

  /// Numbers 0 and 1 never overlap.
  matrix destination(std::size_t number) {
    return block_of(arrays_[(first_array_ + number) % 3], formed(6));
  }

  value any_value(int depth = 3) {
    const value result = ndcuda::broadcast(depth == 0 ? leaf() : step(depth - 1), shape());
    made_.push_back(result);
    return result;
  }

  /// Each is a valid row, and a valid column.
  index_vector indices(std::int64_t count) {
    const auto first = static_cast<std::int64_t>(16 * placed(3));
    return ndcuda::view(indices_, ndcuda::range(first, first + count));
  }

  std::array<std::int64_t, 2> shape() const { return {rows_, columns_}; }

 private:
  std::size_t placed(std::size_t count) { return placement_() % count; }

  /// Places at an array's ends, and places that are a cache line apart, come often.
  std::int64_t start_at(std::size_t choice, std::int64_t shift, std::int64_t length) const {
    const std::int64_t last = side_ - length;
    const std::array<std::int64_t, 7> starts = {0, 0, 1, 128, 129, 64, last - 2};
    return std::min(starts.at(choice) + shift, last);
  }

  /// Most lie a little way from the statement's corner, and the rest anywhere.
  matrix part_of(const matrix& array, std::int64_t rows, std::int64_t columns,
                 std::int64_t step = 1) {
    const auto corner = formed(4) == 0 ? std::array{placed(7), placed(7)} : corner_;
    const auto shift = [&] { return static_cast<std::int64_t>(formed(3)); };
    const std::int64_t top = start_at(corner[0], shift(), rows);
    const std::int64_t left = start_at(corner[1], shift(), columns * step);
    return ndcuda::view(array, ndcuda::range(top, top + rows),
                        ndcuda::range(left, left + columns * step, step));
  }

  matrix block_of(const matrix& array, std::size_t kind) {
    if (kind == 0) return ndcuda::transpose(part_of(array, columns_, rows_));
    if (kind == 1) return ndcuda::flip(part_of(array, rows_, columns_), formed(2));
    return part_of(array, rows_, columns_, kind == 2 ? 2 : 1);
  }

  const matrix& any_array() { return arrays_[(first_array_ + formed(4) % 3) % 4]; }

  value leaf() {
    const matrix& array = any_array();
    switch (const std::size_t kind = formed(12)) {
      case 8:
        return part_of(array, 1, columns_);
      case 9:
        return part_of(array, rows_, 1);
      case 10:
        return part_of(array, 1, 1);
      case 11:
        return ndcuda::full<T>(shape(), scalar());
      default:
        return block_of(array, kind);
    }
  }

  T scalar() { return static_cast<T>(placed(5)); }

  static value as_value(const auto& math) { return ndcuda::cast<T>(math); }

  value step(int depth) {
    const std::size_t kind = formed(10);
    if (kind < 3 && has_folds_) return fold(depth);
    if (kind >= 3 && kind < 6 && has_lookups_) return lookup(depth);
    if (kind == 6) return stencil();
    const value first = any_value(depth);
    if (kind == 7) return as_value(first * scalar());
    const value second = kind == 8 ? made_[formed(made_.size())] : any_value(depth);
    return formed(2) == 0 ? as_value(first + second) : as_value(first * second);
  }

  /// Its weights are single elements that lie anywhere.
  value stencil() {
    const matrix& array = any_array();
    const matrix& weights = any_array();
    const std::int64_t step = formed(4) == 0 ? 2 : 1;
    value total = part_of(array, rows_, columns_, step);
    for (std::size_t taps = 2 + formed(12); taps > 0; --taps) {
      const value weight = part_of(weights, 1, 1);
      total = as_value(total + weight * part_of(array, rows_, columns_, step));
    }
    return total;
  }

  value fold(int depth) {
    const auto axis = static_cast<int>(formed(2));
    switch (formed(4)) {
      case 0:
        return as_value(ndcuda::sum(any_value(depth), {0, 1}, ndcuda::keep_dims));
      case 1:
        return as_value(ndcuda::sum(any_value(depth), axis, ndcuda::keep_dims));
      case 2:
        return as_value(ndcuda::cumsum(any_value(depth), axis));
      default:
        return ndcuda::amax(
            ndcuda::sliding_window_view(part_of(any_array(), rows_ + 2, columns_ + 1), {3, 2}),
            {2, 3});
    }
  }

  value lookup(int depth) {
    const auto axis = static_cast<int>(formed(2));
    const std::size_t kind = formed(4);
    const value source =
        formed(2) == 0 ? any_value(depth) : value(block_of(any_array(), formed(6)));
    if (kind == 0) return ndcuda::roll(source, 1 + placed(2), axis);
    const std::int64_t count = axis == 0 ? rows_ : columns_;
    if (kind == 1) return ndcuda::take(source, indices(count), axis);
    if (kind == 2) {
      const auto lag = static_cast<std::int64_t>(placed(2));
      return ndcuda::take(source, ndcuda::maximum(ndcuda::arange<std::int64_t>(count) - lag, 0),
                          axis);
    }
    return as_value(
        ndcuda::convolve(source, part_of(any_array(), 3, 3), ndcuda::convolve_mode::same()));
  }

  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t side_;
  std::vector<ndcuda::ndarray<T, 1, Space>> owners_;
  std::vector<matrix> arrays_;
  ndcuda::ndarray<std::int64_t, 1, Space> indices_;
  std::mt19937 form_;
  std::mt19937 placement_;
  bool has_folds_ = false;
  bool has_lookups_ = false;
  std::size_t first_array_ = 0;
  std::array<std::size_t, 2> corner_{};
  std::vector<value> made_;
};
