// Awkward values of every real type, and their order as the standard library finds it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "ndcuda/dtype.hpp"
#include "ndcuda/sort.hpp"
#include "support/effects.hpp"
#include "support/values.hpp"

/// As `InSpace`, and also skips the GPU's spaces in a build without nvcc.
template <class Space>
class SortingIn : public InSpace<Space> {
 protected:
  void SetUp() override {
    InSpace<Space>::SetUp();
    if (nd::detail::gpu_space<Space> && !nd::detail::can_sort_on_gpu())
      GTEST_SKIP() << "needs nvcc";
  }
};

/// Half are random bits. The rest repeat: zeros, infinities and NaNs of both signs, and the limits.
template <class T>
nd::host_ndarray<T, 2> samples(std::int64_t rows, std::int64_t length) {
  using limits = std::numeric_limits<T>;
  std::vector<T> common = {T(0), T(1), limits::max(), limits::lowest(), limits::min()};
  if constexpr (limits::has_infinity) {
    for (const T value : {T(0), limits::infinity(), limits::quiet_NaN(), limits::denorm_min()}) {
      common.push_back(value);
      common.push_back(value);
      reinterpret_cast<unsigned char*>(&common.back())[sizeof(T) - 1] |= 0x80;
    }
  }
  auto result = nd::host_ndarray<T, 2>::from_shape({rows, length});
  std::mt19937_64 random(rows * 31 + length);
  for (T *next = result.data(), *end = next + result.size(); next != end; ++next) {
    const std::uint64_t choice = random();
    const std::uint64_t bits = std::is_same_v<T, bool> ? choice >> 63 : random();
    std::memcpy(static_cast<void*>(next), &bits, sizeof(T));
    if (choice % 2 == 0) *next = common[choice / 2 % common.size()];
  }
  return result;
}

inline bool comes_before(long double a, long double b) {
  return std::isnan(b) ? !std::isnan(a) : !std::isnan(a) && a < b;
}

/// The first `kept` indices of each row's stable order.
inline std::vector<std::int64_t> stable_order(const numbers& values, std::int64_t length,
                                              std::int64_t kept, bool is_descending = false) {
  std::vector<std::int64_t> result;
  std::vector<std::int64_t> order(length);
  for (const number* row = values.data(); row != values.data() + values.size(); row += length) {
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.data(), order.data() + length, [&](std::int64_t a, std::int64_t b) {
      return is_descending ? comes_before(row[b].re, row[a].re)
                           : comes_before(row[a].re, row[b].re);
    });
    result.insert(result.end(), order.begin(), order.begin() + kept);
  }
  return result;
}

/// Whether `actual` is each row's elements at its `kept` indices, with the signs of their zeros.
inline testing::AssertionResult are_taken(const numbers& actual, const numbers& values,
                                          std::int64_t length, std::int64_t kept,
                                          const std::vector<std::int64_t>& order) {
  if (actual.size() != order.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < order.size(); ++i) {
    const number& wanted = values[i / kept * length + order[i]];
    if (actual[i] != wanted ||
        (wanted.re == 0 && std::signbit(wanted.re) != std::signbit(actual[i].re))) {
      return testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << wanted;
    }
  }
  return testing::AssertionSuccess();
}
