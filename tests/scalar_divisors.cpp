// Integer division by a scalar, which runs as a multiplication.
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

/// The ends of the range, the neighbours of each power of two, and random numbers of every size.
template <class T>
std::vector<T> telling_values() {
  std::vector<T> values = {
      0, 7, 9, 10, 100, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  std::mt19937_64 random(1);
  for (unsigned bits = 0; bits < 8 * sizeof(T); ++bits) {
    const std::uint64_t power = std::uint64_t{1} << bits;
    for (const std::uint64_t size : {power - 1, power, power + 1, power + random() % power}) {
      values.push_back(static_cast<T>(size));
      values.push_back(static_cast<T>(0 - size));
    }
  }
  return values;
}

template <class Space, class A, class B>
void expect_plain_division() {
  __extension__ using exact = __int128;
  using R = decltype(A{} / B{1});
  const std::vector<A> dividends = telling_values<A>();
  const auto a = array_of<Space>(dividends);
  for (const B divisor : telling_values<B>()) {
    const auto quotients = nd::to_host(nd::eval(a / divisor));
    const auto remainders = nd::to_host(nd::eval(a % divisor));
    const exact y = static_cast<R>(divisor);
    for (std::size_t i = 0; i < dividends.size(); ++i) {
      const exact x = static_cast<R>(dividends[i]);
      ASSERT_EQ(quotients(i), static_cast<R>(y == 0 ? 0 : x / y))
          << +dividends[i] << " / " << +divisor;
      ASSERT_EQ(remainders(i), static_cast<R>(y == 0 ? 0 : x % y))
          << +dividends[i] << " % " << +divisor;
    }
  }
}

template <class Space>
using ScalarDivisors = InSpace<Space>;
TYPED_TEST_SUITE(ScalarDivisors, BothProcessors);

TYPED_TEST(ScalarDivisors, GiveWhatDivisionDoes) {
  expect_plain_division<TypeParam, std::int32_t, std::int32_t>();
  expect_plain_division<TypeParam, std::uint32_t, std::uint32_t>();
  expect_plain_division<TypeParam, std::int64_t, std::int64_t>();
  expect_plain_division<TypeParam, std::uint64_t, std::uint64_t>();
}

TYPED_TEST(ScalarDivisors, PromoteAsInCpp) {
  expect_plain_division<TypeParam, std::uint8_t, std::int32_t>();
  expect_plain_division<TypeParam, std::int32_t, std::uint32_t>();
  expect_plain_division<TypeParam, std::int64_t, std::int16_t>();
}

TEST(ScalarDivisorsOffline, Compile) {
  const auto a = nd::arange<std::int32_t>(100);
  EXPECT_EQ(compile_offline(a / 9 + a % 9U + a / std::int64_t{9} + a % std::uint64_t{9}, 75), 1);
}

}  // namespace
