// Reading nested braces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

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
    if (static_cast<std::int64_t>(values.size()) != *shape) {
      throw shape_error("braces: the rows differ in length: " + std::to_string(*shape) + " and " +
                        std::to_string(values.size()));
    }
    for (const auto& row : values) next = flatten_list<T, N - 1>(row, shape + 1, next);
  }
  return next;
}

}  // namespace ndcuda::detail
