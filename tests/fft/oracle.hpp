// NumPy's transforms, straight from their definitions, in long double.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <numbers>
#include <numeric>
#include <vector>

#include "ndcuda/fft.hpp"

using exact = std::complex<long double>;
using integers = std::vector<std::int64_t>;

inline std::int64_t product_of(const integers& shape, std::size_t first_axis = 0) {
  return std::accumulate(shape.begin() + first_axis, shape.end(), std::int64_t{1},
                         std::multiplies());
}

/// Row-major values.
struct exact_array {
  integers shape;
  std::vector<exact> values;
};

/// Replaces each line along `axis` by `change(line)`, which has `extent` values.
template <class Change>
void change_lines(exact_array& array, std::size_t axis, std::int64_t extent, const Change& change) {
  const std::int64_t old_extent = std::exchange(array.shape[axis], extent);
  const std::int64_t inner = product_of(array.shape, axis + 1);
  std::vector<exact> changed(product_of(array.shape));
  std::vector<exact> line(old_extent);
  for (std::int64_t each = 0; each < std::ssize(changed) / extent; ++each) {
    const std::int64_t outer = each / inner;
    for (std::int64_t i = 0; i < old_extent; ++i) {
      line[i] = array.values[(outer * old_extent + i) * inner + each % inner];
    }
    const std::vector<exact> result = change(line);
    for (std::int64_t i = 0; i < extent; ++i) {
      changed[(outer * extent + i) * inner + each % inner] = result[i];
    }
  }
  array.values = changed;
}

/// Unscaled, of `n` points.
inline std::vector<exact> naive_dft(std::vector<exact> line, std::int64_t n, int sign) {
  line.resize(n);
  std::vector<exact> roots(n);
  for (std::int64_t k = 0; k < n; ++k) {
    roots[k] = std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * k / n);
  }
  std::vector<exact> result(n);
  for (std::int64_t k = 0; k < n; ++k) {
    for (std::int64_t j = 0; j < n; ++j) result[k] += line[j] * roots[j * k % n];
  }
  return result;
}

/// `axes` are not negative, and each has its entry in `lengths`.
inline exact_array expected_fft(ndcuda::detail::fft_kind kind, exact_array array,
                                const integers& axes, const integers& lengths,
                                ndcuda::fft::norm scaling) {
  using enum ndcuda::detail::fft_kind;
  const bool is_inverse = kind == inverse || kind == real_inverse;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t n = lengths[i];
    const bool is_last = i + 1 == axes.size();
    const bool is_halved = is_last && kind == real_forward;
    change_lines(array, axes[i], is_halved ? n / 2 + 1 : n, [&](std::vector<exact> line) {
      if (is_last && kind == real_inverse) {
        line.resize(n);
        for (std::int64_t k = n / 2 + 1; k < n; ++k) line[k] = std::conj(line[n - k]);
      }
      return naive_dft(line, n, is_inverse ? 1 : -1);
    });
  }
  const auto points = static_cast<long double>(product_of(lengths));
  for (exact& value : array.values) {
    if (kind == real_inverse) value = value.real();
    if (scaling == ndcuda::fft::norm::ortho) value /= std::sqrt(points);
    if (scaling == (is_inverse ? ndcuda::fft::norm::backward : ndcuda::fft::norm::forward)) {
      value /= points;
    }
  }
  return array;
}

/// The greatest error, relative to the greatest expected magnitude or to 1. A NaN gives NaN.
inline long double error_of(const std::vector<exact>& found, const std::vector<exact>& expected) {
  long double worst = 0;
  long double greatest = 1;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const long double error = std::abs(found.at(i) - expected[i]);
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
    greatest = std::max(greatest, std::abs(expected[i]));
  }
  return worst / greatest;
}

inline long double tolerance_for(bool is_double) { return is_double ? 1e-14L : 5e-6L; }
