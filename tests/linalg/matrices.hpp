// Matrices on the CPU in extended precision, with naive arithmetic, to check the GPU's against.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "ndcuda/linalg.hpp"
#include "support/effects.hpp"
#include "support/random_layouts.hpp"
#include "support/values.hpp"

namespace la = ndcuda::linalg;

using precise = std::complex<long double>;

struct matrix {
  std::int64_t rows;
  std::int64_t columns;
  std::vector<precise> values = std::vector<precise>(rows * columns);

  precise& operator()(std::int64_t i, std::int64_t j) { return values[i * columns + j]; }
  precise operator()(std::int64_t i, std::int64_t j) const { return values[i * columns + j]; }
};

inline matrix operator*(const matrix& a, const matrix& b) {
  matrix c{a.rows, b.columns};
  for (std::int64_t i = 0; i < c.rows; ++i) {
    for (std::int64_t j = 0; j < c.columns; ++j) {
      for (std::int64_t k = 0; k < a.columns; ++k) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

inline matrix adjoint(const matrix& a) {
  matrix result{a.columns, a.rows};
  for (std::int64_t i = 0; i < a.rows; ++i) {
    for (std::int64_t j = 0; j < a.columns; ++j) result(j, i) = std::conj(a(i, j));
  }
  return result;
}

inline matrix diagonal_matrix(const std::vector<precise>& entries, std::int64_t rows,
                              std::int64_t columns) {
  matrix result{rows, columns};
  for (std::int64_t i = 0; i < std::ssize(entries); ++i) result(i, i) = entries[i];
  return result;
}

inline matrix identity(std::int64_t n) { return diagonal_matrix(std::vector<precise>(n, 1), n, n); }

/// Whether no element is further off than `tolerance` times the largest expected one.
inline testing::AssertionResult is_near(const matrix& actual, const matrix& expected,
                                        long double tolerance) {
  if (actual.rows != expected.rows || actual.columns != expected.columns) {
    return testing::AssertionFailure()
           << "the shape is " << actual.rows << " by " << actual.columns;
  }
  long double largest = 0;
  for (const precise value : expected.values) largest = std::max(largest, std::abs(value));
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    if (std::abs(actual.values[i] - expected.values[i]) <= tolerance * largest) continue;
    return testing::AssertionFailure() << "element " << i << " is " << number(actual.values[i])
                                       << ", not " << number(expected.values[i]);
  }
  return testing::AssertionSuccess();
}

inline std::vector<matrix> split_into_matrices(const numbers& all, std::int64_t count,
                                               std::int64_t rows, std::int64_t columns) {
  std::vector<matrix> result(count, matrix{rows, columns});
  auto next = all.begin();
  for (matrix& each : result) {
    for (precise& value : each.values) {
      value = {next->re, next->im};
      ++next;
    }
  }
  return result;
}

/// The matrices in the last two axes, in row-major order.
template <nd::operand E>
std::vector<matrix> matrices_of(const E& source) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis + 2 < E::rank; ++axis) count *= source.shape(axis);
  return split_into_matrices(values_of(source), count, source.shape(-2), source.shape(-1));
}

template <class T>
T random_element(random_source& random) {
  if constexpr (nd::detail::is_complex<nd::detail::kernel_t<T>>) {
    return {random_element<typename T::value_type>(random),
            random_element<typename T::value_type>(random)};
  } else {
    return static_cast<T>(random.real_between(-1, 1));
  }
}

template <class T, std::size_t N>
nd::host_ndarray<T, N> random_on_host(random_source& random, const std::int64_t (&shape)[N]) {
  auto result = nd::host_ndarray<T, N>::from_shape(std::to_array(shape));
  std::generate_n(result.data(), result.size(), [&] { return random_element<T>(random); });
  return result;
}

template <class T, std::size_t N>
nd::device_ndarray<T, N> random_array(random_source& random, const std::int64_t (&shape)[N]) {
  return nd::to_device(random_on_host<T>(random, shape));
}

template <class T>
long double epsilon_of() {
  return static_cast<double>(
      std::numeric_limits<nd::detail::real_t<nd::detail::kernel_t<T>>>::epsilon());
}

template <class T>
class OnGpuWith : public OnGpu {};
