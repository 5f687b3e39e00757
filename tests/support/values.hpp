// Making arrays with known values in any space, and checking what they hold.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <sstream>
#include <type_traits>
#include <vector>

#include "support/spaces.hpp"

inline constexpr double infinite = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A value of any element type, held exactly. One NaN equals another.
struct number {
  template <class T>
    requires std::is_convertible_v<T, long double>
  number(T value) : re(static_cast<long double>(value)) {}
  template <class T>
  number(std::complex<T> value) : re(value.real()), im(value.imag()) {}

  bool operator==(const number& other) const {
    const auto same = [](long double a, long double b) {
      return a == b || (std::isnan(a) && std::isnan(b));
    };
    return same(re, other.re) && same(im, other.im);
  }

  friend std::ostream& operator<<(std::ostream& out, const number& value) {
    std::ostringstream text;
    text.precision(20);
    text << value.re;
    if (value.im != 0) text << std::showpos << value.im << 'i';
    return out << text.str();
  }

  long double re;
  long double im = 0;
};

using numbers = std::vector<number>;

template <class T>
numbers as_numbers(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

/// The elements in row-major order.
template <nd::operand E>
numbers values_of(const E& source) {
  const auto copy = nd::to_host(source);
  return {copy.data(), copy.data() + copy.size()};
}

inline testing::AssertionResult same_numbers(const char* what, const numbers& actual,
                                             const numbers& expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure()
           << actual.size() << ' ' << what << "s, not " << expected.size();
  }
  const auto [found, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  if (found == actual.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << what << ' ' << found - actual.begin() << " is " << *found << ", not " << *wanted;
}

inline testing::AssertionResult equals(std::span<const std::int64_t> actual,
                                       std::initializer_list<number> expected) {
  return same_numbers("item", {actual.begin(), actual.end()}, expected);
}

template <nd::operand E>
testing::AssertionResult holds(const E& source, const numbers& expected) {
  return same_numbers("element", values_of(source), expected);
}

template <nd::operand E>
testing::AssertionResult holds(const E& source, std::initializer_list<number> expected) {
  return holds(source, numbers(expected));
}

template <nd::operand E>
testing::AssertionResult holds(const E& source, std::initializer_list<number> shape,
                               std::initializer_list<number> expected) {
  const auto same_shape = equals(source.shape(), shape);
  if (!same_shape) return testing::AssertionFailure() << "shape: " << same_shape.message();
  return holds(source, expected);
}

/// 0, 1, 2 ... in row-major order.
template <class Space, class T = int, std::size_t N>
nd::ndarray<T, N, Space> counting(const std::int64_t (&shape)[N]) {
  auto staged = nd::host_ndarray<T, N>::from_shape(std::to_array(shape));
  const std::int64_t count = staged.size();
  for (std::int64_t i = 0; i < count; ++i) staged.data()[i] = static_cast<T>(i);
  return nd::to<Space>(staged);
}

template <class Space, class T = int>
nd::ndarray<T, 1, Space> array_of(const std::vector<T>& values) {
  auto staged = nd::host_ndarray<T, 1>::from_shape({values.size()});
  std::copy(values.begin(), values.end(), staged.data());
  return nd::to<Space>(staged);
}

template <class Space, class T = int>
nd::ndarray<T, 1, Space> array_of(std::initializer_list<std::type_identity_t<T>> values) {
  return array_of<Space, T>(std::vector<T>(values));
}
