// Comes before each of xtensor's test files, in place of xtensor. SUITE_SPACE is host or managed.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <complex>
#include <fstream>
#include <functional>
#include <iomanip>
#include <ndcuda/port.hpp>
#include <numeric>
#include <sstream>
#include <vector>
#include <xtl/xplatform.hpp>
#include <xtl/xtype_traits.hpp>

// The tests add helpers to `xt`, and find them by argument-dependent lookup from an array.
namespace ndcuda::port::inline tests {
using namespace SUITE_SPACE;
}
namespace xt = ndcuda::port::tests;

namespace suite {

/// An operand whose `==` is xtensor's: the same shape, and equal elements.
template <class E>
struct whole_array {
  const E& value;

  template <class F>
  bool operator==(const whole_array<F>& other) const {
    return std::ranges::equal(value.shape(), other.value.shape()) &&
           std::equal(value.begin(), value.end(), other.value.begin(), other.value.end());
  }

  template <class S>
  bool operator==(const S& other) const {
    return static_cast<bool>(value == other);
  }

  friend std::ostream& operator<<(std::ostream& out, const whole_array& a) {
    return out << a.value;
  }
};

/// Leaves all but operands as they are, so shapes and iterators must compare by themselves.
template <class T>
decltype(auto) whole(const T& value) {
  if constexpr (ndcuda::operand<T>) {
    return whole_array<T>{value};
  } else {
    return value;
  }
}

}  // namespace suite

#undef CHECK_EQ
#undef CHECK_NE
#undef REQUIRE_EQ
#undef REQUIRE_NE
#define CHECK_EQ(a, b) DOCTEST_CHECK_EQ(suite::whole(a), suite::whole(b))
#define CHECK_NE(a, b) DOCTEST_CHECK_NE(suite::whole(a), suite::whole(b))
#define REQUIRE_EQ(a, b) DOCTEST_REQUIRE_EQ(suite::whole(a), suite::whole(b))
#define REQUIRE_NE(a, b) DOCTEST_REQUIRE_NE(suite::whole(a), suite::whole(b))
