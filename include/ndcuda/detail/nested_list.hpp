// Reading nested braces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "ndcuda/detail/handles.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

template <class T, std::size_t N>
struct nested {
  using type = std::initializer_list<typename nested<T, N - 1>::type>;
};
template <class T>
struct nested<T, 0> {
  using type = T;
};

/// N levels of braces around values of type T.
template <class T, std::size_t N>
using nested_list = typename nested<T, N>::type;

/// Throws unless a list is as long as the first at its level.
void check_row_length(std::size_t length, std::int64_t first);

/// Writes the length of the first list at each level.
template <class T, std::size_t N>
void find_extents(const nested_list<T, N>& values, std::int64_t* shape) {
  *shape = static_cast<std::int64_t>(values.size());
  if constexpr (N > 1) {
    if (values.size() != 0) find_extents<T, N - 1>(*values.begin(), shape + 1);
  }
}

/// Copies the values in row-major order, and returns the end of what it wrote.
template <class T, std::size_t N>
T* flatten_list(const nested_list<T, N>& values, const std::int64_t* shape, T* next) {
  if constexpr (N == 0) {
    *next++ = values;
  } else {
    check_row_length(values.size(), *shape);
    for (const auto& row : values) next = flatten_list<T, N - 1>(row, shape + 1, next);
  }
  return next;
}

/// A value, or braces to any depth. Overloads for each depth could not tell `{{1}, {2}}` from
/// `{1, 2}`.
template <class T>
class nested_values {
 public:
  template <scalar S>
    requires(!is_integer<kernel_t<T>> || is_integer<kernel_t<S>>)
  nested_values(S value) : value_(static_cast<T>(value)), is_value_(true) {}
  nested_values(std::initializer_list<nested_values> rows) : rows_(rows.begin(), rows.size()) {}

  /// The length of the first list at each level.
  extents<dynamic_rank> shape() const {
    extents<dynamic_rank> lengths;
    for (const nested_values* at = this; !at->is_value_; at = at->rows_.data()) {
      lengths.push_back(at->rows_.size());
      if (at->rows_.empty()) break;
    }
    return lengths;
  }

  /// Copies the values in row-major order, and returns the end of what it wrote.
  T* flatten(int_span shape, T* next) const {
    if (is_value_ != shape.empty()) throw shape_error("braces: the values differ in depth");
    if (is_value_) {
      *next++ = value_;
    } else {
      check_row_length(rows_.size(), shape[0]);
      for (const nested_values& row : rows_) next = row.flatten(shape.subspan(1), next);
    }
    return next;
  }

 private:
  std::span<const nested_values> rows_;
  T value_{};
  bool is_value_ = false;
};

template <class T, std::size_t N>
struct braces_of {
  using type = std::initializer_list<nested_list<T, rank_minus(N, 1)>>;
};
template <class T>
struct braces_of<T, dynamic_rank> {
  using type = std::initializer_list<nested_values<T>>;
};

}  // namespace ndcuda::detail
